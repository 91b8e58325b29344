

#include "scheduler/rebalance.hpp"

#include "plan/node_failures.hpp"
#include "plan/shares.hpp"
#include "plan/victims.hpp"
#include "scheduler/placer.hpp"

namespace drover {
namespace {

/// For one workload. Each move costs a pass over the nodes, and one turn of the writer pays for all.
std::int64_t most_moves_among(std::int64_t nodes) { return std::clamp<std::int64_t>(100'000 / nodes, 20, 1000); }

}  // namespace

Rebalancer::Rebalancer(const State& state) : state_(state) {
  for (const ObjectPtr& workload : state.list(Workload::info())) {
    for (const Replica* successor : state.replicas_of(*workload->as<Workload>()).successors) {
      if (const auto* old = state.get<Replica>(successor->meta.ns, successor->spec.replaces))
        ++departing_[old->spec.node];
    }
  }
}

Plan Rebalancer::plan(const Workload& workload, Time now, const Strings& chosen) {
  const WorkloadSpec& spec = workload.spec;
  if (spec.per == Per::node || spec.per == Per::one_node || spec.placement.pack || spec.is_ordinal() ||
      spec.mode != Mode::managed || workload.meta.is_being_deleted())
    return {};
  if (workload.status.observed_generation != workload.meta.generation || workload.status.holds("Ready") == nullptr ||
      !state_.replicas_of(workload).standby.empty())
    return {.blocked_reasons = {{BlockedCause::busy, "Not moved: it is not Ready."}}};
  const Shares shares(state_, workload);
  Plan plan{.failures = recent_failures(workload, now)};
  Placer placer(state_, state_.replicas_of(workload), &workload, plan.failures);
  const auto discount = [&](const NodeView& node, Rank& rank) {
    rank.second_load -= tally(departing_, node.name) + std::ssize(node.stopping);
  };
  NameMap<std::int64_t> started;
  NameMap<std::int64_t> moved;
  /// By share: a replica whose node ranks no worse than this has nowhere better to go.
  NameMap<Rank> good_enough;
  NameMap<Strings> kept;
  std::vector<const Replica*> in_order = in_victim_order(state_, workload);
  std::ranges::stable_partition(
      in_order, [&](const Replica* replica) { return std::ranges::count(chosen, replica->meta.name) > 0; });
  for (const Replica* replica : in_order) {
    const std::string share(shares.name_of(*replica));
    const NodeView& from = *state_.node(replica->spec.node);
    const PlacementRequest request{.revision = state_.revision(workload.meta.ns, state_.revision_for(workload, share)),
                                   .share = share};
    const NodeView* to = nullptr;
    Rank here = placer.rank_in_place(request, *replica);
    discount(from, here);
    if (const Rank* settled = lookup(good_enough, share); settled == nullptr || here > *settled)
      to = placer.best_node(request, discount);
    Rank there = to == nullptr ? here : placer.ranking().of(*to);
    if (to != nullptr) discount(*to, there);
    // A move within a domain leaves that as it was.
    if (to != nullptr && !spec.placement.spread.empty() &&
        placer.ranking().domain_of(*to) == placer.ranking().domain_of(from))
      --there.in_domain;
    if (there >= here) {
      Rank& settled = good_enough.try_emplace(share, here).first->second;
      settled = std::max(settled, here);
    } else if (is_tied(state_, *replica)) {
      kept["its data is on that node"].push_back(replica->meta.name);
    } else if (started[spec.has_many_shares() ? share : ""] >= shares.room_in(shares.of(*replica))) {
      kept["atMost allows no extra replica"].push_back(replica->meta.name);
    } else if (std::ssize(plan.starts) == most_moves_among(std::ssize(state_.nodes_by_load()))) {
      plan.blocked_reasons.push_back({BlockedCause::busy, "More could move; run it again once these have."});
      break;
    } else {
      placer.reserve(request.revision, *to);
      placer.note_departure(*replica);
      ++started[spec.has_many_shares() ? share : ""];
      ++moved[from.name];
      plan.starts.push_back({to->name, "", share, replica->meta.name, ReplacementCause::rebalance});
    }
  }
  for (const auto& [node, count] : moved) departing_[node] += count;
  for (const auto& [why, names] : kept)
    plan.blocked_reasons.push_back({BlockedCause::kept, fmt::format("Not moving {}: {}.", join_some(names), why)});
  return plan;
}

}  // namespace drover
