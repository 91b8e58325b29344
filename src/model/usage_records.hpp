#pragma once

#include <string>
#include <vector>

#include "model/holding.hpp"
#include "model/object.hpp"

// The stored usage of one account, which is one user in one namespace. The user is empty for services, and for Jobs
// that no person made. The records are in no namespace, so they outlast it, and the API does not serve them.

namespace drover {

/// After this long, past usage counts half toward fair share.
inline constexpr Duration usage_half_life = 7 * 24h;
inline constexpr Duration usage_retention = 400 * 24h;
/// Usage is kept by the hour for this long, and then by the day.
inline constexpr Duration hourly_usage_retention = 48h;

/// What was used between two times. A report that begins between them takes the usage as evenly spread.
struct UsageSpan {
  Time from;
  Time to;
  /// What was held, times the milliseconds that it was held for.
  Holding used;

  static void describe(Fields<UsageSpan>& fields);
};

/// The small record that is written whenever the account's holding changes. Usage after `read_at` follows from `held`,
/// so a replica that goes on running needs no write.
struct UsageMeter : Resource<UsageMeter> {
  std::string ns;
  std::string user;
  Holding held;
  Time read_at;
  /// All usage up to `read_at`, in the units of a UsageSpan, halved for each `usage_half_life` of its age.
  Holding decayed;
  /// The usage in the hour of `read_at`, up to then.
  UsageSpan this_hour;

  /// An account's UsageHistory has the same name.
  static std::string name_for(std::string_view ns, std::string_view user);
  static const Kind& info();
  static void describe(Fields<UsageMeter>& fields);
};

/// The usage before the meter's hour. It is written at most once an hour.
struct UsageHistory : Resource<UsageHistory> {
  /// Oldest first, and never none.
  std::vector<UsageSpan> spans;

  static const Kind& info();
  static void describe(Fields<UsageHistory>& fields);
};

}  // namespace drover
