#include "model/version_range.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace drover {
namespace {

/// Nothing unless all its parts are numbers. A `v` may come first.
std::optional<std::vector<std::int64_t>> numbers_in(std::string_view version) {
  std::vector<std::int64_t> numbers;
  for (const std::string_view part : split(version.substr(version.starts_with('v') ? 1 : 0), '.')) {
    const std::optional<std::int64_t> number = parse_integer(part);
    if (!number || *number < 0 || part.size() > 15) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

std::vector<std::int64_t> without_last_zeros(std::vector<std::int64_t> numbers) {
  while (!numbers.empty() && numbers.back() == 0) numbers.pop_back();
  return numbers;
}

/// The first version that does not begin with the first `count` of `numbers`.
std::vector<std::int64_t> first_beyond(std::vector<std::int64_t> numbers, std::size_t count) {
  numbers.resize(std::min(count, numbers.size()));
  ++numbers.back();
  return numbers;
}

}  // namespace

void VersionRange::start_at(Numbers numbers) { least_ = std::max(least_, without_last_zeros(std::move(numbers))); }

void VersionRange::end_before(Numbers numbers) {
  numbers = without_last_zeros(std::move(numbers));
  beyond_ = std::min(numbers, beyond_.value_or(numbers));
}

Result<> VersionRange::narrow_by(std::string_view term) {
  if (is_among(term, "* x")) return {};
  const std::string_view sign = term.substr(0, term.find_first_not_of("<>=~^"));
  std::string_view rest = term.substr(sign.size());
  while (rest.ends_with(".x") || rest.ends_with(".*")) rest.remove_suffix(2);
  const std::optional<Numbers> numbers = numbers_in(rest);
  if (!numbers || !(sign.empty() || is_among(sign, "= < <= > >= ~ ^")))
    return fail(Code::invalid, "{} is no range of versions; write 1.x, ~1.2, ^1.2.3, \">=1.2 <3\" or *", quote(term));

  std::size_t fixed = numbers->size();
  if (sign == "~") fixed = 2;
  // Before 1.0, any rise of the first number that is not zero may break things.
  if (sign == "^")
    fixed = std::ranges::find_if(*numbers, [](std::int64_t one) { return one > 0; }) - numbers->begin() + 1;
  if (!sign.starts_with('<')) start_at(sign == ">" ? first_beyond(*numbers, fixed) : *numbers);
  if (!sign.starts_with('>')) end_before(sign == "<" ? *numbers : first_beyond(*numbers, fixed));
  return {};
}

Result<VersionRange> VersionRange::parse(std::string_view text) {
  if (trim(text).empty()) return fail(Code::invalid, "give a range of versions, such as 1.x");
  VersionRange range;
  // A sign may stand apart from its version, as in `>= 1.2, < 3`.
  std::string term;
  for (const char letter : std::string(text) + ' ') {
    if (letter != ' ' && letter != ',') {
      term += letter;
    } else if (term.find_first_not_of("<>=~^") != std::string::npos) {
      TRY(range.narrow_by(std::exchange(term, {})));
    }
  }
  if (!term.empty()) TRY(range.narrow_by(term));
  if (range.beyond_ && *range.beyond_ <= range.least_) return fail(Code::invalid, "no version is in {}", quote(text));
  return range;
}

bool VersionRange::contains(std::string_view version) const {
  const std::optional<Numbers> given = numbers_in(split(version, '+').front());
  if (!given) return false;
  const Numbers numbers = without_last_zeros(*given);
  return numbers >= least_ && (!beyond_ || numbers < *beyond_);
}

}  // namespace drover
