#include "cluster/metering.hpp"

#include <algorithm>
#include <vector>

#include "state/fair_usage.hpp"
#include "state/indexes/usage.hpp"

namespace drover {
namespace {

/// How many spans of the oldest history go at once when there are too many. It is more than one reading adds.
constexpr std::ptrdiff_t spans_dropped_at_once = 8;

Time start_of_hour(Time time) { return std::chrono::floor<std::chrono::hours>(time); }

void extend_span(UsageSpan& span, const Holding& held, Time from, Time to) {
  if (held.empty() || to <= from) return;
  if (span.used.empty()) span.from = from;
  span.to = std::max(span.to, to);
  span.used.add(held, (to - from).count());
}

/// Brings the meter up to `now`, and returns the spans of the hours that have ended.
std::vector<UsageSpan> read_meter(UsageMeter& meter, Time now) {
  meter.decayed = decayed_usage(meter, now).stored();
  Time from = std::exchange(meter.read_at, now);
  std::vector<UsageSpan> ended;
  if (const Time hour = start_of_hour(now); hour > from) {
    const Time next_hour = start_of_hour(from) + 1h;
    extend_span(meter.this_hour, meter.held, from, next_hour);
    // The holding was the same throughout the hours between, so one span tells of them exactly.
    ended = {std::exchange(meter.this_hour, {}), {}};
    extend_span(ended.back(), meter.held, next_hour, hour);
    std::erase_if(ended, [](const UsageSpan& span) { return span.used.empty(); });
    from = hour;
  }
  extend_span(meter.this_hour, meter.held, from, now);
  return ended;
}

/// Drops the spans that have expired, and joins the older ones of each day.
std::vector<UsageSpan> compacted_spans(const std::vector<UsageSpan>& spans, Time now) {
  std::vector<UsageSpan> kept;
  for (const UsageSpan& span : spans) {
    if (span.to < now - usage_retention) continue;
    const bool joins = !kept.empty() && span.to < now - hourly_usage_retention && kept.back().to <= span.from &&
                       span.to <= std::chrono::floor<std::chrono::days>(kept.back().from) + 24h;
    if (joins) {
      kept.back().to = span.to;
      kept.back().used.add(span.used);
    } else {
      kept.push_back(span);
    }
  }
  return kept;
}

void store_spans(Transaction& transaction, const std::string& name, std::vector<UsageSpan> spans) {
  const auto* stored = transaction.state().get<UsageHistory>("", name);
  if (spans.empty()) {
    if (stored != nullptr) transaction.erase(*stored);
  } else if (stored != nullptr) {
    transaction.edit(*stored, [&](UsageHistory& next) { next.spans = std::move(spans); });
  } else {
    UsageHistory history;
    history.meta.name = name;
    history.spans = std::move(spans);
    transaction.create(std::move(history));
  }
}

void add_to_history(Transaction& transaction, const std::string& name, std::vector<UsageSpan> spans) {
  const State& state = transaction.state();
  if (const auto* stored = state.get<UsageHistory>("", name))
    spans.insert(spans.begin(), stored->spans.begin(), stored->spans.end());
  store_spans(transaction, name, compacted_spans(spans, transaction.now()));

  const auto& histories = state.index<UsageHistoryIndex>();
  while (histories.spans() > most_usage_spans) {
    const UsageHistory& oldest = *histories.oldest();
    const std::ptrdiff_t dropped = std::min(spans_dropped_at_once, std::ssize(oldest.spans));
    store_spans(transaction, oldest.meta.name, {oldest.spans.begin() + dropped, oldest.spans.end()});
  }
}

void open_account(Transaction& transaction, std::string_view ns, std::string_view user, const Holding& held) {
  const State& state = transaction.state();
  const UsageMeter* idle = state.index<UsageMeterIndex>().longest_idle();
  if (idle != nullptr &&
      (state.count(UsageMeter::info()) >= most_usage_accounts || idle->read_at < transaction.now() - usage_retention)) {
    store_spans(transaction, idle->meta.name, {});
    transaction.erase(*idle);
  }
  UsageMeter meter;
  meter.meta.name = UsageMeter::name_for(ns, user);
  meter.ns = ns;
  meter.user = user;
  meter.held = held;
  meter.read_at = transaction.now();
  transaction.create(std::move(meter));
}

void meter_account(Transaction& transaction, std::string_view ns, std::string_view user) {
  const State& state = transaction.state();
  const Holding held = holding_of(state, ns, user);
  const UsageMeter* meter = state.index<UsageMeterIndex>().find(ns, user);
  if (meter == nullptr) {
    if (!held.empty()) open_account(transaction, ns, user, held);
    return;
  }
  if (meter->held == held) return;
  std::vector<UsageSpan> ended;
  transaction.edit(*meter, [&](UsageMeter& next) {
    ended = read_meter(next, transaction.now());
    next.held = held;
  });
  if (!ended.empty()) add_to_history(transaction, meter->meta.name, std::move(ended));
}

}  // namespace

void meter_usage(Transaction& transaction, const UsageAccounts& accounts) {
  const State& state = transaction.state();
  // A store or a backup from before there were meters has replicas that run already.
  if (state.count(UsageMeter::info()) == 0) {
    for (const auto& [ns, users] : state.holdings()) {
      for (const auto& [user, held] : users) open_account(transaction, ns, user, held);
    }
  }
  for (const auto& [ns, user] : accounts) meter_account(transaction, ns, user);
}

}  // namespace drover
