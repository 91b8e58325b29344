#pragma once

#include <set>

#include "base/json.hpp"
#include "base/text.hpp"

namespace drover {

/// The steps to a field, in the words of Kubernetes' FieldsV1: `f:NAME` for a member, `k:{"KEY":VALUE}` for an item of
/// a list with keys, and `v:VALUE` for an item of a set.
using FieldPath = Strings;
using FieldSet = std::set<FieldPath>;

FieldSet field_set_from(const json::object& tree);
json::object tree_of(const FieldSet& fields);

/// Whether the set has the field, or any inside it.
bool has_at_or_below(const FieldSet& fields, const FieldPath& path);

/// As Kubernetes words it: `.spec.ports[name="http"].port`.
std::string path_in_words(const FieldPath& path);

}  // namespace drover
