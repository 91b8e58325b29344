#include "cluster/events.hpp"

#include "base/encoding.hpp"
#include "state/indexes/events.hpp"

namespace drover {

void record_event(Transaction& transaction, const Object& subject, Severity severity, std::string_view reason,
                  std::string_view message) {
  constexpr std::size_t longest_message = 1024;
  constexpr std::size_t longest_stem = 200;
  Event event;
  event.message = printable(message.substr(0, longest_message));
  event.meta.ns = subject.meta.ns.empty() ? default_namespace : subject.meta.ns;
  event.meta.name = fmt::format("{}.{}", subject.meta.name.substr(0, longest_stem),
                                short_hash(fmt::format("{} {} {}", subject.meta.uid, reason, event.message), 12));
  if (const auto* earlier = transaction.state().get<Event>(event.meta.ns, event.meta.name)) {
    transaction.edit(*earlier, [&](Event& again) {
      ++again.count;
      again.last = transaction.now();
    });
    return;
  }
  event.subject = {subject.kind().api_version(), subject.kind().name, subject.meta.ns, subject.meta.name,
                   subject.meta.uid};
  event.severity = severity;
  event.reason = reason;
  event.first = event.last = transaction.now();
  transaction.create(std::move(event));
  trim_events(transaction);
}

std::optional<Time> trim_events(Transaction& transaction) {
  const State& state = transaction.state();
  while (const Event* oldest = state.index<EventIndex>().oldest()) {
    const Time expiry = oldest->last + event_lifetime;
    if (state.index<EventIndex>().count() <= most_events && expiry > transaction.now()) return expiry;
    transaction.erase(*oldest);
  }
  return std::nullopt;
}

}  // namespace drover
