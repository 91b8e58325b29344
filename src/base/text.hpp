#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace drover {

template <class T>
using NameMap = std::map<std::string, T, std::less<>>;
using Strings = std::vector<std::string>;

/// The value at `key`, or null.
template <class Map, class Key>
auto* lookup(Map& map, const Key& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

std::vector<std::string_view> split(std::string_view text, char separator);
/// What stands before and after the first `separator`, or nothing if there is none.
std::optional<std::pair<std::string_view, std::string_view>> cut(std::string_view text, char separator);
/// True if `word` is one of the space-separated `words`.
bool is_among(std::string_view word, std::string_view words);
std::string join(const Strings& parts, std::string_view separator);
/// "a, b, c and 7 more".
std::string join_some(const Strings& parts, std::size_t shown = 3);
std::string_view trim(std::string_view text);
std::string lowercase(std::string_view text);
std::optional<std::int64_t> parse_integer(std::string_view text, int base = 10);

/// "1 node", "3 nodes".
std::string counted(std::int64_t count, std::string_view noun);
/// A user's text for use inside a message: in double quotes, escaped, and shortened if it is long.
std::string quote(std::string_view text);
/// `text` with control characters written as escapes, so that it cannot steer a terminal or forge a line.
std::string printable(std::string_view text);
/// `; did you mean "replicas"?` for the candidate nearest to `word`, or nothing if none is near.
std::string suggestion(std::string_view word, std::span<const std::string_view> candidates);

/// The length of the UTF-8 sequence that `text` starts with, or 0 if it is not valid.
std::size_t utf8_length(std::string_view text);
bool is_utf8(std::string_view text);

}  // namespace drover
