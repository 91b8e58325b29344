#pragma once

#include <string>
#include <vector>

#include "state/fair_usage.hpp"

namespace drover {

/// What one user used in one namespace during a period, undecayed.
struct AccountUsage {
  std::string ns;
  std::string user;
  Usage used;
  /// The account's part of all that was used, each taken as its `dominant_share` and scaled to its namespace's.
  double share = 0;
  /// The part that the weights would give it, among the namespaces and the users that used anything.
  double fair_share = 0;
};

/// The accounts that used anything between the two times, in order of namespace and user. `to` is now or earlier.
std::vector<AccountUsage> usage_between(const State& state, Time from, Time to);

}  // namespace drover
