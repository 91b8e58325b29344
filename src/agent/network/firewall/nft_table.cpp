#include "agent/network/firewall/nft_table.hpp"

#include "base/result.hpp"

namespace drover {
namespace {

class Script {
 public:
  /// `subject` is such as "add rule".
  void say(std::string_view subject, std::string_view name, std::string_view rest = {}) {
    text += fmt::format("{} {} {} {} {}\n", subject, family, table_name, name, rest);
  }

  /// Adds or deletes the elements of `set` that are not the same in `other`.
  void change_elements(std::string_view verb, const std::string& name, const NftTable::Set& set,
                       const NftTable::Set* other) {
    Strings items;
    for (const auto& [key, value] : set.elements) {
      const std::string* theirs = other == nullptr ? nullptr : lookup(other->elements, key);
      if (theirs == nullptr || *theirs != value)
        items.push_back(value.empty() || verb == "delete" ? key : fmt::format("{} : {}", key, value));
    }
    if (!items.empty()) say(fmt::format("{} element", verb), name, fmt::format("{{ {} }}", join(items, ", ")));
  }

  std::string family;
  std::string text;
};

std::string_view kind_of(const NftTable::Set& set) { return cut(set.type, ':') ? "map" : "set"; }

}  // namespace

std::string script_between(const NftTable& before, const NftTable& after) {
  // Nothing may be named before it is made, nor deleted while something names it.
  Script script{after.family};
  for (const auto& [name, set] : after.sets) {
    if (!before.sets.contains(name))
      script.say(fmt::format("add {}", kind_of(set)), name, fmt::format("{{ type {}; }}", set.type));
  }
  for (const auto& [name, chain] : after.chains) {
    if (!before.chains.contains(name))
      script.say("add chain", name, chain.hook.empty() ? "" : fmt::format("{{ type {}; }}", chain.hook));
  }
  for (const auto& [name, chain] : after.chains) {
    const NftTable::Chain* old = lookup(before.chains, name);
    if (old != nullptr && old->rules == chain.rules) continue;
    if (old != nullptr) script.say("flush chain", name);
    for (const std::string& rule : chain.rules) script.say("add rule", name, rule);
  }
  for (const auto& [name, set] : after.sets) {
    const NftTable::Set* old = lookup(before.sets, name);
    if (old != nullptr) script.change_elements("delete", name, *old, &set);
    script.change_elements("add", name, set, old);
  }
  for (const auto& [name, chain] : before.chains) {
    if (!after.chains.contains(name)) script.say("flush chain", name);
  }
  for (const auto& [name, set] : before.sets) {
    if (after.sets.contains(name)) continue;
    // A map's elements name chains until they are taken out.
    if (kind_of(set) == "map") script.change_elements("delete", name, set, nullptr);
    script.say(fmt::format("delete {}", kind_of(set)), name);
  }
  for (const auto& [name, chain] : before.chains) {
    if (!after.chains.contains(name)) script.say("delete chain", name);
  }
  return std::move(script.text);
}

std::string script_for(const NftTable& table) {
  return fmt::format("add table {0} {1}\ndelete table {0} {1}\nadd table {0} {1}\n{2}", table.family, table_name,
                     script_between({}, table));
}

}  // namespace drover
