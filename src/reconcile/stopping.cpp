#include "reconcile/steps.hpp"
#include "state/volume_location.hpp"

namespace drover {
namespace {

bool is_given_up(const Planning& planning, const Replica& replica) {
  return replica.is_lost() &&
         (planning.owner == nullptr ||
          cause_to_leave(*planning.state.node(replica.spec.node)->node, *planning.owner) == ReplacementCause::loss);
}

/// Whether some node has data of its identity slot, which is then where it must go, or if that is stale, must not.
bool has_identity_on_disk(const Planning& planning, const Replica& replica) {
  return !planning.state.volumes_of_identity(replica.meta.ns, replica.spec.identity_slot).empty() ||
         (planning.owner != nullptr && planning.owner->spec.is_ordinal() &&
          !stale_copies_of_identity(planning.state, replica.meta.ns, replica.spec.identity_slot).empty());
}

/// False only if that holds for none of those that wait. It costs no pass.
bool may_have_identities_on_disk(const Planning& planning) {
  const Workload* owner = planning.owner;
  return owner == nullptr || owner->spec.is_ordinal() || planning.state.has_any(Volume::info(), owner->meta.ns);
}

void advance_stop(Planning& planning, const Replica& replica) {
  Plan& plan = planning.plan;
  const Stop& stop = *replica.spec.stop;
  const auto finish = [&] { (stop.remains == Remains::kept ? plan.rests : plan.removals).push_back(&replica); };
  if (stop.step != StopStep::reporting && replica.status.phase == Phase::stopped) {
    stop.policy.hook.empty() ? finish() : plan.advances.push_back({&replica, StopStep::reporting});
    if (!stop.replace || planning.owner == nullptr) return;
    // Its name is not free until its hook has been told.
    if (planning.owner->spec.is_ordinal() && !stop.policy.hook.empty()) return;
    const bool is_update = stop.reason.cause == StopCause::update;
    plan.starts.push_back({.identity_slot = replica.spec.identity_slot,
                           .share = replica.spec.share,
                           .revision = is_update ? "" : revision_after(planning.state, *planning.owner, replica)});
  } else if (stop.replace && is_given_up(planning, replica)) {
    plan.write_offs.push_back(&replica);
  } else if (stop.step == StopStep::reporting && stop.policy.hook.empty()) {
    finish();
  } else if (stop.step == StopStep::leaving_traffic || stop.step == StopStep::waiting) {
    const StopStep next = stop.step == StopStep::waiting ? StopStep::terminating : stop.step_after_traffic();
    // The wait is time to finish in, which a Job's replica that has succeeded has no more use for.
    const bool has_finished =
        stop.step == StopStep::waiting && replica.spec.run.or_default().outcome == RunOutcome::succeeded;
    if (stop.until > planning.now && !has_finished) return plan.look_again_by(stop.until);
    plan.advances.push_back({&replica, next});
  }
}

void report_stops(Planning& planning) {
  Strings silent;
  std::string silent_node;
  bool holds_up = planning.owner != nullptr && planning.owner->meta.is_being_deleted();
  for (const Replica* replica : planning.group.lost) {
    if (!replica->is_stopping()) continue;
    silent.push_back(fmt::format("{} on {}", replica->meta.name, replica->spec.node));
    if (silent_node.empty() || replica->spec.stop->replace) silent_node = replica->spec.node;
    holds_up = holds_up || replica->spec.stop->replace;
  }
  if (const std::int64_t exiting = std::ssize(planning.group.stopping) - std::ssize(silent); exiting > 0)
    planning.plan.blocked_reasons.push_back(
        {"Stopping", fmt::format("Waiting for {} to exit.", counted(exiting, "replica")), false});
  if (silent.empty()) return;
  planning.plan.blocked_reasons.push_back(
      {holds_up ? "NodeLost" : "Stopping",
       fmt::format("Lost, and to be stopped when the node is back: {}.", join_some(silent)), holds_up,
       holds_up ? Remedy::for_lost(silent_node) : std::vector<Remedy>()});
}

}  // namespace

void advance_stops(Planning& planning) {
  for (const ReplicaSet* some : {&planning.group.stopping, &planning.group.idle}) {
    for (const Replica* replica : *some) {
      if (planning.plan.actions() >= largest_step) return;
      if (replica->is_stopping()) advance_stop(planning, *replica);
    }
  }
  report_stops(planning);
}

void settle_claims(Planning& planning) {
  Plan& plan = planning.plan;
  Strings awaited;
  for (const Replica* claimant : planning.group.claimants) {
    const std::size_t before = awaited.size();
    for (const std::string& key : claimant->spec.reservation->awaits) {
      const auto [ns, name] = cut(key, '/').value_or(std::pair("", ""));
      const auto* other = planning.state.get<Replica>(ns, name);
      if (other != nullptr && other->is_stopping() && !other->is_idle()) awaited.push_back(other->meta.name);
    }
    if (awaited.size() == before) {
      plan.arrivals.push_back(claimant);
    } else if (claimant->spec.reservation->until <= planning.now || claimant->is_lost()) {
      plan.retreats.push_back(claimant);
      record_failure(plan.failures, {claimant->spec.node, 1, planning.now, awaited.back() + " did not exit in time"});
    } else {
      plan.look_again_by(claimant->spec.reservation->until);
    }
  }
  if (!awaited.empty())
    plan.blocked_reasons.push_back({"Seizing",
                                    fmt::format("Room is reserved, and is free once {} {} exited.", join_some(awaited),
                                                awaited.size() == 1 ? "has" : "have"),
                                    false});
}

void place_pending(Planning& planning) {
  const State& state = planning.state;
  Plan& plan = planning.plan;
  Placer placer = planning.placer();
  const bool goes_together = planning.owner != nullptr && planning.owner->spec.all_or_nothing;
  // By the refusal's words, so that like refusals are told once.
  NameMap<std::pair<BlockedReason, std::int64_t>> refused;
  const auto place = [&](std::span<const Replica* const> alike, std::string_view identity_slot) {
    const Replica& first = *alike.front();
    const std::int64_t count = goes_together ? std::ssize(alike) : std::min(std::ssize(alike), largest_step);
    const bool is_renewed =
        planning.renews_waiting && first.spec.revision != state.revision_for(*planning.owner, first.spec.share);
    Placer::Outcome outcome = placer.place({.revision = state.revision_of(first),
                                            .count = count,
                                            .identity_slot = identity_slot,
                                            .share = planning.where(first.spec.share),
                                            .seizes_at = is_renewed ? std::nullopt : planning.seizes_at()});
    for (std::size_t i = 0; i < outcome.nodes.size(); ++i)
      plan.placements.push_back({alike[i], std::move(outcome.nodes[i]), std::move(outcome.awaited[i])});
    if (!outcome.refusal) return;
    auto& [blocked_reason, waiting] = refused[outcome.refusal->message];
    blocked_reason = *outcome.refusal;
    waiting += std::ssize(alike) - std::ssize(outcome.nodes);
  };

  // Those that data ties to a node go first, since the others can go anywhere.
  std::map<std::tuple<std::int64_t, std::string_view, std::string_view>, std::vector<const Replica*>> by_kind;
  const bool is_mixed =
      planning.group.in_batches > 0 || (planning.owner != nullptr && planning.owner->spec.is_manual());
  const bool may_have_data = may_have_identities_on_disk(planning);
  for (const Replica* const& replica : planning.group.pending) {
    if (planning.holds_back(replica->spec.revision, replica->spec.share)) continue;
    if (!goes_together && std::ssize(plan.placements) == largest_step) return;
    if (!may_have_data || !has_identity_on_disk(planning, *replica)) {
      by_kind[{is_mixed ? state.priority_of(*replica) : 0, replica->spec.revision, replica->spec.share}].push_back(
          replica);
    } else {
      place({&replica, 1}, replica->spec.identity_slot);
    }
  }
  for (const auto& [kind, alike] : by_kind) place(alike, {});
  const std::int64_t held_back = goes_together && !refused.empty() ? std::ssize(std::exchange(plan.placements, {})) : 0;

  for (auto& [words, entry] : refused) {
    auto& [blocked_reason, waiting] = entry;
    blocked_reason.message =
        fmt::format("{} {}: {}.", blocked_reason.reason == "NoRoom" ? "No room for" : "Cannot place", waiting, words);
    plan.blocked_reasons.push_back(std::move(blocked_reason));
  }
  if (held_back > 0)
    plan.blocked_reasons.back().message +=
        fmt::format(" With allOrNothing, the {} that would fit wait too.", held_back);
}

void report_trouble(Planning& planning) {
  const ReplicaSet& troubled = planning.group.troubled;
  if (troubled.empty()) return;
  // What ails an old replica may be just what the update is for.
  const auto stays = [&](const Replica* replica) {
    const Workload* owner = planning.owner;
    return owner == nullptr || owner->spec.mode != Mode::managed || owner->spec.rollout.paused ||
           replica->is_stopping() || replica->status.reason == ReplicaReason::node_not_ready ||
           replica->spec.revision == planning.state.revision_for(*owner, replica->spec.share);
  };
  const auto lasting = std::ranges::find_if(troubled, stays);
  const Replica& first = **(lasting == troubled.end() ? troubled.begin() : lasting);
  const std::string others = troubled.size() > 1 ? fmt::format(" (and {} more)", troubled.size() - 1) : "";
  planning.plan.blocked_reasons.push_back(
      {std::string(name_of(first.status.reason)),
       fmt::format("{} on {}{}: {}", first.meta.name, first.spec.node, others, first.status.message),
       lasting != troubled.end()});
}

}  // namespace drover
