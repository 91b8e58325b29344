#include "cluster/custom_kinds.hpp"

#include "model/schema.hpp"

namespace drover {

Result<> conform(const Kind& kind, json::object& document, const Object* current, UnknownFields unknown,
                 ValidationErrors& faults) {
  const std::string api_version = Peek(document)["apiVersion"].text();
  const KindVersion& version = *custom_version(kind, api_version);
  const Peek schema(version.schema.root);
  json::value before = current == nullptr ? json::object() : object_json(*current);
  // What an earlier schema let in is no fault of this writer's.
  const Strings stale = prune_to(schema, before);
  json::value whole = std::move(document);
  ValidationErrors unknown_fields(kind.name, Source::user);
  for (const std::string& path : prune_to(schema, whole)) {
    if (std::ranges::count(stale, path) > 0 || unknown == UnknownFields::drop) continue;
    if (unknown == UnknownFields::warn) {
      faults.warn(path, "unknown field, which is dropped");
    } else {
      unknown_fields.add(path, "unknown field");
    }
  }
  fill_defaults(schema, whole);
  check_against(schema, whole, current == nullptr ? nullptr : &before, faults);
  document = std::move(whole.get_object());
  if (kind.answers_to(api_version)) document["apiVersion"] = kind.api_version();
  if (version.is_deprecated)
    faults.warn("apiVersion", version.deprecation.empty() ? api_version + " is deprecated" : version.deprecation);
  Result<> known = unknown_fields.result();
  if (!known) known.error().code = Code::bad_request;
  return known;
}

}  // namespace drover
