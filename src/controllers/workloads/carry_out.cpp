#include "controllers/workloads/carry_out.hpp"

#include <algorithm>

#include "cluster/deletion.hpp"
#include "cluster/events.hpp"
#include "cluster/stopping.hpp"
#include "cluster/volumes/provisional_volumes.hpp"
#include "cluster/volumes/stale_copies.hpp"
#include "controllers/workloads/jobs.hpp"
#include "controllers/workloads/rollouts.hpp"
#include "controllers/workloads/runs.hpp"
#include "lifecycle/state.hpp"
#include "scheduler/gpu_choice.hpp"
#include "state/indexes/volumes.hpp"
#include "state/tenancy.hpp"
#include "state/traffic.hpp"
#include "state/volume_location.hpp"

namespace drover {
namespace {

/// Stops the victims among `awaits`, and gives the reservation that waits for them all.
Boxed<Reservation> reserve_room(Transaction& transaction, const NodeFilter::Gone& awaits, const std::string& claimant,
                                Summary& summary) {
  const State& state = transaction.state();
  Boxed<Reservation> reservation;
  for (const Replica* awaited : awaits) {
    const auto latest = [&] { return state.get<Replica>(awaited->meta.ns, awaited->meta.name); };
    if (latest() != nullptr && !latest()->is_stopping() && holds_room(*latest())) {
      summary.seizures.push_back(
          {awaited->meta.ns, awaited->owner() == nullptr ? "" : awaited->owner()->name, awaited->meta.name,
           awaited->docker_name(state.revision_of(*awaited).revision->spec.replica_template.containers.front().name),
           awaited->spec.node});
      seize(transaction, *latest(), awaited->meta.ns == summary.ns ? claimant : qualified(summary.ns, claimant));
    }
    if (latest() == nullptr || !latest()->is_stopping()) continue;
    reservation.ensure().awaits.push_back(qualified(awaited->meta.ns, awaited->meta.name));
    reservation->until = std::max(reservation->until, latest()->spec.stop->latest_exit() + reservation_patience);
  }
  return reservation;
}

/// The event that gives a replica room on `node`: a Pending one is placed there, and a Stopped one starts again.
ReplicaEvent room_for(const State& state, const Replica& replica, const std::string& node,
                      const Boxed<Reservation>& reservation) {
  if (replica.is_placed()) return lifecycle::Resume{reservation};
  NodeFilter::Gone leaving;
  for (const std::string& key : reservation.or_default().awaits) {
    const auto [ns, name] = cut(key, '/').value_or(std::pair("", ""));
    leaving.push_back(state.get<Replica>(ns, name));
  }
  return lifecycle::Place{allocate(state, replica, node, leaving), reservation};
}

/// An allocation with only the node, and the address and networks that the replica would have there.
Allocation address_on(const State& state, const Replica& replica, const std::string& node) {
  if (!state.node(node)->node->is_routed()) return {.node = node, .networks = replica.spec.networks};
  Replica placed = replica;
  placed.spec.node = node;
  give_address(state, placed);
  return {.node = node, .address = placed.spec.address, .networks = std::move(placed.spec.networks)};
}

void move_stops_along(Transaction& transaction, const Plan& plan) {
  for (const Replica* replica : plan.abandoned_stops) transition(transaction, *replica, lifecycle::WriteOff{});
  for (const auto& [replica, step] : plan.advances)
    transition(transaction, *replica, lifecycle::AdvanceStop{step, transaction.now()});
  for (const Replica* replica : plan.finished_stops) transition(transaction, *replica, lifecycle::FinishStop{});
  for (const Replica* replica : plan.removals) erase_replica(transaction, *replica);
}

void set_clocks(Transaction& transaction, const Plan& plan, const Workload& workload) {
  for (const auto& [replica, ends] : plan.slice_ends)
    transaction.edit(*replica, [&](Replica& next) { next.spec.slice_ends = ends; });
  for (const Plan::SliceClocks& kept : plan.slice_clocks) {
    const auto set = [&](auto& owner) { owner.status.clocks = kept.clocks; };
    const Batch* batch = transaction.state().batch_of(workload, kept.share);
    if (batch == nullptr) {
      transaction.edit(workload, set);
    } else {
      transaction.edit(*batch, set);
    }
    if (kept.expired > 0) lower_count(transaction, workload, kept.share, kept.expired);
  }
}

void switch_traffic(Transaction& transaction, const Plan& plan) {
  for (const Replica* spare : plan.switches) {
    transaction.edit(*transaction.state().get<Replica>(spare->meta.ns, spare->spec.replaces), [&](Replica& next) {
      next.spec.standby = true;
      next.spec.replaces = spare->meta.name;
    });
    transaction.edit(*spare, [](Replica& next) {
      next.spec.standby = false;
      next.spec.replaces.clear();
    });
  }
}

void write_progress(Transaction& transaction, const Plan& plan, const Workload& workload) {
  const State& state = transaction.state();
  if (plan.victims)
    transaction.edit(workload, [&](Workload& next) {
      next.status.set_choice(*plan.victims);
      if (plan.victims->count == 0) next.status.victims.reset();
    });
  if (plan.job) set_job_status(transaction, *state.job_of(workload), *plan.job);
  if (plan.rollout) set_rollout(transaction, workload, *plan.rollout);
  if (plan.rolls_back) roll_back(transaction, workload);
}

std::string free_name(Transaction& transaction, const Workload& workload) {
  const State& state = transaction.state();
  while (true) {
    std::string name = fmt::format("{}-{}", workload.meta.name, transaction.random().name_suffix());
    if (state.get<Replica>(workload.meta.ns, name) == nullptr &&
        state.index<VolumeIndex>().of_identity(workload.meta.ns, name).empty())
      return name;
  }
}

void start_replicas(Transaction& transaction, const Plan& plan, const Workload& workload, Summary& summary) {
  const State& state = transaction.state();
  Replica pattern;
  pattern.meta.ns = workload.meta.ns;
  pattern.meta.owners.edit() = {workload.as_owner()};
  pattern.meta.by_project = workload.meta.by_project;
  if (const Job* job = state.job_of(workload)) pattern.spec.user = job->spec.user;
  ContainerNumbers numbers(state, workload);
  for (const Plan::Start& start : plan.starts) {
    if (const std::string& revision =
            start.revision.empty() ? state.revision_for(workload, start.share) : start.revision;
        revision != pattern.spec.revision) {
      pattern.spec.revision = revision;
      pattern.meta.labels = Shared(state.revision_of(pattern).revision->spec.replica_template.labels);
    }
    Replica replica = pattern;
    replica.meta.name = workload.spec.is_ordinal() ? start.identity_slot : free_name(transaction, workload);
    replica.spec.identity_slot = start.identity_slot.empty() ? replica.meta.name : start.identity_slot;
    replica.spec.share = start.share;
    replica.spec.replaces = start.replaces;
    replica.spec.number = numbers.take_for(replica);
    replica.spec.cause = start.cause;
    replica.spec.standby = start.standby;
    if (start.index) replica.spec.run.emplace({*start.index});
    if (start.cause != ReplacementCause::update)
      summary.moves.push_back({start.replaces,
                               transaction.state().get<Replica>(workload.meta.ns, start.replaces)->spec.node,
                               start.node, start.cause});
    if (!start.node.empty()) {
      const Boxed<Reservation> reservation = reserve_room(transaction, start.awaits, workload.meta.name, summary);
      must_transition(replica, room_for(state, replica, start.node, reservation));
      ++summary.starts[start.node];
    }
    const Replica& made = transaction.create(std::move(replica));
    if (made.is_placed()) bind_data(transaction, made, summary);
  }
}

}  // namespace

void bind_data(Transaction& transaction, const Replica& replica, Summary& summary) {
  const State& state = transaction.state();
  const Needs& needs = state.revision_of(replica).needs;
  const auto& shared_on_node = state.revision_of(replica).revision->spec.replica_template.shared_on_node;
  const auto tell = [&](const std::string& name, bool exists) {
    summary.volumes.emplace(name, (exists ? "existing on " : "new, empty, on ") + replica.spec.node);
  };
  for (const Volume* own : state.index<VolumeIndex>().of_identity(replica.meta.ns, replica.spec.identity_slot)) {
    if (own->status.host_paths.empty()) tell(own->meta.name, locate_volume(state, own->meta.ns, own->meta.name).exists);
  }
  for (const std::string& name : needs.engine_volumes)
    tell(name, state.node(replica.spec.node)->node->status.volumes.contains(name));
  for (const std::string& name : needs.volumes) {
    const bool exists = locate_volume(state, replica.meta.ns, name).exists;
    const std::string* stands_for = lookup(shared_on_node, name);
    if (stands_for == nullptr) tell(name, exists);
    const auto* volume = state.get<Volume>(replica.meta.ns, name);
    if (volume == nullptr) {
      Volume fresh;
      fresh.meta = {name, replica.meta.ns};
      if (stands_for != nullptr) fresh.status.host_paths = {*stands_for};
      volume = &transaction.create(std::move(fresh));
    }
    if (volume->status.node.empty())
      transaction.edit(*volume, [&](Volume& bound) {
        bound.status.node = replica.spec.node;
        bound.status.seen = exists;
        bound.status.is_provisional = !exists && bound.spec.node.empty();
      });
  }
  for (const Volume* volume : volumes_of(state, replica)) supersede_copies(transaction, *volume);
  // An identity slot is for a successor to take, and a container from `docker run` has none.
  if (needs.host_data.empty() || replica.spec.manual) return;
  Volume marker =
      identity_volume(replica, identity_volume_name(replica.spec.identity_slot, join(needs.host_data, "\n")));
  marker.status.host_paths = needs.host_data;
  // A Docker volume that the node has already is data, whether or not the replica ever starts.
  marker.status.is_provisional = std::ranges::none_of(needs.engine_volumes, [&](const std::string& name) {
    return state.node(replica.spec.node)->node->status.volumes.contains(name);
  });
  if (state.get<Volume>(marker.meta.ns, marker.meta.name) == nullptr) transaction.create(std::move(marker));
}

Allocation allocate(const State& state, const Replica& replica, const std::string& node,
                    const NodeFilter::Gone& awaits) {
  Allocation allocation = address_on(state, replica, node);
  allocation.memory_cap = memory_cap_in(state, replica.meta.ns);
  const Needs& needs = state.revision_of(replica).needs;
  if (needs.resources[gpu_resource] == 0) return allocation;
  allocation.gpus = choose_gpus(*state.node(node), needs, awaits);
  ensure(std::ssize(allocation.gpus) >= gpu_count_of(needs.resources[gpu_resource]));
  return allocation;
}

void record_actions(Transaction& transaction, const Workload& workload, const Summary& summary) {
  for (const auto& [reason, message] : summary.actions())
    record_event(transaction, workload, Severity::normal, reason, message);
  std::map<std::pair<std::string, std::string>, Strings> lost;
  for (const Summary::Seized& one : summary.seizures)
    lost[{one.ns, one.workload}].push_back(one.name + " on " + one.node);
  for (const auto& [key, names] : lost) {
    const auto* victim = transaction.state().get<Workload>(key.first, key.second);
    if (victim == nullptr) continue;
    const std::string claimant = key.first == summary.ns ? summary.name : qualified(summary.ns, summary.name);
    if (victim->spec.is_elastic &&
        transaction.state().replicas_of(*victim).active() >= victim->spec.at_least.value_or(0)) {
      record_event(transaction, *victim, Severity::normal, "GaveBack",
                   fmt::format("{} has the room of {}", claimant, join_some(names, 5)));
    } else {
      record_event(transaction, *victim, Severity::warning, "Seized",
                   fmt::format("{} has seized {}", claimant, join_some(names, 5)));
    }
  }
}

void carry_out(Transaction& transaction, const Plan& plan, const Workload* workload, Summary& summary) {
  for (const Replica* replica : plan.releases) {
    release_replica(transaction, *replica);
    summary.releases.push_back(replica->meta.name);
  }
  for (const Replica* replica : plan.takeovers)
    transaction.edit(*replica, [](Replica& next) {
      next.spec.replaces.clear();
      next.spec.cause = {};
    });
  move_stops_along(transaction, plan);
  for (const Replica* replica : plan.completions) transition(transaction, *replica, lifecycle::Complete{});
  switch_traffic(transaction, plan);
  for (const auto& [replica, run] : plan.outcomes)
    transaction.edit(*replica, [&](Replica& next) { next.spec.run.emplace(run); });
  for (const Replica* replica : plan.freed_reservations) transition(transaction, *replica, lifecycle::RoomFreed{});
  for (const Replica* replica : plan.cancelled_reservations) cancel_reservation(transaction, *replica);
  for (const auto& [replica, reason, replace, remains] : plan.stops) {
    begin_stop(transaction, *replica, reason, {replace, remains});
    summary.stops.push_back({replica->meta.name, replica->spec.node, reason.text()});
  }
  for (const auto& [replica, node, awaits] : plan.placements) {
    const Boxed<Reservation> reservation =
        reserve_room(transaction, awaits, workload == nullptr ? replica->meta.name : workload->meta.name, summary);
    const ReplicaEvent event = room_for(transaction.state(), *replica, node, reservation);
    bind_data(transaction, transition(transaction, *replica, event), summary);
    ++summary.starts[node];
  }
  if (workload == nullptr) return;
  set_clocks(transaction, plan, *workload);
  for (const Replica* replica : plan.adoptions) {
    transaction.edit(*replica, [&](Replica& next) { next.meta.owners.edit() = {workload->as_owner()}; });
    for (const Volume* volume : ObjectSet<Volume>(
             transaction.state().index<VolumeIndex>().of_identity(replica->meta.ns, replica->spec.identity_slot))) {
      transaction.edit(*volume, [&](Volume& next) { next.status.workload = workload->meta.name; });
    }
    summary.adoptions.push_back(replica->meta.name);
  }
  if (!plan.starts.empty()) start_replicas(transaction, plan, *workload, summary);
  write_progress(transaction, plan, *workload);
  begin_runs(transaction, plan, *workload);
}

}  // namespace drover
