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
  const auto* earlier = transaction.state().get<Event>(event.meta.ns, event.meta.name);
  if (earlier != nullptr && earlier->is_reported) {
    transaction.erase(*earlier);
  } else if (earlier != nullptr) {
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
  const auto& index = transaction.state().index<EventIndex>();
  std::optional<Time> next;
  for (const EventIndex::Events* events : {&index.own(), &index.reported()}) {
    while (!events->empty() && (*events->begin())->last + event_lifetime <= transaction.now())
      transaction.erase(**events->begin());
    if (!events->empty()) next = std::min((*events->begin())->last + event_lifetime, next.value_or(Time::max()));
  }
  while (index.own().size() > most_events) transaction.erase(**index.own().begin());
  return next;
}

void trim_reported_events(Transaction& transaction, const Event& added) {
  constexpr std::size_t most_in_a_namespace = 1'000;
  const auto& index = transaction.state().index<EventIndex>();
  const EventIndex::Events* crowded = &index.reported_in().at(added.meta.ns);
  if (crowded->size() <= most_in_a_namespace) {
    if (index.reported().size() <= most_events) return;
    crowded = &std::ranges::max_element(index.reported_in(), {}, [](const auto& entry) {
                 return entry.second.size();
               })->second;
  }
  if (const auto oldest = std::ranges::find_if(*crowded, [&](const Event* event) { return event != &added; });
      oldest != crowded->end())
    transaction.erase(**oldest);
}

}  // namespace drover
