#include "formats/liquid/expression.hpp"

#include <algorithm>
#include <cctype>

#include "formats/liquid/filters.hpp"

namespace drover::liquid {
namespace {

constexpr std::size_t deepest_expression = 16;

bool is_in_name(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '-';
}

json::value member_of(const json::value& value, const json::value& step) {
  if (const json::value* member = step.is_string() ? Peek(value).members().if_contains(step.get_string()) : nullptr)
    return *member;
  if (step == "size" || (value.is_array() && (step == "first" || step == "last")))
    return apply_filter(step.get_string(), value, {}).value_or(nullptr);
  if (!value.is_array() || !step.is_int64()) return nullptr;
  const json::array& items = value.get_array();
  const std::int64_t index = step.get_int64() < 0 ? step.get_int64() + std::ssize(items) : step.get_int64();
  return index >= 0 && index < std::ssize(items) ? items[index] : json::value();
}

Result<bool> are_in_order(const json::value& one, std::string_view sign, const json::value& other) {
  if (one.is_null() || other.is_null()) return false;
  std::partial_ordering order = text_of(one) <=> text_of(other);
  if (!one.is_string() || !other.is_string()) {
    const std::optional<json::value> left = number_in(one);
    const std::optional<json::value> right = number_in(other);
    if (!left || !right) return fail(Code::invalid, "{} compares two numbers, or two texts", sign);
    order = left->to_number<double>() <=> right->to_number<double>();
  }
  return (sign.ends_with('=') && std::is_eq(order)) || (sign.starts_with('<') ? std::is_lt(order) : std::is_gt(order));
}

}  // namespace

bool are_equal(const json::value& one, const json::value& other) {
  return one.is_number() && other.is_number() ? one.to_number<double>() == other.to_number<double>() : one == other;
}

std::string_view Expression::advance(std::size_t count) {
  const std::string_view taken = rest_.substr(0, count);
  rest_ = trim(rest_.substr(taken.size()));
  return taken;
}

std::string Expression::take_name() {
  return std::string(advance(std::ranges::find_if_not(rest_, is_in_name) - rest_.begin()));
}

bool Expression::take(std::string_view token) {
  const bool is_longer_word =
      is_in_name(token.back()) && rest_.size() > token.size() && is_in_name(rest_[token.size()]);
  if (!rest_.starts_with(token) || is_longer_word) return false;
  advance(token.size());
  return true;
}

Result<> Expression::expect_end() const {
  return is_at_end() ? Result<>() : fail(Code::invalid, "{} is not expected here", quote(rest_));
}

Result<json::value> Expression::range() {
  TRY_LET(from, value());
  if (!take("..")) return fail(Code::invalid, "write a range as (FIRST..LAST)");
  TRY_LET(to, value());
  const std::optional<std::int64_t> first = parse_integer(text_of(from));
  const std::optional<std::int64_t> last = parse_integer(text_of(to));
  if (!take(")") || !first || !last) return fail(Code::invalid, "write a range as (FIRST..LAST), with whole numbers");
  constexpr double longest_range = 100'000;
  constexpr double largest_end = 1e15;
  const auto ends = std::pair(static_cast<double>(*first), static_cast<double>(*last));
  if (ends.second - ends.first >= longest_range || std::abs(ends.second) > largest_end)
    return fail(Code::too_large, "a range may have at most 100000 numbers");
  json::array numbers;
  for (std::int64_t number = *first; number <= *last; ++number) numbers.emplace_back(number);
  return numbers;
}

Result<json::value> Expression::take_step() {
  if (!rest_.starts_with("..") && take(".")) return json::string(take_name());
  if (!take("[")) return nullptr;
  TRY_LET(step, value());
  if (!take("]") || step.is_null()) return fail(Code::invalid, "write an index as [NUMBER] or [\"KEY\"]");
  return std::move(step);
}

Result<json::value> Expression::variable() {
  const std::string_view start = rest_;
  const std::string name = take_name();
  if (name.empty())
    return fail(Code::invalid, "a value is expected {}", rest_.empty() ? "at the end" : "at " + quote(rest_));
  if (is_among(name, "true false")) return json::value(name == "true");
  if (is_among(name, "nil null")) return nullptr;

  const json::value* known = variables_.values.if_contains(name);
  json::value found = known == nullptr ? json::value() : *known;
  TRY(budget_.spend_on(found));
  for (bool is_environment = name == "Envs";; is_environment = false) {
    TRY_LET(step, take_step());
    if (step.is_null()) break;
    const std::optional<std::string> text = is_environment ? variables_.environment(text_of(step)) : std::nullopt;
    found = text ? json::value(json::string(*text)) : member_of(found, step);
  }
  if (found.is_null() && first_unset_.empty()) first_unset_ = trim(start.substr(0, start.size() - rest_.size()));
  return found;
}

Result<json::value> Expression::value() {
  if (rest_.starts_with('"') || rest_.starts_with('\'')) {
    const std::size_t end = rest_.find(rest_.front(), 1);
    if (end == std::string_view::npos) return fail(Code::invalid, "a quote is not closed");
    return json::string(advance(end + 1).substr(1, end - 1));
  }
  const std::string_view digits = rest_.substr(0, std::min(rest_.find_first_not_of("-.0123456789"), rest_.find("..")));
  if (const std::optional<json::value> number = number_in(json::string(digits))) {
    advance(digits.size());
    return *number;
  }
  if (++depth_ > deepest_expression)
    return fail(Code::too_large, "it nests deeper than the limit of {} levels", deepest_expression);
  Result<json::value> found = take("(") ? range() : variable();
  --depth_;
  if (found) TRY(budget_.spend_on(*found));
  return found;
}

Result<json::value> Expression::filtered() {
  TRY_LET(result, value());
  while (take("|")) {
    const std::string name = take_name();
    std::vector<json::value> arguments;
    for (bool has_more = take(":"); has_more; has_more = take(",")) {
      TRY_LET(argument, value());
      arguments.push_back(std::move(argument));
    }
    TRY_LET(next, apply_filter(name, result, arguments));
    TRY(budget_.spend_on(next));
    result = std::move(next);
  }
  return std::move(result);
}

Result<bool> Expression::comparison() {
  TRY_LET(left, value());
  constexpr std::array signs{"==", "!=", "<>", "<=", ">=", "<", ">", "contains"};
  const auto* taken = std::ranges::find_if(signs, [this](const char* sign) { return take(sign); });
  if (taken == signs.end()) return is_truthy(left);
  const std::string_view sign = *taken;
  const bool asks_equality = is_among(sign, "== != <>");
  if (asks_equality && take("empty")) return (left == "" || left == json::array()) == (sign == "==");
  if (asks_equality && take("blank")) return (!is_truthy(left) || trim(text_of(left)).empty()) == (sign == "==");
  TRY_LET(right, value());
  if (asks_equality) return are_equal(left, right) == (sign == "==");
  if (sign != "contains") return are_in_order(left, sign, right);
  if (left.is_array())
    return std::ranges::any_of(left.get_array(), [&](const json::value& item) { return are_equal(item, right); });
  return left.is_string() && !right.is_null() && text_of(left).find(text_of(right)) != std::string::npos;
}

Result<bool> Expression::condition() {
  // Since the rest binds first, a false term before `and` or a true one before `or` decides the whole.
  std::optional<bool> decided;
  while (true) {
    TRY_LET(holds, comparison());
    const bool is_and = take("and");
    if (!is_and && !take("or")) return decided.value_or(holds);
    if (!decided && holds != is_and) decided = holds;
  }
}

}  // namespace drover::liquid
