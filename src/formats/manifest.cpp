#include "formats/manifest.hpp"

#include "formats/old_definitions.hpp"
#include "model/definition.hpp"
#include "model/oam/application.hpp"

namespace drover {

std::vector<YamlNode::Ptr> manifests_in(const std::vector<YamlNode::Ptr>& documents, Diagnostics& diagnostics) {
  std::vector<YamlNode::Ptr> all;
  for (const YamlNode::Ptr& node : documents) {
    const YamlNode* items = node->text_at({"kind"}).ends_with("List") ? node->find("items") : nullptr;
    if (node->shape != YamlNode::Shape::mapping) {
      diagnostics.refuse(node->place(node->position) + ": expected a mapping with apiVersion, kind and metadata");
    } else if (items == nullptr) {
      all.push_back(node);
    } else if (items->shape != YamlNode::Shape::list) {
      diagnostics.refuse(node->place(node->locate("items")) + ": expected a list");
    } else {
      std::ranges::copy(manifests_in(items->items, diagnostics), std::back_inserter(all));
    }
  }
  return all;
}

namespace {

json::object body_of(const YamlNode& node, Peek schema) {
  json::object body = std::move(yaml_to_json(node, schema).get_object());
  if (node.text_at({"apiVersion"}) == old_definition_version) renew_definition(body);
  return body;
}

void learn(Kinds& kinds, json::object document) {
  ValidationErrors faults("", Source::user);
  const auto definition =
      std::static_pointer_cast<Definition>(read_object(Definition::info(), std::move(document), faults));
  const auto is_built_in = [&](const Kind* kind) {
    return !kind->definition && definition_name_of(*kind) == definition->meta.name;
  };
  if (faults.count() == 0 && std::ranges::none_of(kinds.all(), is_built_in)) kinds.define(definition);
}

}  // namespace

void learn_kinds(Conversion& conversion, const std::vector<YamlNode::Ptr>& manifests) {
  const auto may_be_custom = [&](const YamlNode::Ptr& one) {
    const std::string api_version = one->text_at({"apiVersion"});
    return cut(api_version, '.') &&
           !conversion.kinds.of_document({{"apiVersion", api_version}, {"kind", one->text_at({"kind"})}});
  };
  if (std::ranges::any_of(manifests, may_be_custom)) {
    for (const Peek known : conversion.environment.objects(Definition::info(), ""))
      learn(conversion.kinds, known.members());
  }
  for (const YamlNode::Ptr& one : manifests) {
    if (one->text_at({"kind"}) == Definition::info().name) learn(conversion.kinds, body_of(*one, {}));
  }
}

void OwnReader::add(const YamlNode::Ptr& node) {
  // The design sketch of this form leaves it out.
  const bool lacks_version =
      node->find("apiVersion") == nullptr && node->text_at({"kind"}) == oam::Application::info().name;
  const Kind* kind =
      conversion_.kinds.of_document({{"apiVersion", node->text_at({"apiVersion"})}, {"kind", node->text_at({"kind"})}})
          .value_or(nullptr);
  const auto [schema, fresh] = schemas_.try_emplace(kind);
  if (fresh && kind != nullptr) schema->second = kind->schema();
  Document& document = conversion_.documents.emplace_back(
      Document{body_of(*node, Peek(schema->second)), {{"", node}}, conversion_.source});
  if (lacks_version) document.body["apiVersion"] = oam::Application::info().api_version();
  // As in Compose, these hold anchors for the rest to use.
  for (const YamlNode::Member& member : node->members) {
    if (member.key.starts_with("x-")) document.body.stable_erase(member.key);
  }
}

}  // namespace drover
