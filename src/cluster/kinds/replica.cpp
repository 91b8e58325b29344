#include "cluster/access/reach.hpp"
#include "cluster/kinds/registry.hpp"
#include "cluster/network/network_policies.hpp"
#include "cluster/replicas.hpp"
#include "cluster/volumes/provisional_volumes.hpp"
#include "lifecycle/state.hpp"

namespace drover {
namespace {

std::string replica_status_text(const Replica& replica) {
  const std::string_view phase = name_of(replica.status.phase);
  if (is_in<lifecycle::Reserved>(replica)) return fmt::format("{}:Seizing", phase);
  if (replica.status.reason != ReplicaReason::none) return fmt::format("{}:{}", phase, name_of(replica.status.reason));
  return replica.spec.standby ? fmt::format("{}:Standby", phase) : std::string(phase);
}

class ReplicaStrategy final : public StrategyFor<Replica> {
 public:
  KindTraits traits() const override {
    return {.is_user_made = false, .spec_changes = SpecChanges::by_drover, .owners = Owners::set_by_drover};
  }

  void validate_relations(const State& state, const Caller& /*caller*/, const Replica& replica,
                          ValidationErrors& faults) const override {
    check_policies_hold(state, replica, faults);
  }

  Result<> authorize_reach(const State& state, const Caller& caller, const Replica& replica) const override {
    return check_revision_reach(state, caller, state.revision_of(replica), "enter or change " + replica.title());
  }

  Result<> remove(Transaction& transaction, const Replica& replica, DeleteOptions options) const override {
    if (options.force) {
      finish_deletion(transaction, replica);
    } else {
      begin_stop(transaction, replica, StopCause::deleted);
    }
    return {};
  }

  void before_erase(Transaction& transaction, const Replica& replica) const override {
    give_up_volumes(transaction, replica);
  }

  /// A Revision that has no owner goes with its last replica.
  void after_erase(Transaction& transaction, const Replica& replica) const override {
    const RevisionView& view = transaction.state().revision_of(replica);
    if (view.users == 0 && view.revision->meta.owners->empty()) finish_deletion(transaction, *view.revision);
  }

  Cells cells(const Replica& replica, const RowContext& context) const override {
    const ReplicaStatus& status = replica.status;
    return {{"Ready", status.ready ? "yes" : "no"},
            {"Status", replica_status_text(replica)},
            {"Restarts", std::to_string(status.restarts())},
            {"Node", replica.spec.node},
            {"Time-Left", time_left(replica.spec.slice_ends, context.now)},
            {"Workload", replica.owner() == nullptr ? "" : replica.owner()->name, true},
            {"Revision", replica.spec.revision, true},
            {"Address", status.address, true},
            {"GPUs", join(replica.spec.gpus, ","), true},
            {"Message", status.message, true}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<Replica> /*unused*/) { return instance_of<ReplicaStrategy>(); }

void forget_container(Transaction& transaction, const Replica& replica) {
  const Workload* owner = transaction.state().owner_of(replica);
  finish_deletion(transaction, replica);
  if (owner != nullptr && owner->spec.is_manual() && transaction.state().replicas_of(*owner).empty())
    mark_deleted(transaction, *owner);
}

void forget_replicas_on(Transaction& transaction, std::string_view node) {
  for (const Replica* replica : transaction.state().node(node)->members()) {
    if (!replica->is_done()) {
      finish_deletion(transaction, *replica);
      continue;
    }
    // Without this record, its workload would run it again.
    transition(transaction, *replica, lifecycle::NodeRemoved{});
  }
}

void release_replica(Transaction& transaction, const Replica& replica) {
  transaction.edit(replica, [](Replica& orphan) {
    orphan.meta.owners.edit().clear();
    orphan.spec.replaces.clear();
    orphan.spec.standby = false;
  });
}

}  // namespace drover
