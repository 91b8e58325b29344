#include "decide/steps.hpp"
#include "decide/victims.hpp"

namespace drover {
namespace {

// Each costs a pass over the nodes.
constexpr std::size_t most_victims_tried = 32;

}  // namespace

void renew_pending(WorkloadPlanning& planning) {
  for (const Replica* replica : planning.group.pending) {
    if (!planning.is_outdated(*replica) || std::ssize(planning.plan.starts) == largest_step) continue;
    planning.plan.removals.push_back(replica);
    planning.plan.starts.push_back({.seat = replica->spec.seat, .share = replica->spec.share});
  }
}

void roll(WorkloadPlanning& planning) {
  const Group& group = planning.group;
  if (count_current(planning.state, planning.workload, group.by_revision) == group.active() || !is_calm(planning))
    return;
  std::vector<const Replica*> outdated = in_victim_order(planning.state, planning.workload);
  // A lost one has its turn when its node is back.
  std::erase_if(outdated, [&](const Replica* replica) {
    return !planning.is_outdated(*replica) || replica->is_lost() ||
           std::ranges::count(group.successors, replica->meta.name,
                              [](const Replica* next) { return next->spec.replaces; }) > 0;
  });
  outdated.resize(std::min(outdated.size(), most_victims_tried));
  std::optional<Obstacle> first_obstacle;
  for (const Replica* old : outdated) {
    std::optional<Obstacle> obstacle = begin_handover(planning, *old, Handover::update);
    if (!obstacle) return;
    if (!first_obstacle) first_obstacle = std::move(obstacle);
  }
  if (first_obstacle) planning.plan.obstacles.push_back(std::move(*first_obstacle));
}

}  // namespace drover
