#include "formats/manifest.hpp"

namespace drover {

std::vector<YamlNode::Ptr> manifests_in(const std::vector<YamlNode::Ptr>& documents, Findings& findings) {
  std::vector<YamlNode::Ptr> all;
  for (const YamlNode::Ptr& node : documents) {
    const YamlNode* items = node->text_at({"kind"}).ends_with("List") ? node->find("items") : nullptr;
    if (node->shape != YamlNode::Shape::mapping) {
      findings.refuse(node->place(node->position) + ": expected a mapping with apiVersion, kind and metadata");
    } else if (items == nullptr) {
      all.push_back(node);
    } else if (items->shape != YamlNode::Shape::list) {
      findings.refuse(node->place(node->locate("items")) + ": expected a list");
    } else {
      std::ranges::copy(manifests_in(items->items, findings), std::back_inserter(all));
    }
  }
  return all;
}

void OwnReader::add(const YamlNode::Ptr& node) {
  const Kind* kind =
      conversion_.kinds.of_document({{"apiVersion", node->text_at({"apiVersion"})}, {"kind", node->text_at({"kind"})}})
          .value_or(nullptr);
  const auto [schema, fresh] = schemas_.try_emplace(kind);
  if (fresh && kind != nullptr) schema->second = kind->schema();
  Document& document = conversion_.documents.emplace_back(
      Document{std::move(yaml_to_json(*node, Peek(schema->second)).get_object()), {{"", node}}, conversion_.source});
  // As in Compose, these hold anchors for the rest to use.
  for (const YamlNode::Member& member : node->members) {
    if (member.key.starts_with("x-")) document.body.stable_erase(member.key);
  }
}

}  // namespace drover
