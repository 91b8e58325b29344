#include "base/difference.hpp"

#include <optional>

namespace drover {
namespace {

std::optional<json::object> by_name(const json::value& list) {
  json::object named;
  if (!list.is_array()) return std::nullopt;
  for (const json::value& item : list.get_array()) {
    const std::string name = Peek(item)["name"].text();
    if (name.empty() || !named.emplace(fmt::format("[{}]", name), item).second) return std::nullopt;
  }
  return named;
}

void compare(const json::value& before, const json::value& after, const std::string& path,
             std::vector<Difference>& found) {
  if (before == after) return;
  const std::optional<json::object> left = before.is_object() ? before.get_object() : by_name(before);
  const std::optional<json::object> right = after.is_object() ? after.get_object() : by_name(after);
  // Lists that differ only in their order are shown whole.
  if (!left || !right || left == right) return found.push_back({path, before, after});
  const auto inner = [&](std::string_view key) {
    return fmt::format("{}{}{}", path, path.empty() || before.is_array() ? "" : ".", key);
  };
  for (const auto& member : *left)
    compare(member.value(), right->contains(member.key()) ? right->at(member.key()) : json::value(),
            inner(member.key()), found);
  for (const auto& member : *right) {
    if (!left->contains(member.key())) found.push_back({inner(member.key()), nullptr, member.value()});
  }
}

}  // namespace

std::vector<Difference> differences(const json::value& before, const json::value& after) {
  std::vector<Difference> found;
  compare(before, after, "", found);
  return found;
}

}  // namespace drover
