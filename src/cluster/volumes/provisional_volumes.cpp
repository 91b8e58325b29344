#include "cluster/volumes/provisional_volumes.hpp"

#include "cluster/events.hpp"
#include "state/volume_location.hpp"

namespace drover {
namespace {

std::vector<const Volume*> provisional_volumes_of(const State& state, const Replica& replica) {
  std::vector<const Volume*> volumes = volumes_of(state, replica);
  std::erase_if(volumes, [&](const Volume* volume) {
    return !volume->status.is_provisional || volume->status.node != replica.spec.node;
  });
  return volumes;
}

void confirm_binding(Transaction& transaction, const Volume& volume) {
  transaction.edit(volume, [](Volume& next) { next.status.is_provisional = false; });
}

}  // namespace

void confirm_volumes(Transaction& transaction, const Replica& replica) {
  for (const Volume* volume : provisional_volumes_of(transaction.state(), replica))
    confirm_binding(transaction, *volume);
}

void confirm_host_paths(Transaction& transaction, const Replica& replica) {
  for (const Volume* volume : provisional_volumes_of(transaction.state(), replica)) {
    if (!volume->status.host_paths.empty()) confirm_binding(transaction, *volume);
  }
}

void release_volumes(Transaction& transaction, const Replica& replica, const Strings& made) {
  const State& state = transaction.state();
  const auto is_another = [&](const Replica* user) { return user->meta.uid != replica.meta.uid; };
  for (const Volume* volume : provisional_volumes_of(state, replica)) {
    if (std::ranges::count(made, volume->on_engine().engine_name) > 0) {
      confirm_binding(transaction, *volume);
      continue;
    }
    if (volume->meta.is_being_deleted() || std::ranges::any_of(live_users_of(state, *volume), is_another)) continue;
    if (!volume->status.identity_slot.empty()) {
      transaction.erase(*volume);
      continue;
    }
    record_event(transaction, *volume, Severity::normal, "Freed",
                 fmt::format("it was never made on {}, so it may be made on any node", replica.spec.node));
    transaction.edit(*volume, [](Volume& freed) {
      freed.status.node.clear();
      freed.status.is_provisional = false;
    });
  }
}

void give_up_volumes(Transaction& transaction, const Replica& replica) {
  if (!replica.is_placed() || has_left_its_node(replica)) return;
  if (replica.is_assigned()) return confirm_volumes(transaction, replica);
  release_volumes(transaction, replica, {});
}

Volume identity_volume(const Replica& replica, std::string name) {
  Volume volume;
  volume.meta = {std::move(name), replica.meta.ns};
  volume.status = {replica.spec.node, replica.owner() == nullptr ? "" : replica.owner()->name,
                   replica.spec.identity_slot};
  return volume;
}

}  // namespace drover
