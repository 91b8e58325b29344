#include "base/json_patch.hpp"

#include <algorithm>

namespace drover {
namespace {

/// The mapping or the list that holds what a pointer names, and the last key.
struct Slot {
  json::value* parent = nullptr;
  std::string key;

  std::optional<std::size_t> index() const {
    const auto number =
        static_cast<std::size_t>(key == "-" ? std::ssize(parent->get_array()) : parse_integer(key).value_or(-1));
    return number <= parent->get_array().size() ? std::optional(number) : std::nullopt;
  }
  json::value* value() const {
    if (parent->is_object()) return parent->get_object().if_contains(key);
    return parent->is_array() ? parent->get_array().if_contains(index().value_or(SIZE_MAX)) : nullptr;
  }
};

Result<Slot> slot_for(json::value& root, const std::string& pointer) {
  if (!pointer.starts_with('/')) return fail(Code::invalid, "the path {} does not start with /", quote(pointer));
  Slot slot;
  for (const std::string_view token : split(std::string_view(pointer).substr(1), '/')) {
    slot.parent = slot.parent == nullptr ? &root : slot.value();
    if (slot.parent == nullptr || !slot.parent->is_structured())
      return fail(Code::invalid, "nothing holds {}", quote(pointer));
    slot.key.clear();
    for (std::size_t i = 0; i < token.size(); ++i)
      slot.key += token[i] != '~' || i + 1 == token.size() ? token[i] : token[++i] == '1' ? '/' : '~';
  }
  return slot;
}

enum class Taking : std::uint8_t { copy, remove };

Result<json::value> take(json::value& root, const std::string& pointer, Taking taking) {
  TRY_LET(slot, slot_for(root, pointer));
  const json::value* found = slot.value();
  if (found == nullptr) return fail(Code::invalid, "there is nothing at {}", quote(pointer));
  json::value taken = *found;
  if (taking == Taking::remove) {
    if (slot.parent->is_object()) {
      slot.parent->get_object().stable_erase(slot.key);
    } else {
      slot.parent->get_array().erase(found);
    }
  }
  return taken;
}

Result<> add_at(json::value& root, const std::string& pointer, json::value value) {
  TRY_LET(slot, slot_for(root, pointer));
  if (slot.parent->is_object()) {
    slot.parent->get_object()[slot.key] = std::move(value);
    return {};
  }
  const std::optional<std::size_t> index = slot.index();
  if (!index) return fail(Code::invalid, "the list has no place {}", quote(pointer));
  slot.parent->get_array().emplace(slot.parent->get_array().begin() + *index, std::move(value));
  return {};
}

Result<> operate(json::value& target, Peek operation, std::size_t& copied) {
  constexpr std::size_t most_copied = 1U << 20U;
  const std::string verb = operation["op"].text();
  const std::string path = operation["path"].text();
  if (verb == "copy" || verb == "move") {
    TRY_LET(value, take(target, operation["from"].text(), verb == "copy" ? Taking::copy : Taking::remove));
    copied += to_json(value).size();
    if (copied > most_copied) return fail(Code::too_large, "it copies more than the limit of 1 MiB");
    TRY(add_at(target, path, std::move(value)));
    // Parsing is what bounds the nesting.
    return parse_json(to_json(target)).map([](const json::value&) {});
  }
  if (!is_among(verb, "add remove replace test")) return fail(Code::invalid, "there is no operation {}", quote(verb));
  const json::value* value = operation.members().if_contains("value");
  if (value == nullptr && verb != "remove") return fail(Code::invalid, "{} needs a value", verb);
  if (verb != "add") {
    TRY_LET(present, take(target, path, verb == "test" ? Taking::copy : Taking::remove));
    if (verb == "test" && present != *value) return fail(Code::invalid, "the test of {} has failed", quote(path));
  }
  if (static_cast<std::size_t>(std::ranges::count(path, '/')) > deepest_nesting)
    return fail(Code::invalid, "the path is too deep");
  return verb == "add" || verb == "replace" ? add_at(target, path, *value) : Result<>();
}

std::string_view merge_key_of(const json::array& items) {
  for (const std::string_view key : {"uid", "name"}) {
    if (!items.empty() &&
        std::ranges::all_of(items, [key](const json::value& item) { return Peek(item)[key].exists(); }))
      return key;
  }
  return "";
}

void merge_list(json::array& target, const json::array& patch, std::string_view key) {
  for (const json::value& item : patch) {
    auto* same = std::ranges::find_if(target, [&](const json::value& other) {
      return key.empty() ? other == item : Peek(other)[key].text() == Peek(item)[key].text();
    });
    if (Peek(item)["$patch"].text() != "delete") {
      strategic_patch(same == target.end() ? target.emplace_back(nullptr) : *same, item);
    } else if (same != target.end()) {
      target.erase(same);
    }
  }
}

}  // namespace

Result<> json_patch(json::value& target, const json::value& operations) {
  constexpr std::size_t most_operations = 1000;
  if (!operations.is_array()) return fail(Code::bad_request, "a JSON patch is a list of operations");
  if (operations.get_array().size() > most_operations)
    return fail(Code::too_large, "a JSON patch may have {} operations", most_operations);
  for (std::size_t copied = 0; const Peek operation : Peek(operations).items()) TRY(operate(target, operation, copied));
  return {};
}

void strategic_patch(json::value& target, const json::value& patch) {
  constexpr std::string_view removal = "$deleteFromPrimitiveList/";
  if (!patch.is_object()) return void(target = patch);
  if (!target.is_object() || Peek(patch)["$patch"].text() == "replace") target.emplace_object();
  json::object& members = target.get_object();
  for (const auto& member : patch.get_object()) {
    const std::string_view key = member.key();
    const json::value& value = member.value();
    if (key.starts_with(removal) && value.is_array()) {
      json::array& items = array_at(members, key.substr(removal.size()));
      items.erase(std::ranges::remove_if(
                      items, [&](const json::value& item) { return std::ranges::count(value.get_array(), item) > 0; })
                      .begin(),
                  items.end());
    } else if (key == "$patch" || key == "$retainKeys" || key.starts_with("$setElementOrder/")) {
      continue;
    } else if (value.is_null() || Peek(value)["$patch"].text() == "delete") {
      members.stable_erase(key);
    } else if (value.is_array() && (key == "finalizers" || !merge_key_of(value.get_array()).empty())) {
      merge_list(array_at(members, key), value.get_array(), merge_key_of(value.get_array()));
    } else {
      strategic_patch(members[key], value);
    }
  }
}

}  // namespace drover
