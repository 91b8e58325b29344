#include "base/quantity.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/text.hpp"

namespace drover {
namespace {

struct Suffix {
  std::string_view name;
  double millis;
};
constexpr std::array suffixes{
    Suffix{"Ti", 0x1p40 * 1e3},
    Suffix{"Gi", 0x1p30 * 1e3},
    Suffix{"Mi", 0x1p20 * 1e3},
    Suffix{"Ki", 0x1p10 * 1e3},
    Suffix{"T", 1e15},
    Suffix{"G", 1e12},
    Suffix{"M", 1e9},
    Suffix{"k", 1e6},
    Suffix{"", 1e3},
    Suffix{"m", 1},
};
// 1024Ti. Sums over a replica or a node then stay far from overflowing.
constexpr double most_millis = 0x1p50 * 1e3;

}  // namespace

Result<Quantity> Quantity::parse(std::string_view text) {
  double amount = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), amount);
  const auto* suffix = std::ranges::find(suffixes, std::string_view(end, text.end()), &Suffix::name);
  if (error != std::errc() || !std::isfinite(amount) || amount < 0 || suffix == suffixes.end()) {
    return fail(Code::invalid, "{} is not a quantity; write one like 2, 250m, 64Mi or 1G", quote(text));
  }
  const double millis = amount * suffix->millis;
  if (millis > most_millis) return fail(Code::invalid, "{} is above the limit of 1024Ti", quote(text));
  Quantity quantity;
  quantity.millis_ = std::max<std::int64_t>(std::llround(millis), millis > 0 ? 1 : 0);
  quantity.text_ = text;
  return quantity;
}

Quantity Quantity::of_millis(std::int64_t millis) {
  Quantity quantity;
  quantity.millis_ = millis;
  quantity.text_ = millis % 1000 == 0 ? std::to_string(millis / 1000) : fmt::format("{}m", millis);
  return quantity;
}

Quantity Quantity::of_bytes(std::int64_t bytes) {
  Quantity quantity = of_millis(std::min(bytes, static_cast<std::int64_t>(most_millis / 1e3)) * 1000);
  for (const Suffix& suffix : std::span(suffixes).first<4>()) {
    const auto unit = static_cast<std::int64_t>(suffix.millis);
    if (bytes == 0 || quantity.millis_ % unit != 0) continue;
    quantity.text_ = fmt::format("{}{}", quantity.millis_ / unit, suffix.name);
    break;
  }
  return quantity;
}

}  // namespace drover
