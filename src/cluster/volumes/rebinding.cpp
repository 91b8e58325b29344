#include "cluster/volumes/rebinding.hpp"

#include "cluster/admission.hpp"
#include "cluster/events.hpp"
#include "cluster/volumes/stale_copies.hpp"
#include "state/indexes/transfers.hpp"
#include "state/volume_location.hpp"

namespace drover {

Result<> check_not_in_transfer(const State& state, const Volume& volume) {
  const VolumeTransfer* transfer = state.index<TransferIndex>().of(volume.meta.ns, volume.meta.name);
  if (transfer == nullptr) return {};
  return fail(Code::conflict, "{} is being {}; wait for that, or cancel it with: drover delete {} -n {}",
              volume.title(), transfer->verb(), transfer->title(), volume.meta.ns);
}

Result<> rebind_volume(Transaction& transaction, const Volume& volume, const std::string& node, Contents contents) {
  const State& state = transaction.state();
  const auto* target = state.get<Node>("", node);
  if (target == nullptr) return not_found(Node::info(), "", node);
  if (volume.meta.is_being_deleted()) return fail(Code::conflict, "{} is being destroyed", volume.title());
  TRY(check_not_in_transfer(state, volume));
  if (const Replica* user = state.user_of(volume); user != nullptr && node != volume.status.node) {
    return fail(Code::conflict, "{} is in use by {} on {}; {}", volume.title(), user->title(), user->spec.node,
                user->is_lost() ? "if that node is dead, first run: drover node fence " + user->spec.node
                                : "scale its workload to 0 first");
  }
  const std::string engine_name = volume.on_engine().engine_name;
  const bool is_there = target->status.volumes.contains(engine_name);
  if (!is_there && contents == Contents::must_be_there && volume.status.host_paths.empty())
    return fail(Code::conflict, "{} has no Docker volume {}; import the data there, or add --empty to start without it",
                node, quote(engine_name));
  const bool is_stale = is_there && has_stale_copy(state, engine_name, node);
  if (is_stale && contents == Contents::may_be_empty)
    return fail(Code::conflict,
                "{0} has a stale copy of {1}; remove it with drover volume discard {2} --node {0} -n {3}, or go back "
                "to it with "
                "drover volume rebind {2} --node {0} -n {3}",
                node, volume.title(), volume.meta.name, volume.meta.ns);
  record_event(transaction, volume, is_stale ? Severity::warning : Severity::normal, "Rebound",
               fmt::format("its data is now {} on {}", is_stale ? "the older copy" : "that", node));
  bind_to_copy(transaction, volume, node, is_there);
  return {};
}

const Volume& bind_to_copy(Transaction& transaction, const Volume& volume, const std::string& node, bool is_there) {
  const State& state = transaction.state();
  const std::string engine_name = volume.on_engine().engine_name;
  const auto* former = state.get<Node>("", volume.status.node);
  const bool leaves_a_copy = former == nullptr || !former->is_ready() || former->status.volumes.contains(engine_name);
  const std::string former_node = leaves_a_copy ? volume.status.node : "";
  const auto* record = state.get<StaleCopies>("", StaleCopies::name_for(engine_name));
  const Volume& rebound = transaction.edit(volume, [&](Volume& next) {
    next.status.node = node;
    next.status.seen = is_there;
    next.status.is_provisional = false;
    if (!next.spec.node.empty()) next.spec.node = node;
    if (next.status.standby.or_default().node == node) next.status.standby.reset();
    // The Volume of an identity slot's data may have been made anew by hand, and must tie that identity slot as the
    // first one did.
    if (record != nullptr && next.status.identity_slot.empty() &&
        record->identity_slot.starts_with(qualified(next.meta.ns, ""))) {
      next.status.identity_slot = split(record->identity_slot, '/').back();
      next.status.workload = next.status.identity_slot.substr(0, next.status.identity_slot.rfind('-'));
    }
  });
  forget_stale_copy(transaction, engine_name, node);
  supersede_copies(transaction, rebound, former_node);
  return rebound;
}

}  // namespace drover
