#pragma once

#include "cluster/admission.hpp"
#include "model/definition.hpp"

namespace drover {

/// Prunes a custom kind's document, gives it its defaults, and checks it by the schema of the version that it says. It
/// then says the stored version. `current` is null for a new object. An error is for unknown fields alone.
Result<> conform(const Kind& kind, json::object& document, const Object* current, UnknownFields unknown,
                 ValidationErrors& faults);

}  // namespace drover
