#include "cluster/field_owners/document_shape.hpp"

#include <algorithm>
#include <optional>

namespace drover {
namespace {

constexpr const char* list_type = "x-kubernetes-list-type";
constexpr const char* list_keys = "x-kubernetes-list-map-keys";
constexpr std::string_view owned_metadata = "labels annotations finalizers ownerReferences generateName";

json::object metadata_schema() {
  return parse_json_object(R"({"properties": {
    "labels": {}, "annotations": {}, "generateName": {},
    "finalizers": {"x-kubernetes-list-type": "set"},
    "ownerReferences": {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["uid"],
                        "items": {"x-kubernetes-map-type": "atomic"}}}})")
      .value();
}

void key_lists_by_name(json::value& schema) {
  if (!schema.is_object()) return;
  for (auto& member : schema.get_object()) key_lists_by_name(member.value());
  const std::vector<Peek> required = Peek(schema)["items"]["required"].items();
  if (std::ranges::count(required, "name", &Peek::text) > 0)
    schema.get_object().insert({{list_type, "map"}, {list_keys, string_list({"name"})}});
}

/// The document without what names it, and without what the server sets.
json::value ownable_part_of(json::object document) {
  json::object metadata;
  for (const auto& member : Peek(document)["metadata"].members()) {
    if (is_among(member.key(), owned_metadata)) metadata[member.key()] = member.value();
  }
  document.erase("apiVersion");
  document.erase("kind");
  document["metadata"] = std::move(metadata);
  return document;
}

/// A member of a mapping, or an item of a list.
struct Part {
  std::string step;
  const json::value* value;
  Peek schema;
  /// The schema names it, as it does the fields of a struct.
  bool is_declared = false;
};

Strings keys_of_items(Peek list) {
  Strings keys;
  for (const Peek key : list[list_keys].items()) keys.push_back(key.text());
  std::ranges::sort(keys);
  return keys;
}

Part member_part(std::string_view key, const json::value& value, Peek schema) {
  const Peek own = schema["properties"][key];
  return {fmt::format("f:{}", key), &value, own.exists() ? own : schema["additionalProperties"], own.exists()};
}

Part item_part(const json::value& item, Peek list) {
  if (list[list_type].text() == "set") return {"v:" + to_json(item), &item, Peek()};
  json::object key;
  for (const std::string& name : keys_of_items(list)) {
    const json::value* own = Peek(item).members().if_contains(name);
    if (own == nullptr) own = list["items"]["properties"][name].members().if_contains("default");
    if (own != nullptr) key[name] = *own;
  }
  return {"k:" + to_json(key), &item, list["items"]};
}

/// Nothing for a value that is owned as a whole.
std::optional<std::vector<Part>> parts_of(const json::value& value, Peek schema) {
  std::vector<Part> parts;
  if (value.is_object() && schema["x-kubernetes-map-type"].text() != "atomic") {
    for (const auto& member : value.get_object()) parts.push_back(member_part(member.key(), member.value(), schema));
  } else if (value.is_array() && is_among(schema[list_type].text(), "map set")) {
    for (const json::value& item : value.get_array()) parts.push_back(item_part(item, schema));
  } else {
    return std::nullopt;
  }
  return parts;
}

FieldPath followed_by(FieldPath path, const std::string& step) {
  path.push_back(step);
  return path;
}

Result<> add_applied(const std::vector<Part>& parts, const FieldPath& path, FieldSet& fields) {
  for (const Part& part : parts) {
    const FieldPath own = followed_by(path, part.step);
    const std::optional<std::vector<Part>> inner = parts_of(*part.value, part.schema);
    const bool is_empty_mapping = part.value->is_object() && part.value->get_object().empty();
    if ((!inner || !part.is_declared || is_empty_mapping) && !fields.insert(own).second)
      return fail(Code::bad_request, "{} is there twice", printable(path_in_words(own)));
    if (inner) TRY(add_applied(*inner, own, fields));
  }
  return {};
}

void add_whole(const Part& part, const FieldPath& path, FieldSet& fields) {
  const FieldPath own = followed_by(path, part.step);
  fields.insert(own);
  for (const Part& inner : parts_of(*part.value, part.schema).value_or(std::vector<Part>()))
    add_whole(inner, own, fields);
}

NameMap<Part> by_step(const std::vector<Part>& parts) {
  NameMap<Part> found;
  for (const Part& part : parts) found.emplace(part.step, part);
  return found;
}

void add_changes(const json::value& before, const json::value& after, Peek schema, const FieldPath& path,
                 DocumentShape::Changes& changes) {
  if (before == after) return;
  const std::optional<std::vector<Part>> old_parts = parts_of(before, schema);
  const std::optional<std::vector<Part>> new_parts = parts_of(after, schema);
  if (!old_parts || !new_parts) changes.set.insert(path);
  NameMap<Part> earlier = by_step(old_parts.value_or(std::vector<Part>()));
  for (const Part& part : new_parts.value_or(std::vector<Part>())) {
    if (const auto known = earlier.extract(part.step)) {
      add_changes(*known.mapped().value, *part.value, part.schema, followed_by(path, part.step), changes);
    } else {
      add_whole(part, path, changes.set);
    }
  }
  for (const auto& [step, part] : earlier) add_whole(part, path, changes.removed);
}

json::value merged(const json::value& live, const json::value& applied, Peek schema);

/// The applied items come in their own order. Each of the others stays before the applied item that it was before.
json::array merged_items(const std::vector<Part>& live, const std::vector<Part>& applied) {
  const NameMap<Part> wanted = by_step(applied);
  const NameMap<Part> present = by_step(live);
  json::array items;
  auto unseen = live.begin();
  const auto keep_others_before = [&](std::string_view step) {
    for (; unseen != live.end() && unseen->step != step; ++unseen) {
      if (!wanted.contains(unseen->step)) items.push_back(*unseen->value);
    }
  };
  auto shared = applied.begin();
  for (auto part = applied.begin(); part != applied.end(); ++part) {
    shared = std::find_if(std::max(shared, part), applied.end(),
                          [&](const Part& one) { return present.contains(one.step); });
    keep_others_before(shared == applied.end() ? "" : shared->step);
    const Part* known = lookup(present, part->step);
    items.push_back(known == nullptr ? *part->value : merged(*known->value, *part->value, part->schema));
  }
  keep_others_before("");
  return items;
}

json::value merged(const json::value& live, const json::value& applied, Peek schema) {
  const std::optional<std::vector<Part>> live_parts = parts_of(live, schema);
  const std::optional<std::vector<Part>> applied_parts = parts_of(applied, schema);
  if (!live_parts || !applied_parts || live.kind() != applied.kind()) return applied;
  if (live.is_array()) return merged_items(*live_parts, *applied_parts);
  json::object members = live.get_object();
  for (const auto& member : applied.get_object()) {
    json::value& slot = members[member.key()];
    slot = merged(slot, member.value(), member_part(member.key(), member.value(), schema).schema);
  }
  return members;
}

/// Nothing if the part goes. `keys` are the members that an item of a list cannot be without.
std::optional<json::value> pruned(const json::value& value, Peek schema, const FieldPath& path, const Strings& keys,
                                  const FieldSet& dropped, const FieldSet& kept) {
  if (!has_at_or_below(dropped, path)) return value;
  const bool is_kept = has_at_or_below(kept, path);
  const std::optional<std::vector<Part>> parts = parts_of(value, schema);
  if (dropped.contains(path) && !is_kept) return std::nullopt;
  if (!parts) return value;

  json::object members;
  json::array items;
  for (const Part& part : *parts) {
    const std::string name = part.step.substr(2);
    std::optional<json::value> rest = *part.value;
    if (value.is_array() || std::ranges::count(keys, name) == 0)
      rest = pruned(*part.value, part.schema, followed_by(path, part.step),
                    value.is_array() ? keys_of_items(schema) : Strings(), dropped, kept);
    if (rest && value.is_array()) items.push_back(std::move(*rest));
    if (rest && value.is_object()) members[name] = std::move(*rest);
  }
  if (members.empty() && items.empty() && !is_kept) return std::nullopt;
  return value.is_array() ? json::value(std::move(items)) : json::value(std::move(members));
}

}  // namespace

DocumentShape::DocumentShape(const Kind& kind, std::string_view api_version) {
  json::value schema = kind.schema(api_version);
  if (!kind.definition) key_lists_by_name(schema);
  schema_ = std::move(schema.get_object());
  slot_at(schema_, "properties.metadata") = metadata_schema();
}

Result<FieldSet> DocumentShape::fields_applied_by(const json::object& document) const {
  const json::value owned = ownable_part_of(document);
  FieldSet fields;
  TRY(add_applied(parts_of(owned, Peek(schema_)).value_or(std::vector<Part>()), {}, fields));
  fields.erase({"f:metadata"});
  return fields;
}

DocumentShape::Changes DocumentShape::changes(const json::object& before, const json::object& after) const {
  Changes found;
  add_changes(ownable_part_of(before), ownable_part_of(after), Peek(schema_), {}, found);
  return found;
}

void DocumentShape::merge(json::object& live, const json::object& applied) const {
  live = merged(live, applied, Peek(schema_)).get_object();
}

void DocumentShape::prune(json::object& document, const FieldSet& dropped, const FieldSet& kept) const {
  const std::optional<json::value> rest = pruned(document, Peek(schema_), {}, {}, dropped, kept);
  if (rest) document = rest->get_object();
}

}  // namespace drover
