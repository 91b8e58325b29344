// The Notifier of a DeliveryScenario: it tells only of what is stored, and of all that, unless it says that it gave up.

#include "sim/delivery_scenario.hpp"
#include "support/workbench.hpp"

namespace drover::sim {
namespace {

std::string gist_of(std::string_view kind, std::string_view name, std::string_view reason, std::string_view message) {
  return fmt::format("{} {}: {}: {}", kind, name, reason, message);
}

}  // namespace

std::string gist_of(const Event& event) {
  return gist_of(event.subject.kind, event.subject.name, event.reason, event.message);
}

void DeliveryScenario::hear(const std::string& message) {
  const json::value notice = must(parse_json(message));
  ++seen_["notices"];
  for (const Peek event : Peek(notice)["events"].items()) {
    const std::string gist =
        gist_of(event["kind"].text(), event["name"].text(), event["reason"].text(), event["message"].text());
    note("    told: " + gist);
    const auto is_stored = [&](const std::string& name) {
      return world_.store.ever_stored.contains("/events/default/" + name);
    };
    require(std::ranges::any_of(event_names_[gist], is_stored), "only what is stored is told", gist);
    told_through_[gist] = std::max(told_through_[gist], event["time"].text());
    if (event["count"].integer() > 1) ++seen_["repeats told together"];
  }
}

void DeliveryScenario::expect_all_to_be_told() {
  const Time before = world_.loop.now();
  const auto is_untold = [&](const Event* event) {
    return event->severity == Severity::warning && event->last < before && event->subject.kind != "Notifier" &&
           told_through_[gist_of(*event)] < format_time(event->last);
  };
  const auto has_told_all = [&](const Notifier& notifier) {
    return notifier.status.dropped > 0 || std::ranges::none_of(world_.state()->view<Event>(), is_untold);
  };
  for (const Event* event : world_.state()->view<Event>()) {
    if (is_untold(event)) note("    not told yet: " + gist_of(*event));
  }
  await<Notifier>("every warning is told", "ops", has_told_all);
}

}  // namespace drover::sim
