#include "formats/manifest.hpp"

namespace drover {
namespace {

std::string text_at(const YamlNode& mapping, std::string_view key) {
  const YamlNode* value = mapping.find(key);
  return value == nullptr ? "" : value->text;
}

class ManifestReader {
 public:
  ManifestReader(const std::string& file, const Kinds& kinds) : file_(file), kinds_(kinds) {}

  Result<> add(const YamlNode::Ptr& node) {
    Document document{{}, file_, node};
    if (node->shape != YamlNode::Shape::mapping) {
      return fail(Code::invalid, "{}: expected a mapping with apiVersion, kind and metadata", document.place_of(""));
    }
    const std::string kind = text_at(*node, "kind");
    if (const YamlNode* items = node->find("items"); items != nullptr && kind.ends_with("List")) {
      if (items->shape != YamlNode::Shape::list)
        return fail(Code::invalid, "{}: expected a list", document.place_of("items"));
      for (const YamlNode::Ptr& item : items->items) TRY(add(item));
      return {};
    }
    document.body = std::move(yaml_to_json(*node, Peek(schema_of(text_at(*node, "apiVersion"), kind))).get_object());
    // As in Compose, these hold anchors for the rest to use.
    for (const YamlNode::Member& member : node->members) {
      if (member.key.starts_with("x-")) document.body.erase(member.key);
    }
    documents.push_back(std::move(document));
    return {};
  }

  std::vector<Document> documents;

 private:
  const json::object& schema_of(const std::string& api_version, const std::string& kind) {
    const Kind* known = kinds_.of_document({{"apiVersion", api_version}, {"kind", kind}}).value_or(nullptr);
    const auto [entry, fresh] = schemas_.try_emplace(known);
    if (fresh && known != nullptr) entry->second = known->schema();
    return entry->second;
  }

  const std::string& file_;
  const Kinds& kinds_;
  std::map<const Kind*, json::object> schemas_;
};

}  // namespace

std::string Document::place_of(std::string_view field) const {
  const Position at = source->locate(field);
  return fmt::format("{}:{}:{}", file, at.line, at.column);
}

Result<std::vector<Document>> read_manifest(std::string_view bytes, const std::string& file, const Kinds& kinds) {
  TRY_LET(nodes, parse_yaml(bytes, file));
  ManifestReader reader(file, kinds);
  for (const YamlNode::Ptr& node : nodes) TRY(reader.add(node));
  return std::move(reader.documents);
}

}  // namespace drover
