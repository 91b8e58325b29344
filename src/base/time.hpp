#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace drover {

using namespace std::chrono_literals;
using Duration = std::chrono::milliseconds;
/// A time of day. The default value, the epoch, stands for "never".
using Time = std::chrono::sys_time<Duration>;

/// Reads `250ms`, `10s`, `1.5h`, `1h30m`, `2d`.
Result<Duration> parse_duration(std::string_view text);
std::string format_duration(Duration duration);
/// An age as tables show it: in one unit, rounded down.
std::string format_age(Duration age);

/// RFC 3339.
Result<Time> parse_time(std::string_view text);
std::string format_time(Time time);

/// `first` doubled once for each of `doublings`, and never above `longest`.
Duration back_off(Duration first, std::int64_t doublings, Duration longest);

}  // namespace drover
