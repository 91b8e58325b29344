#include "cluster/field_owners/field_set.hpp"

#include <algorithm>

namespace drover {
namespace {

/// In a tree, it says that a field which has others below it is itself in the set.
constexpr std::string_view itself = ".";

void gather_fields(const json::object& tree, FieldPath& path, FieldSet& fields) {
  if (!path.empty() && (tree.empty() || tree.contains(itself))) fields.insert(path);
  for (const auto& member : tree) {
    if (member.key() == itself) continue;
    path.emplace_back(member.key());
    gather_fields(Peek(member.value()).members(), path, fields);
    path.pop_back();
  }
}

bool is_at_or_below(const FieldPath& path, const FieldPath& top) {
  return path.size() >= top.size() && std::equal(top.begin(), top.end(), path.begin());
}

}  // namespace

FieldSet field_set_from(const json::object& tree) {
  FieldSet fields;
  FieldPath path;
  gather_fields(tree, path, fields);
  return fields;
}

json::object tree_of(const FieldSet& fields) {
  json::object tree;
  for (auto path = fields.begin(); path != fields.end(); ++path) {
    json::object* node = &tree;
    for (const std::string& step : *path) node = &object_at(*node, step);
    if (const auto next = std::next(path); next != fields.end() && is_at_or_below(*next, *path))
      object_at(*node, itself);
  }
  return tree;
}

bool has_at_or_below(const FieldSet& fields, const FieldPath& path) {
  const auto first = fields.lower_bound(path);
  return first != fields.end() && is_at_or_below(*first, path);
}

std::string path_in_words(const FieldPath& path) {
  std::string words;
  for (const std::string& step : path) {
    const std::string rest = step.substr(std::min<std::size_t>(step.size(), 2));
    if (step.starts_with("k:")) {
      Strings keys;
      for (const auto& key : parse_json_object(rest).value_or(json::object()))
        keys.push_back(fmt::format("{}={}", key.key(), to_json(key.value())));
      words += fmt::format("[{}]", join(keys, ","));
    } else {
      words += step.starts_with("v:") ? fmt::format("[={}]", rest) : "." + rest;
    }
  }
  return words;
}

}  // namespace drover
