#include "formats/liquid/filters.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <functional>
#include <set>

#include "base/encoding.hpp"

namespace drover::liquid {
namespace {

struct FilterCall {
  const json::value& input;
  const std::vector<json::value>& arguments;

  std::string text() const { return text_of(input); }
  std::string word(std::size_t index, std::string usual = "") const {
    return index < arguments.size() ? text_of(arguments[index]) : std::move(usual);
  }
  json::array items() const { return input.is_array() ? input.get_array() : json::array(1, input); }
  Result<std::int64_t> whole(std::size_t index, std::int64_t usual) const {
    const std::optional<std::int64_t> number = index < arguments.size() ? parse_integer(word(index)) : usual;
    return number ? Result<std::int64_t>(*number) : fail(Code::invalid, "it takes a whole number");
  }
};

using Filtered = Result<json::value>;

struct Filter {
  std::size_t least_arguments;
  std::size_t most_arguments;
  Filtered (*apply)(const FilterCall&);
};

Failure too_large_a_value() {
  return fail(Code::too_large, "its result is larger than the limit of {} MiB", Budget::largest_value >> 20U);
}

json::value text_value(std::string_view text) { return json::string(text); }

std::string uppercase(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::toupper(letter); });
  return text;
}

Filtered replaced(const std::string& text, const std::string& old, const std::string& fresh, std::size_t most) {
  std::string result;
  std::size_t from = 0;
  for (std::size_t at = text.find(old); !old.empty() && at != std::string::npos && most-- > 0;
       at = text.find(old, from)) {
    result.append(text, from, at - from).append(fresh);
    from = at + old.size();
    if (result.size() > Budget::largest_value) return too_large_a_value();
  }
  return text_value(result.append(text, from));
}

Filtered split_text(const FilterCall& call) {
  const std::string text = call.text();
  const std::string separator = call.word(0);
  if (separator.empty()) return string_list(characters_of(text));
  Strings parts;
  for (std::size_t from = 0; from <= text.size(); from += parts.back().size() + separator.size())
    parts.push_back(text.substr(from, text.find(separator, from) - from));
  // As in Ruby, a space stands for any number of them, and nothing comes of separators at the end.
  if (separator == " ") std::erase(parts, "");
  while (!parts.empty() && parts.back().empty()) parts.pop_back();
  return string_list(parts);
}

Filtered join_items(const FilterCall& call) {
  Strings parts;
  for (const json::value& item : call.items()) parts.push_back(text_of(item));
  const std::string separator = call.word(0, " ");
  if (parts.size() * separator.size() > Budget::largest_value) return too_large_a_value();
  return text_value(join(parts, separator));
}

Filtered slice_of(const FilterCall& call) {
  TRY_LET(offset, call.whole(0, 0));
  TRY_LET(length, call.whole(1, 1));
  const json::array all = call.input.is_array() ? call.items() : string_list(characters_of(call.text()));
  const std::int64_t first = offset < 0 ? offset + std::ssize(all) : offset;
  json::array part;
  for (std::int64_t i = first; i >= 0 && i < std::ssize(all) && i - first < length; ++i) part.push_back(all[i]);
  return call.input.is_array() ? json::value(part) : text_value(text_of(part));
}

Filtered truncated(const FilterCall& call) {
  TRY_LET(length, call.whole(0, 50));
  Strings characters = characters_of(call.text());
  if (std::ssize(characters) <= length) return text_value(call.text());
  const std::string ending = call.word(1, "...");
  characters.resize(std::max<std::int64_t>(std::max<std::int64_t>(length, 0) - std::ssize(characters_of(ending)), 0));
  return text_value(join(characters, "") + ending);
}

Filtered sorted_items(const FilterCall& call) {
  json::array items = call.items();
  if (std::ranges::all_of(items, &json::value::is_number)) {
    std::ranges::stable_sort(items, {}, [](const json::value& item) { return item.to_number<double>(); });
  } else {
    std::ranges::stable_sort(items, {}, text_of);
  }
  return items;
}

Filtered unique_items(const FilterCall& call) {
  std::set<std::string> seen;
  json::array items;
  for (const json::value& item : call.items()) {
    if (seen.insert(to_json(item)).second) items.push_back(item);
  }
  return items;
}

Filtered url_encoded(const FilterCall& call) {
  std::string text;
  for (const char letter : call.text()) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_plain = std::isalnum(byte) != 0 || std::string_view("-_.~").find(letter) != std::string_view::npos;
    text += is_plain ? std::string(1, letter) : letter == ' ' ? "+" : fmt::format("%{:02X}", byte);
  }
  return text_value(text);
}

enum class Yields : std::uint8_t { like_its_operands, whole };

/// Two whole numbers give a whole number, rounded down. It is worked out in doubles, and so refused where those are not
/// exact.
template <class Operation>
Filtered calculated(const FilterCall& call, Operation operation, Yields yields = Yields::like_its_operands) {
  constexpr double largest_exact = 9e15;
  const std::optional<json::value> left = number_in(call.input);
  const std::optional<json::value> right = call.arguments.empty() ? json::value(0) : number_in(call.arguments.front());
  if (!left || !right) return fail(Code::invalid, "it works on numbers");
  const auto one = left->to_number<double>();
  const auto other = right->to_number<double>();
  const double result = operation(one, other);
  if (!std::isfinite(result)) return fail(Code::invalid, "it divides by zero");
  if (std::max({std::abs(one), std::abs(other), std::abs(result)}) > largest_exact)
    return fail(Code::invalid, "the number is too large");
  if (yields == Yields::whole || (left->is_int64() && right->is_int64()))
    return json::value(static_cast<std::int64_t>(std::floor(result)));
  // Ruby works in decimals, where 0.1 and 0.2 make 0.3.
  return json::value(std::strtod(fmt::format("{:.15g}", result).c_str(), nullptr));
}

NameMap<Filter> text_filters() {
  constexpr std::size_t all = std::string::npos;
  constexpr const char* spaces = " \t\r\n";
  using Call = const FilterCall&;
  return {
      {"append", {1, 1, [](Call call) -> Filtered { return text_value(call.text() + call.word(0)); }}},
      {"prepend", {1, 1, [](Call call) -> Filtered { return text_value(call.word(0) + call.text()); }}},
      {"upcase", {0, 0, [](Call call) -> Filtered { return text_value(uppercase(call.text())); }}},
      {"downcase", {0, 0, [](Call call) -> Filtered { return text_value(lowercase(call.text())); }}},
      {"capitalize",
       {0, 0,
        [](Call call) -> Filtered {
          return text_value(lowercase(call.text()).replace(0, 1, uppercase(call.text().substr(0, 1))));
        }}},
      {"strip", {0, 0, [](Call call) -> Filtered { return text_value(trim(call.text())); }}},
      {"lstrip",
       {0, 0,
        [](Call call) -> Filtered { return text_value(call.text().erase(0, call.text().find_first_not_of(spaces))); }}},
      {"rstrip",
       {0, 0,
        [](Call call) -> Filtered { return text_value(call.text().erase(call.text().find_last_not_of(spaces) + 1)); }}},
      {"strip_newlines", {0, 0, [](Call call) -> Filtered { return replaced(call.text(), "\n", "", all); }}},
      {"replace", {1, 2, [](Call call) { return replaced(call.text(), call.word(0), call.word(1), all); }}},
      {"replace_first", {1, 2, [](Call call) { return replaced(call.text(), call.word(0), call.word(1), 1); }}},
      {"remove", {1, 1, [](Call call) { return replaced(call.text(), call.word(0), "", all); }}},
      {"remove_first", {1, 1, [](Call call) { return replaced(call.text(), call.word(0), "", 1); }}},
      {"truncate", {0, 2, truncated}},
      {"url_encode", {0, 0, url_encoded}},
      {"base64_encode", {0, 0, [](Call call) -> Filtered { return text_value(to_base64(call.text())); }}},
      {"base64_decode",
       {0, 0,
        [](Call call) -> Filtered {
          const std::optional<std::string> text = from_base64(call.text());
          return text && is_utf8(*text) ? Filtered(text_value(*text))
                                        : fail(Code::invalid, "that is no text in base64");
        }}},
  };
}

NameMap<Filter> list_filters() {
  using Call = const FilterCall&;
  return {
      {"split", {1, 1, split_text}},
      {"join", {0, 1, join_items}},
      {"slice", {1, 2, slice_of}},
      {"sort", {0, 0, sorted_items}},
      {"uniq", {0, 0, unique_items}},
      {"first",
       {0, 0, [](Call call) -> Filtered { return call.items().empty() ? json::value() : call.items().front(); }}},
      {"last",
       {0, 0, [](Call call) -> Filtered { return call.items().empty() ? json::value() : call.items().back(); }}},
      {"size",
       {0, 0,
        [](Call call) -> Filtered {
          return call.input.is_array() ? std::ssize(call.items()) : std::ssize(characters_of(call.text()));
        }}},
      {"reverse",
       {0, 0,
        [](Call call) -> Filtered {
          json::array items = call.items();
          std::ranges::reverse(items);
          return items;
        }}},
      {"concat",
       {1, 1,
        [](Call call) -> Filtered {
          const json::array* more = call.arguments.front().if_array();
          if (more == nullptr) return fail(Code::invalid, "it takes a list");
          json::array items = call.items();
          items.insert(items.end(), more->begin(), more->end());
          return items;
        }}},
  };
}

NameMap<Filter> number_filters() {
  using Call = const FilterCall&;
  return {
      {"plus", {1, 1, [](Call call) { return calculated(call, std::plus()); }}},
      {"minus", {1, 1, [](Call call) { return calculated(call, std::minus()); }}},
      {"times", {1, 1, [](Call call) { return calculated(call, std::multiplies()); }}},
      {"divided_by", {1, 1, [](Call call) { return calculated(call, std::divides()); }}},
      {"modulo",
       {1, 1,
        [](Call call) {
          return calculated(call, [](double one, double other) { return one - (other * std::floor(one / other)); });
        }}},
      {"at_least", {1, 1, [](Call call) { return calculated(call, std::ranges::max); }}},
      {"at_most", {1, 1, [](Call call) { return calculated(call, std::ranges::min); }}},
      {"abs",
       {0, 0, [](Call call) { return calculated(call, [](double one, double /*none*/) { return std::abs(one); }); }}},
      {"floor",
       {0, 0,
        [](Call call) { return calculated(call, [](double one, double /*none*/) { return one; }, Yields::whole); }}},
      {"ceil",
       {0, 0,
        [](Call call) {
          return calculated(call, [](double one, double /*none*/) { return std::ceil(one); }, Yields::whole);
        }}},
      {"round",
       {0, 1,
        [](Call call) {
          const auto rounded = [](double one, double digits) {
            return std::round(one * std::pow(10, digits)) / std::pow(10, digits);
          };
          return calculated(call, rounded, call.word(0, "0") == "0" ? Yields::whole : Yields::like_its_operands);
        }}},
  };
}

Filtered or_default(const FilterCall& call) {
  const bool is_lacking = !is_truthy(call.input) || call.input == "" || call.input == json::array();
  return is_lacking ? call.arguments.front() : call.input;
}

}  // namespace

Result<json::value> apply_filter(std::string_view name, const json::value& input,
                                 const std::vector<json::value>& arguments) {
  static const NameMap<Filter> filters = [] {
    NameMap<Filter> all{{"default", {1, 1, or_default}}};
    all.merge(text_filters());
    all.merge(list_filters());
    all.merge(number_filters());
    return all;
  }();
  const Filter* filter = lookup(filters, name);
  if (filter == nullptr) {
    std::vector<std::string_view> names;
    names.reserve(filters.size());
    for (const auto& [known, unused] : filters) names.emplace_back(known);
    return fail(Code::invalid, "the filter {} is not supported{}", quote(name), suggestion(name, names));
  }
  if (arguments.size() < filter->least_arguments || arguments.size() > filter->most_arguments)
    return fail(Code::invalid, "the filter {} cannot take {}", name, counted(std::ssize(arguments), "argument"));
  if (input.is_null() && name != "default") return input;
  Filtered result = filter->apply({input, arguments});
  return result ? std::move(result) : while_doing(fmt::format("the filter {}", name), result.error());
}

}  // namespace drover::liquid
