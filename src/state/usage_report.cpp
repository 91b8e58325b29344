#include "state/usage_report.hpp"

#include <algorithm>
#include <span>

#include "state/indexes/usage.hpp"

namespace drover {
namespace {

double seconds_in_both(Time from, Time to, Time other_from, Time other_to) {
  return std::max(std::chrono::duration<double>(std::min(to, other_to) - std::max(from, other_from)).count(), 0.0);
}

Usage part_of_span(const UsageSpan& span, Time from, Time to) {
  const double inside = seconds_in_both(span.from, span.to, from, to);
  if (inside == 0) return {};
  return Usage::of_stored(span.used) * (inside / std::chrono::duration<double>(span.to - span.from).count());
}

Usage used_by_account(const State& state, const UsageMeter& meter, Time from, Time to) {
  Usage used = Usage::per_second(meter.held) * seconds_in_both(meter.read_at, to, from, to);
  used += part_of_span(meter.this_hour, from, to);
  if (const auto* history = state.get<UsageHistory>("", meter.meta.name)) {
    for (const UsageSpan& span : history->spans) used += part_of_span(span, from, to);
  }
  return used;
}

/// Gives the accounts of one namespace their parts of its dominant share and of its weight. Users weigh the same.
void divide_among_users(const State& state, std::span<AccountUsage> accounts) {
  Usage together;
  double sum_of_shares = 0;
  for (AccountUsage& account : accounts) {
    together += account.used;
    account.share = dominant_share(account.used, state);
    sum_of_shares += account.share;
  }
  const double scale = sum_of_shares > 0 ? dominant_share(together, state) / sum_of_shares : 0;
  for (AccountUsage& account : accounts) {
    account.share *= scale;
    account.fair_share = static_cast<double>(state.limits_of(account.ns).weight) / static_cast<double>(accounts.size());
  }
}

}  // namespace

std::vector<AccountUsage> usage_between(const State& state, Time from, Time to) {
  std::vector<AccountUsage> accounts;
  for (const auto& [ns, users] : state.index<UsageMeterIndex>().by_namespace()) {
    const std::size_t first = accounts.size();
    for (const auto& [user, meter] : users) {
      if (const Usage used = used_by_account(state, *meter, from, to); used.replicas > 0)
        accounts.push_back({ns, user, used});
    }
    divide_among_users(state, std::span(accounts).subspan(first));
  }

  double all_shares = 0;
  double all_weights = 0;
  for (const AccountUsage& account : accounts) {
    all_shares += account.share;
    all_weights += account.fair_share;
  }
  for (AccountUsage& account : accounts) {
    account.share = all_shares > 0 ? account.share / all_shares : 0;
    account.fair_share /= all_weights;
  }
  return accounts;
}

}  // namespace drover
