#include "base/time.hpp"

#include <absl/time/time.h>
#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/text.hpp"

namespace drover {
namespace {

struct TimeUnit {
  std::string_view name;
  Duration length;
};
constexpr std::array time_units{TimeUnit{"d", 24h}, TimeUnit{"h", 1h}, TimeUnit{"m", 1min}, TimeUnit{"s", 1s},
                                TimeUnit{"ms", 1ms}};
constexpr Duration longest_duration = 24h * 3650;

}  // namespace

Result<Duration> parse_duration(std::string_view text) {
  if (text == "0") return 0ms;
  double total = 0;
  std::string_view rest = text;
  do {
    double amount = 0;
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), amount, std::chars_format::fixed);
    rest = {end, rest.end()};
    const std::string_view name = rest.substr(0, rest.find_first_of("0123456789."));
    const auto* unit = std::ranges::find(time_units, name, &TimeUnit::name);
    if (error != std::errc() || !std::isfinite(amount) || amount < 0 || unit == time_units.end()) {
      return fail(Code::invalid, "{} is not a duration; write one like 500ms, 10s, 5m or 1h30m", quote(text));
    }
    total += amount * static_cast<double>(unit->length.count());
    rest.remove_prefix(name.size());
  } while (!rest.empty());
  if (total > static_cast<double>(longest_duration.count())) {
    return fail(Code::invalid, "{} is longer than the limit of {}", quote(text), format_duration(longest_duration));
  }
  return Duration(std::llround(total));
}

std::string format_duration(Duration duration) {
  std::string text;
  for (const TimeUnit& unit : time_units) {
    if (duration >= unit.length) text += fmt::format("{}{}", duration / unit.length, unit.name);
    duration %= unit.length;
  }
  return text.empty() ? "0s" : text;
}

std::string format_age(Duration age) {
  for (const TimeUnit& unit : std::span(time_units).first<3>()) {
    if (age >= 2 * unit.length) return fmt::format("{}{}", age / unit.length, unit.name);
  }
  return fmt::format("{}s", std::max(age, 0ms) / 1s);
}

Result<Time> parse_time(std::string_view text) {
  absl::Time time;
  if (!absl::ParseTime(absl::RFC3339_full, {text.data(), text.size()}, &time, nullptr) ||
      time > absl::FromUnixSeconds(253'402'300'799)) {
    return fail(Code::invalid, "{} is not a time; write one like 2030-01-31T12:00:00Z", quote(text));
  }
  // Engines write "never" as the year 1.
  return Time(Duration(std::max<std::int64_t>(0, absl::ToUnixMillis(time))));
}

std::string format_time(Time time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(time - day);
  return fmt::format(FMT_COMPILE("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z"), static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count(), clock.subseconds().count());
}

Duration back_off(Duration first, std::int64_t doublings, Duration longest) {
  return std::min(first * (std::int64_t{1} << std::clamp<std::int64_t>(doublings, 0, 24)), longest);
}

}  // namespace drover
