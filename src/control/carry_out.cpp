#include "control/carry_out.hpp"

#include "cluster/deletion.hpp"
#include "state/whereabouts.hpp"

namespace drover {
namespace {

/// Records where the replica's data will be, in the same change that sends it there.
void bind_data(Transaction& transaction, const Replica& replica, Summary& summary) {
  const State& state = transaction.state();
  const Needs& needs = state.revision_of(replica).needs;
  const auto tell = [&](const std::string& name, bool exists) {
    summary.volumes.emplace(name, (exists ? "existing on " : "new, empty, on ") + replica.spec.node);
  };
  for (const Volume* own : state.volumes_of_seat(replica.meta.ns, replica.spec.seat)) {
    if (own->status.host_paths.empty()) tell(own->meta.name, locate_volume(state, own->meta.ns, own->meta.name).exists);
  }
  for (const std::string& name : needs.engine_volumes)
    tell(name, state.node(replica.spec.node)->node->status.volumes.contains(name));
  for (const std::string& name : needs.volumes) {
    const bool exists = locate_volume(state, replica.meta.ns, name).exists;
    tell(name, exists);
    const auto* volume = state.get<Volume>(replica.meta.ns, name);
    if (volume == nullptr) {
      Volume fresh;
      fresh.meta = {name, replica.meta.ns};
      volume = &transaction.create(std::move(fresh));
    }
    if (volume->status.node.empty())
      transaction.edit(*volume, [&](Volume& bound) {
        bound.status.node = replica.spec.node;
        bound.status.seen = exists;
      });
  }
  if (needs.host_data.empty()) return;
  Volume marker = seat_volume(replica, seat_volume_name(replica.spec.seat, join(needs.host_data, "\n")));
  marker.status.host_paths = needs.host_data;
  if (state.get<Volume>(marker.meta.ns, marker.meta.name) == nullptr) transaction.create(std::move(marker));
}

void assign(const State& state, Replica& replica, const std::string& node, Summary& summary) {
  if (const std::int64_t gpus = state.revision_of(replica).needs.resources[gpu_resource]; gpus > 0) {
    const Strings free = state.node(node)->free_gpus();
    ensure(std::ssize(free) >= gpus);
    replica.spec.gpus.assign(free.begin(), free.begin() + gpus);
  }
  replica.spec.node = node;
  replica.status.phase = Phase::starting;
  ++summary.starts[node];
}

std::string free_name(Transaction& transaction, const Workload& workload) {
  const State& state = transaction.state();
  while (true) {
    std::string name = fmt::format("{}-{}", workload.meta.name, transaction.random().name_suffix());
    if (state.get<Replica>(workload.meta.ns, name) == nullptr && state.volumes_of_seat(workload.meta.ns, name).empty())
      return name;
  }
}

void start_replicas(Transaction& transaction, const Plan& plan, const Workload& workload, Summary& summary) {
  Replica pattern;
  pattern.meta.ns = workload.meta.ns;
  pattern.meta.labels.edit() =
      transaction.state().revision(workload.meta.ns, workload.status.revision).revision->spec.replica_template.labels;
  pattern.meta.owners.edit() = {workload.as_owner()};
  pattern.spec.revision = workload.status.revision;
  for (const Plan::Start& start : plan.starts) {
    Replica replica = pattern;
    replica.meta.name = free_name(transaction, workload);
    replica.spec.seat = start.seat.empty() ? replica.meta.name : start.seat;
    replica.spec.share = start.share;
    replica.spec.replaces = start.replaces;
    replica.spec.cause = start.cause;
    if (start.cause != Handover::update)
      summary.moves.push_back({start.replaces,
                               transaction.state().get<Replica>(workload.meta.ns, start.replaces)->spec.node,
                               start.node, start.cause});
    if (!start.node.empty()) assign(transaction.state(), replica, start.node, summary);
    const Replica& made = transaction.create(std::move(replica));
    if (made.is_placed()) bind_data(transaction, made, summary);
  }
}

}  // namespace

Volume seat_volume(const Replica& replica, std::string name) {
  Volume volume;
  volume.meta = {std::move(name), replica.meta.ns};
  volume.status = {replica.spec.node, replica.owner() == nullptr ? "" : replica.owner()->name, replica.spec.seat};
  return volume;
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
  for (const Replica* replica : plan.write_offs) {
    transaction.edit(*replica, [](Replica& next) { next.spec.stop->replace = false; });
  }
  for (const Replica* replica : plan.terminations) {
    transaction.edit(*replica, [](Replica& next) { next.spec.stop->step = StopStep::terminating; });
  }
  for (const Replica* replica : plan.removals) finish_deletion(transaction, *replica);
  for (const auto& [replica, reason, replace] : plan.stops) {
    begin_stop(transaction, *replica, reason, replace ? Successor::due : Successor::none);
    summary.stops.push_back({replica->meta.name, replica->spec.node, reason});
  }
  for (const Plan::Placement& placement : plan.placements) {
    bind_data(transaction,
              transaction.edit(*placement.replica,
                               [&](Replica& next) { assign(transaction.state(), next, placement.node, summary); }),
              summary);
  }
  if (workload == nullptr) return;
  for (const Replica* replica : plan.adoptions) {
    transaction.edit(*replica, [&](Replica& next) { next.meta.owners.edit() = {workload->as_owner()}; });
    for (const Volume* volume :
         ObjectSet<Volume>(transaction.state().volumes_of_seat(replica->meta.ns, replica->spec.seat))) {
      transaction.edit(*volume, [&](Volume& next) { next.status.workload = workload->meta.name; });
    }
    summary.adoptions.push_back(replica->meta.name);
  }
  if (!plan.starts.empty()) start_replicas(transaction, plan, *workload, summary);
}

}  // namespace drover
