#pragma once

#include <set>
#include <string_view>
#include <utility>

#include "cluster/transaction.hpp"

namespace drover {

/// The bounds on usage records. Past them, the account that has been idle longest and the oldest spans are dropped.
inline constexpr std::size_t most_usage_accounts = 10'000;
inline constexpr std::int64_t most_usage_spans = 200'000;

/// Each is a namespace and a user.
using UsageAccounts = std::set<std::pair<std::string_view, std::string_view>>;

/// Reads the meter of each of these accounts whose holding has changed, and sets it to the new holding. A transaction
/// calls this as it commits, for the accounts of the replicas that it has touched, so no way in which a replica starts
/// or ends goes uncounted, and the count is stored together with its cause.
void meter_usage(Transaction& transaction, const UsageAccounts& accounts);

}  // namespace drover
