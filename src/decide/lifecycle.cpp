#include "decide/steps.hpp"

namespace drover {

void advance_stops(Planning& planning) {
  Plan& plan = planning.plan;
  for (const Replica* replica : planning.group.stopping) {
    if (plan.actions() >= largest_step) return;
    if (!replica->spec.stop) continue;
    const Stop& stop = *replica->spec.stop;
    if (replica->status.phase == Phase::stopped) {
      plan.removals.push_back(replica);
      if (stop.replace) plan.starts.push_back({.seat = replica->spec.seat});
    } else if (stop.step == StopStep::waiting && stop.until <= planning.now) {
      plan.terminations.push_back(replica);
    } else if (stop.step == StopStep::waiting) {
      plan.look_again_by(stop.until);
    }
  }
  if (planning.group.stopping.empty()) return;
  plan.obstacles.push_back(
      {"Stopping", fmt::format("Waiting for {} to exit.", counted(std::ssize(planning.group.stopping), "replica")),
       false});
}

void place_pending(Planning& planning) {
  const State& state = planning.state;
  Plan& plan = planning.plan;
  Placer placer = planning.placer();
  // By the refusal's words, so that like refusals are told once.
  NameMap<std::pair<Obstacle, std::int64_t>> refused;
  const auto place = [&](std::span<const Replica* const> alike, std::string_view seat) {
    const std::int64_t count = std::min(std::ssize(alike), largest_step);
    Placer::Outcome outcome = placer.place(state.revision_of(*alike.front()), count, seat);
    for (std::size_t i = 0; i < outcome.nodes.size(); ++i)
      plan.placements.push_back({alike[i], std::move(outcome.nodes[i])});
    if (!outcome.refusal) return;
    auto& [obstacle, waiting] = refused[outcome.refusal->message];
    obstacle = *outcome.refusal;
    waiting += std::ssize(alike) - std::ssize(outcome.nodes);
  };

  // Those that data ties to a node go first, since the others can go anywhere.
  NameMap<std::vector<const Replica*>> by_revision;
  for (const Replica* const& replica : planning.group.pending) {
    if (state.volumes_of_seat(replica->meta.ns, replica->spec.seat).empty()) {
      by_revision[replica->spec.revision].push_back(replica);
    } else {
      place({&replica, 1}, replica->spec.seat);
    }
  }
  for (const auto& [revision, alike] : by_revision) place(alike, {});

  for (auto& [words, entry] : refused) {
    auto& [obstacle, waiting] = entry;
    obstacle.message =
        fmt::format("{} {}: {}.", obstacle.reason == "NoRoom" ? "No room for" : "Cannot place", waiting, words);
    plan.obstacles.push_back(std::move(obstacle));
  }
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
