#pragma once

#include <bitset>
#include <optional>

#include "base/time.hpp"

namespace drover {

/// A schedule in cron's five fields, or `@daily` and the like, or `@every 30s`, in some time zone.
class Cron {
 public:
  /// `zone` is a name such as Europe/Paris.
  static Result<Cron> parse(std::string_view text, std::string zone = "UTC");

  /// The first scheduled time after `time`. A time that a change of the clocks skips comes at that change. A time that
  /// such a change repeats comes once, unless the schedule is for every hour.
  Time next_after(Time time) const;
  /// The last scheduled time after `since` and up to `now`.
  std::optional<Time> latest_in(Time since, Time now) const;

 private:
  using Values = std::bitset<60>;

  bool has_day(int month, int day, int weekday) const;

  std::string zone_;
  Duration every_{};
  Values minutes_;
  Values hours_;
  Values days_;
  Values months_;
  Values weekdays_;
  /// When both day of month and weekday are given, a match of either is enough.
  bool takes_either_day_ = false;
};

Result<> check_time_zone(const std::string& name);

}  // namespace drover
