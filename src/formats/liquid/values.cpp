#include "formats/liquid/values.hpp"

#include <cmath>

namespace drover::liquid {
namespace {

std::size_t weight_of_value(const json::value& value) {
  constexpr std::size_t of_any_value = 8;
  std::size_t weight = of_any_value + (value.is_string() ? value.get_string().size() : 0);
  if (const json::array* items = value.if_array()) {
    for (const json::value& item : *items) weight += weight_of_value(item);
  }
  for (const auto& member : Peek(value).members()) weight += member.key().size() + weight_of_value(member.value());
  return weight;
}

}  // namespace

Result<> Budget::spend(std::size_t units) {
  const bool is_enough = units <= left_;
  left_ = is_enough ? left_ - units : 0;
  return is_enough ? Result<>()
                   : fail(Code::too_large,
                          "the template takes more work than is allowed; look for a loop that runs too long");
}

Result<> Budget::spend_on(const json::value& value) {
  const std::size_t weight = weight_of_value(value);
  if (weight > largest_value)
    return fail(Code::too_large, "a value is larger than the limit of {} MiB", largest_value >> 20U);
  return spend(weight);
}

std::string text_of(const json::value& value) {
  if (value.is_null()) return "";
  if (value.is_string()) return std::string(value.get_string());
  if (value.is_double())
    return value.get_double() == std::floor(value.get_double()) ? fmt::format("{:.1f}", value.get_double())
                                                                : fmt::format("{}", value.get_double());
  if (!value.is_array()) return to_json(value);
  std::string text;
  for (const json::value& item : value.get_array()) text += text_of(item);
  return text;
}

std::optional<json::value> number_in(const json::value& value) {
  if (value.is_int64() || value.is_double()) return value;
  if (!value.is_string()) return std::nullopt;
  if (const std::optional<std::int64_t> whole = parse_integer(trim(value.get_string()))) return json::value(*whole);
  const json::value parsed = parse_json(value.get_string()).value_or(nullptr);
  return parsed.is_double() ? std::optional(parsed) : std::nullopt;
}

Strings characters_of(std::string_view text) {
  Strings characters;
  for (; !text.empty(); text.remove_prefix(characters.back().size()))
    characters.emplace_back(text.substr(0, std::max<std::size_t>(utf8_length(text), 1)));
  return characters;
}

}  // namespace drover::liquid
