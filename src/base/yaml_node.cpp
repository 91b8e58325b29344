#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/text.hpp"
#include "base/yaml.hpp"

namespace drover {
namespace {

std::optional<std::int64_t> yaml_integer(std::string_view text) {
  if (text.starts_with("0x")) return parse_integer(text.substr(2), 16);
  if (text.starts_with("0o")) return parse_integer(text.substr(2), 8);
  return parse_integer(text.starts_with('+') ? text.substr(1) : text);
}

json::value plain_scalar(const std::string& text, Peek schema) {
  const std::string type = schema["type"].text();
  // A quantity such as 0.50 keeps its spelling.
  if (type == "string" || schema["format"].text() == "quantity") return json::string(text);
  if (schema["x-kubernetes-int-or-string"].is_true() && !yaml_integer(text)) return json::string(text);

  const std::string word = lowercase(text);
  if (word == "true" || (type == "boolean" && (word == "yes" || word == "on"))) return true;
  if (word == "false" || (type == "boolean" && (word == "no" || word == "off"))) return false;

  const bool octal = text.starts_with('0') && !text.starts_with("0o") && schema["format"].text() == "file-mode";
  if (const auto number = octal ? parse_integer(text, 8) : yaml_integer(text)) return *number;
  double fraction = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), fraction);
  if (!octal && error == std::errc() && *end == '\0' && std::isfinite(fraction)) return fraction;
  return json::string(text);
}

/// The member that `path` starts with. Keys such as labels may hold dots themselves, so the longest one wins.
const YamlNode::Member* leading_member(const YamlNode& node, std::string_view path) {
  const YamlNode::Member* best = nullptr;
  for (const YamlNode::Member& member : node.members) {
    if (!path.starts_with(member.key) || (best != nullptr && best->key.size() > member.key.size())) continue;
    const std::string_view rest = path.substr(member.key.size());
    if (rest.empty() || rest[0] == '.' || rest[0] == '[') best = &member;
  }
  return best;
}

}  // namespace

bool YamlNode::is_null() const { return plain && (text.empty() || text == "~" || lowercase(text) == "null"); }

std::string YamlNode::place(Position at) const { return fmt::format("{}:{}:{}", *file, at.line, at.column); }

const YamlNode* YamlNode::find(std::string_view key) const {
  const auto found = std::ranges::find(members, key, &Member::key);
  return found == members.end() ? nullptr : found->value.get();
}

std::string YamlNode::text_at(std::initializer_list<std::string_view> keys) const {
  const YamlNode* node = this;
  for (const std::string_view key : keys) node = node == nullptr ? nullptr : node->find(key);
  return node == nullptr || node->is_null() ? "" : node->text;
}

Position YamlNode::locate(std::string_view path) const {
  const YamlNode* node = this;
  Position nearest = position;
  while (!path.empty()) {
    if (const auto halves = cut(path, ']'); halves && path[0] == '[') {
      const auto index = static_cast<std::size_t>(parse_integer(halves->first.substr(1)).value_or(-1));
      if (index >= node->items.size()) break;
      node = node->items[index].get();
      nearest = node->position;
      path = halves->second;
    } else {
      const Member* member = leading_member(*node, path);
      if (member == nullptr) break;
      node = member->value.get();
      nearest = member->position;
      path.remove_prefix(member->key.size());
    }
    if (path.starts_with('.')) path.remove_prefix(1);
  }
  return nearest;
}

json::value yaml_to_json(const YamlNode& node, Peek schema) {
  if (node.shape == YamlNode::Shape::mapping) {
    json::object object;
    for (const YamlNode::Member& member : node.members) {
      const Peek property = schema["properties"][member.key];
      object[member.key] = yaml_to_json(*member.value, property.exists() ? property : schema["additionalProperties"]);
    }
    return object;
  }
  if (node.shape == YamlNode::Shape::list) {
    json::array array;
    for (const YamlNode::Ptr& item : node.items) array.push_back(yaml_to_json(*item, schema["items"]));
    return array;
  }
  if (node.is_null()) return nullptr;
  return node.plain ? plain_scalar(node.text, schema) : json::string(node.text);
}

}  // namespace drover
