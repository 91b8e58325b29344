#pragma once

#include "model/object.hpp"

namespace drover {

/// What users have said of an object: no status, and none of the metadata that Drover writes.
json::object users_part_of(const Object& object);

/// The fields in which two results of `users_part_of` differ, each as `field`, `from` and `to`. A side that has nothing
/// is null, and a Secret's values are replaced by `(hidden)`.
json::array changed_fields(const Kind& kind, const json::object& before, const json::object& after);

}  // namespace drover
