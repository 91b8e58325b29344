#include "cluster/events.hpp"
#include "cluster/kinds/registry.hpp"

namespace drover {
namespace {

class EventStrategy final : public StrategyFor<Event> {
 public:
  /// Events count for no namespace's bytes, so labels must not make them large.
  KindTraits traits() const override {
    return {.owners = Owners::none, .largest_size = 8U << 10U, .shows_name_and_age = false};
  }

  /// An Event is kept for a time after its `lastTimestamp`, so that must be there, and not in the future.
  void complete(const Transaction& transaction, Event& next, const Event* current,
                ValidationErrors& faults) const override {
    next.is_reported = current == nullptr || current->is_reported;
    const bool is_repeat = current != nullptr && !same(next.report.series, current->report.series);
    if (next.is_reported && (next.last == Time() || next.last > transaction.now() || is_repeat))
      next.last = transaction.now();
    if (next.subject.ns.empty() ? next.meta.ns != default_namespace : next.subject.ns != next.meta.ns)
      faults.add("involvedObject.namespace", "it must be that of the Event");
  }

  Result<> validate_update(const State& /*state*/, const Update<Event>& update,
                           ValidationErrors& /*faults*/) const override {
    if (update.current.is_reported || !update.changes_spec) return {};
    return invalid_field("Event", "message",
                         "Drover has written this Event; you can change only labels and annotations");
  }

  Result<> after_create(Transaction& transaction, const Event& event) const override {
    trim_reported_events(transaction, event);
    return {};
  }

  FieldError validate_dependent(const Object& /*dependent*/) const override { return std::string(no_such_owner); }

  Cells cells(const Event& event, const RowContext& context) const override {
    return {{"Last seen", format_age(context.now - event.last)},
            {"Type", std::string(name_of(event.severity))},
            {"Reason", event.reason},
            {"Object", qualified(lowercase(event.subject.kind), event.subject.name)},
            {"Message", event.count > 1 ? fmt::format("{} ({} times)", event.message, event.count) : event.message},
            {"Name", event.meta.name, true}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<Event> /*unused*/) { return instance_of<EventStrategy>(); }

}  // namespace drover
