#include "agent/metrics/prometheus.hpp"

#include <charconv>
#include <cmath>

#include "model/selector.hpp"

namespace drover {
namespace {

/// Reads `{a="1",b="2"}` off the front of `rest`, if that is there.
std::optional<Labels> take_series_labels(std::string_view& rest) {
  Labels labels;
  if (!rest.starts_with('{')) return labels;
  for (rest = trim(rest.substr(1)); !rest.starts_with('}');) {
    const auto halves = cut(rest, '=');
    if (!halves || !trim(halves->second).starts_with('"')) return std::nullopt;
    std::string& value = labels[std::string(trim(halves->first))];
    for (rest = trim(halves->second).substr(1); !rest.starts_with('"'); rest.remove_prefix(1)) {
      if (rest.size() < 2) return std::nullopt;
      const bool is_escaped = rest.front() == '\\';
      if (is_escaped) rest.remove_prefix(1);
      value += is_escaped && rest.front() == 'n' ? '\n' : rest.front();
    }
    rest = trim(rest.substr(1));
    if (rest.starts_with(',')) rest = trim(rest.substr(1));
  }
  rest = trim(rest.substr(1));
  return labels;
}

std::string_view take_word(std::string_view& rest) {
  const std::string_view word = rest.substr(0, rest.find_first_of(" \t{"));
  rest = trim(rest.substr(word.size()));
  return word;
}

/// Whether the comment says that the series only grow, as the sums and counts of histograms and summaries do too.
bool declares_counter(std::string_view comment, std::string_view name) {
  if (take_word(comment) != "TYPE") return false;
  const std::string_view family = take_word(comment);
  if (!name.starts_with(family)) return false;
  const std::string_view suffix = name.substr(family.size());
  if (comment == "counter") return suffix.empty() || suffix == "_total";
  return (comment == "histogram" || comment == "summary") &&
         (suffix == "_sum" || suffix == "_count" || suffix == "_bucket");
}

}  // namespace

Result<wire::Reading> read_prometheus(std::string_view page, std::string_view name,
                                      const NameMap<std::string>& labels) {
  wire::Reading reading;
  std::optional<double> sum;
  for (std::size_t number = 0; const std::string_view line : split(page, '\n')) {
    ++number;
    std::string_view rest = trim(line);
    if (rest.starts_with('#')) reading.is_counter |= declares_counter(trim(rest.substr(1)), name);
    if (take_word(rest) != name) continue;
    const std::optional<Labels> own = take_series_labels(rest);
    if (own && !has_labels(*own, labels)) continue;
    if (rest.starts_with('+')) rest.remove_prefix(1);
    const std::string_view text = take_word(rest);
    double value = 0;
    if (const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
        !own || error != std::errc() || end != text.end() || !std::isfinite(value))
      return fail(Code::failed, "line {} of its page gives no finite number", number);
    sum = sum.value_or(0) + value;
  }
  if (!sum) return fail(Code::not_found, "its page has no such series");
  reading.millis = std::llround(std::clamp(*sum * 1000, -0x1p62, 0x1p62));
  return reading;
}

}  // namespace drover
