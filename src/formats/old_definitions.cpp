#include "formats/old_definitions.hpp"

#include "model/definition.hpp"

namespace drover {
namespace {

/// Nothing was pruned then, unless the definition asked for it.
void keep_unknown_fields(json::value& schema) {
  if (!schema.is_object()) return;
  json::object& keywords = schema.get_object();
  if (is_among(Peek(keywords)["type"].text(), "object ")) keywords["x-kubernetes-preserve-unknown-fields"] = true;
  if (keywords.contains("items")) keep_unknown_fields(keywords["items"]);
  if (!keywords.contains("properties")) return;
  for (auto& property : object_at(keywords, "properties")) keep_unknown_fields(property.value());
}

}  // namespace

void renew_definition(json::object& document) {
  document["apiVersion"] = Definition::info().api_version();
  json::object& spec = object_at(document, "spec");
  spec.emplace("scope", "Namespaced");
  if (!spec.contains("versions"))
    append_at(spec, "versions",
              json::object{{"name", Peek(spec)["version"].text()}, {"served", true}, {"storage", true}});
  const bool keeps_unknown = !spec.contains("preserveUnknownFields") || Peek(spec)["preserveUnknownFields"].is_true();
  const json::object old = spec;
  for (json::value& one : array_at(spec, "versions")) {
    if (!one.is_object()) continue;
    json::object& version = one.get_object();
    for (const auto& [from, to] : {std::pair("validation", "schema"), std::pair("subresources", "subresources"),
                                   std::pair("additionalPrinterColumns", "additionalPrinterColumns")}) {
      if (old.contains(from)) version.emplace(to, old.at(from));
    }
    object_in(version, "schema.openAPIV3Schema").emplace("type", "object");
    if (keeps_unknown) keep_unknown_fields(slot_at(version, "schema.openAPIV3Schema"));
    for (std::size_t i = 0; i < Peek(version)["additionalPrinterColumns"].items().size(); ++i) {
      json::object* column = array_at(version, "additionalPrinterColumns")[i].if_object();
      if (column == nullptr) continue;
      column->emplace("jsonPath", Peek(*column)["JSONPath"].text());
      column->stable_erase("JSONPath");
    }
  }
  for (const char* key : {"version", "validation", "subresources", "additionalPrinterColumns", "preserveUnknownFields"})
    spec.stable_erase(key);
}

}  // namespace drover
