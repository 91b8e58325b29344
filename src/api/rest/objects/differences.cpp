#include "api/rest/objects/differences.hpp"

#include "base/difference.hpp"
#include "cluster/apply.hpp"
#include "model/config.hpp"

namespace drover {
namespace {

/// Keeps the keys, which say what was added.
void hide_values(json::value& value) {
  if (json::object* members = value.if_object()) {
    for (auto& member : *members) hide_values(member.value());
  } else if (!value.is_null()) {
    value = "(hidden)";
  }
}

}  // namespace

json::object users_part_of(const Object& object) {
  json::object whole = object_json(object);
  for (const char* key : {"apiVersion", "kind", "metadata", "status"}) whole.stable_erase(key);
  NameMap<std::string> annotations = object.meta.annotations;
  annotations.erase(std::string(applied_fields_annotation));
  for (const auto& [key, value] : *object.meta.labels) object_in(whole, "metadata.labels")[key] = value;
  for (const auto& [key, value] : annotations) object_in(whole, "metadata.annotations")[key] = value;
  return whole;
}

json::array changed_fields(const Kind& kind, const json::object& before, const json::object& after) {
  json::array all;
  for (Difference& difference : differences(before, after)) {
    // Annotations are hidden too, since kubectl keeps a copy of the whole Secret in one.
    if (&kind == &Secret::info() && difference.path != "type" && !difference.path.starts_with("metadata.labels")) {
      hide_values(difference.before);
      hide_values(difference.after);
    }
    all.push_back(json::object{{"field", difference.path}, {"from", difference.before}, {"to", difference.after}});
  }
  return all;
}

}  // namespace drover
