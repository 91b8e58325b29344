#include "server/journal.hpp"

#include "base/log.hpp"

namespace drover {

Journal::Journal(Cluster& cluster) : cluster_(cluster), tasks_(cluster.loop()) {
  cluster.observe(*this);
  tasks_.spawn(run());
}

void Journal::changed(const Change& change) {
  if (!change.after || change.after->as<Event>() == nullptr) return;
  // An Event that was only labelled has not happened again.
  if (change.before && change.before->as<Event>()->count == change.after->as<Event>()->count) return;
  unwritten_.push_back(change.after);
  has_events_.notify();
}

Task<> Journal::run() {
  while (true) {
    while (unwritten_.empty()) co_await has_events_.wait();
    const std::vector<ObjectPtr> events = std::exchange(unwritten_, {});
    if (!co_await cluster_.durable()) continue;
    for (const ObjectPtr& object : events) {
      const Event& event = *object->as<Event>();
      ++counts_[{event.severity, event.reason}];
      log::write(event.severity == Severity::warning ? log::Level::warning : log::Level::debug, event.message,
                 {{"reason", event.reason},
                  {"kind", event.subject.kind},
                  {"namespace", event.subject.ns},
                  {"name", event.subject.name}});
    }
  }
}

}  // namespace drover
