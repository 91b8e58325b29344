#include "decide/steps.hpp"

namespace drover {
namespace {

bool is_given_up(const Planning& planning, const Replica& replica) {
  return replica.is_lost() &&
         (planning.owner == nullptr ||
          cause_to_leave(*planning.state.node(replica.spec.node)->node, *planning.owner) == Handover::loss);
}

void report_stops(Planning& planning) {
  Strings silent;
  std::int64_t exiting = 0;
  bool holds_up = planning.owner != nullptr && planning.owner->meta.is_being_deleted();
  for (const Replica* replica : planning.group.stopping) {
    replica->is_lost() ? silent.push_back(fmt::format("{} on {}", replica->meta.name, replica->spec.node))
                       : void(++exiting);
    holds_up = holds_up || (replica->is_lost() && replica->spec.stop->replace);
  }
  if (exiting > 0)
    planning.plan.obstacles.push_back(
        {"Stopping", fmt::format("Waiting for {} to exit.", counted(exiting, "replica")), false});
  if (silent.empty()) return;
  planning.plan.obstacles.push_back(
      {holds_up ? "NodeLost" : "Stopping",
       fmt::format("Lost, and to be stopped when the node is back: {}.", join_some(silent)), holds_up,
       holds_up ? "if the node is dead, fence it with drover node fence" : ""});
}

}  // namespace

void advance_stops(Planning& planning) {
  Plan& plan = planning.plan;
  for (const Replica* replica : planning.group.stopping) {
    if (plan.actions() >= largest_step) return;

    const Stop& stop = *replica->spec.stop;
    if (replica->status.phase == Phase::stopped) {
      plan.removals.push_back(replica);
      if (stop.replace) plan.starts.push_back({.seat = replica->spec.seat, .share = replica->spec.share});
    } else if (stop.replace && is_given_up(planning, *replica)) {
      plan.write_offs.push_back(replica);
    } else if (stop.step == StopStep::waiting && stop.until <= planning.now) {
      plan.terminations.push_back(replica);
    } else if (stop.step == StopStep::waiting) {
      plan.look_again_by(stop.until);
    }
  }
  report_stops(planning);
}

void place_pending(Planning& planning) {
  const State& state = planning.state;
  Plan& plan = planning.plan;
  Placer placer = planning.placer();
  const bool goes_together = planning.owner != nullptr && planning.owner->spec.all_or_nothing;
  // By the refusal's words, so that like refusals are told once.
  NameMap<std::pair<Obstacle, std::int64_t>> refused;
  const auto place = [&](std::span<const Replica* const> alike, std::string_view seat) {
    const Replica& first = *alike.front();
    const std::int64_t count = goes_together ? std::ssize(alike) : std::min(std::ssize(alike), largest_step);
    Placer::Outcome outcome = placer.place({state.revision_of(first), count, seat, planning.where(first.spec.share)});
    for (std::size_t i = 0; i < outcome.nodes.size(); ++i)
      plan.placements.push_back({alike[i], std::move(outcome.nodes[i])});
    if (!outcome.refusal) return;
    auto& [obstacle, waiting] = refused[outcome.refusal->message];
    obstacle = *outcome.refusal;
    waiting += std::ssize(alike) - std::ssize(outcome.nodes);
  };

  // Those that data ties to a node go first, since the others can go anywhere.
  std::map<std::pair<std::string_view, std::string_view>, std::vector<const Replica*>> by_kind;
  for (const Replica* const& replica : planning.group.pending) {
    if (state.volumes_of_seat(replica->meta.ns, replica->spec.seat).empty()) {
      by_kind[{replica->spec.revision, replica->spec.share}].push_back(replica);
    } else {
      place({&replica, 1}, replica->spec.seat);
    }
  }
  for (const auto& [kind, alike] : by_kind) place(alike, {});
  const std::int64_t held_back = goes_together && !refused.empty() ? std::ssize(std::exchange(plan.placements, {})) : 0;

  for (auto& [words, entry] : refused) {
    auto& [obstacle, waiting] = entry;
    obstacle.message =
        fmt::format("{} {}: {}.", obstacle.reason == "NoRoom" ? "No room for" : "Cannot place", waiting, words);
    plan.obstacles.push_back(std::move(obstacle));
  }
  if (held_back > 0)
    plan.obstacles.back().message += fmt::format(" With allOrNothing, the {} that would fit wait too.", held_back);
}

void report_trouble(Planning& planning) {
  const ReplicaSet& troubled = planning.group.troubled;
  if (troubled.empty()) return;
  const Replica& first = **troubled.begin();
  const std::string others = troubled.size() > 1 ? fmt::format(" (and {} more)", troubled.size() - 1) : "";
  planning.plan.obstacles.push_back({first.status.reason, fmt::format("{} on {}{}: {}", first.meta.name,
                                                                      first.spec.node, others, first.status.message)});
}

}  // namespace drover
