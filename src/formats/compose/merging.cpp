#include "formats/compose/merging.hpp"

#include <algorithm>
#include <functional>
#include <set>

namespace drover::compose {
namespace {

using Ptr = YamlNode::Ptr;
using Shape = YamlNode::Shape;

/// An empty one at the same place.
std::shared_ptr<YamlNode> like(const YamlNode& node, Shape shape) {
  return std::make_shared<YamlNode>(
      YamlNode{.shape = shape, .merging = node.merging, .file = node.file, .position = node.position});
}

Ptr scalar_like(const YamlNode& node, std::optional<std::string_view> text) {
  const auto made = like(node, Shape::scalar);
  made->merging = {};
  made->text = text.value_or("");
  made->plain = !text;
  return made;
}

void set_member(YamlNode& mapping, YamlNode::Member member) {
  const auto found = std::ranges::find(mapping.members, member.key, &YamlNode::Member::key);
  if (found == mapping.members.end()) {
    mapping.members.push_back(std::move(member));
  } else {
    *found = std::move(member);
  }
}

/// From a list of `KEY=VALUE` and `KEY`.
Ptr as_mapping(const Ptr& node) {
  if (node->shape != Shape::list ||
      !std::ranges::all_of(node->items, [](const Ptr& item) { return item->shape == Shape::scalar; }))
    return node;
  const auto mapping = like(*node, Shape::mapping);
  for (const Ptr& item : node->items) {
    const auto halves = cut(item->text, '=');
    set_member(*mapping, {std::string(halves ? halves->first : item->text), item->position,
                          scalar_like(*item, halves ? std::optional(halves->second) : std::nullopt)});
  }
  return mapping;
}

Ptr as_list(const Ptr& node) {
  if (node->shape != Shape::scalar || node->is_null()) return node;
  const auto list = like(*node, Shape::list);
  list->items.push_back(scalar_like(*node, node->text));
  return list;
}

/// As a list of `NAME=ADDRESS`.
Ptr as_host_lines(const Ptr& node) {
  if (node->shape != Shape::mapping) return node;
  const auto list = like(*node, Shape::list);
  for (const YamlNode::Member& host : node->members) {
    const Ptr addresses = as_list(host.value);
    for (const Ptr& address : addresses->items)
      list->items.push_back(scalar_like(*address, fmt::format("{}={}", host.key, address->text)));
  }
  return list;
}

Ptr under_key(const Ptr& node, const std::string& key) {
  if (node->shape != Shape::scalar || node->is_null()) return node;
  const auto mapping = like(*node, Shape::mapping);
  mapping->members.push_back({key, node->position, scalar_like(*node, node->text)});
  return mapping;
}

Ptr with_each(const Ptr& mapping, const std::function<Ptr(const std::string&, const Ptr&)>& change) {
  const auto copy = std::make_shared<YamlNode>(*mapping);
  for (YamlNode::Member& member : copy->members) member.value = change(member.key, member.value);
  return copy;
}

/// For a field of a service, a network or a volume, or of what is nested in those.
Ptr in_one_form(const std::string& key, const Ptr& value) {
  static const std::set<std::string_view> mappings{"environment", "labels", "annotations",
                                                   "sysctls",     "args",   "depends_on",
                                                   "networks",    "ssh",    "additional_contexts"};
  static const std::set<std::string_view> lists{"env_file", "label_file", "dns", "dns_search", "tmpfs"};
  if (mappings.contains(key)) return as_mapping(value);
  if (lists.contains(key)) return as_list(value);
  if (key == "extra_hosts") return as_host_lines(value);
  if (key == "extends") return under_key(value, "service");
  return key == "build" || key == "deploy" ? with_each(under_key(value, "context"), in_one_form) : value;
}

/// Two items of a list with the same one are the same thing.
std::string identity_of(std::string_view key, const YamlNode& item) {
  const auto field = [&](std::string_view name) { return item.find(name) == nullptr ? "" : item.find(name)->text; };
  if (key == "volumes" || key == "devices") {
    const std::vector<std::string_view> parts = split(item.text, ':');
    if (item.shape == Shape::scalar) return std::string(parts[parts.size() > 1 ? 1 : 0]);
    if (!field("target").empty()) return field("target");
  }
  if (key == "secrets" || key == "configs") {
    const std::string target =
        item.shape == Shape::scalar ? item.text : field(field("target").empty() ? "source" : "target");
    return target.starts_with('/') ? target : (key == "secrets" ? "/run/secrets/" : "/") + target;
  }
  return item.shape == Shape::scalar ? item.text : to_json(yaml_to_json(item));
}

Ptr merged_lists(const YamlNode& earlier, const YamlNode& later, std::string_view key) {
  const auto list = std::make_shared<YamlNode>(earlier);
  NameMap<std::size_t> places;
  for (std::size_t i = 0; i < earlier.items.size(); ++i) places[identity_of(key, *earlier.items[i])] = i;
  for (const Ptr& item : later.items) {
    const auto [place, fresh] = places.emplace(identity_of(key, *item), list->items.size());
    if (fresh) {
      list->items.push_back(item);
    } else {
      list->items[place->second] = item;
    }
  }
  return list;
}

bool is_replaced_whole(const Ptr& earlier, const Ptr& later, std::string_view key) {
  if (later->shape == Shape::list) return key == "command" || key == "entrypoint" || key == "test";
  // One driver's options mean nothing to another.
  const YamlNode* before = earlier->find("driver");
  const YamlNode* after = later->find("driver");
  return key == "logging" && before != nullptr && after != nullptr && before->text != after->text;
}

}  // namespace

Ptr member_of(const Ptr& mapping, std::string_view key) {
  if (!mapping) return nullptr;
  const auto found = std::ranges::find(mapping->members, key, &YamlNode::Member::key);
  return found == mapping->members.end() ? nullptr : found->value;
}

Ptr with_member(const Ptr& mapping, std::string_view key, const Ptr& value) {
  const auto copy = std::make_shared<YamlNode>(*mapping);
  const auto found = std::ranges::find(copy->members, key, &YamlNode::Member::key);
  if (found == copy->members.end()) {
    if (value) copy->members.push_back({std::string(key), value->position, value});
  } else {
    if (value) {
      found->value = value;
    } else {
      copy->members.erase(found);
    }
  }
  return copy;
}

Ptr normalized(const Ptr& document) {
  return with_each(document, [](const std::string& section, const Ptr& entries) {
    if (section.starts_with("x-")) return entries;
    return with_each(entries,
                     [](const std::string& /*name*/, const Ptr& entry) { return with_each(entry, in_one_form); });
  });
}

Ptr merged(const Ptr& earlier, const Ptr& later, std::string_view key) {
  if (!later) return earlier;
  if (later->merging == YamlNode::Merging::reset) return nullptr;
  const bool is_laid_over =
      earlier && later->merging == YamlNode::Merging::usual && !is_replaced_whole(earlier, later, key);
  // `db:` with nothing after it says nothing new.
  if (is_laid_over && later->is_null() && earlier->shape != Shape::scalar && key != "command" && key != "entrypoint")
    return earlier;
  if (later->shape == Shape::scalar) return later;
  const Ptr base = is_laid_over && earlier->shape == later->shape ? earlier : like(*later, later->shape);
  if (later->shape == Shape::list) return base == earlier ? merged_lists(*earlier, *later, key) : later;
  const auto mapping = std::make_shared<YamlNode>(*base);
  for (const YamlNode::Member& member : later->members) {
    const Ptr value = merged(member_of(base, member.key), member.value, member.key);
    if (value && base != earlier) {
      mapping->members.push_back({member.key, member.position, value});
    } else if (value) {
      // A place is told with the file of its value.
      const auto known = std::ranges::find(base->members, member.key, &YamlNode::Member::key);
      set_member(*mapping, {member.key, value->file == member.value->file ? member.position : known->position, value});
    } else {
      std::erase_if(mapping->members, [&](const YamlNode::Member& other) { return other.key == member.key; });
    }
  }
  return mapping;
}

}  // namespace drover::compose
