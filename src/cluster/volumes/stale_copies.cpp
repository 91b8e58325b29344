#include "cluster/volumes/stale_copies.hpp"

#include "cluster/events.hpp"
#include "state/indexes/volumes.hpp"
#include "state/volume_location.hpp"

namespace drover {
namespace {

void add_stale_copy(Transaction& transaction, const Volume& volume, const std::string& node) {
  const State& state = transaction.state();
  const std::string engine_name = volume.on_engine().engine_name;
  const auto is_bound_there = [&](const Volume* namesake) { return namesake->status.node == node; };
  if (has_stale_copy(state, engine_name, node) ||
      std::ranges::any_of(state.index<VolumeIndex>().called(engine_name), is_bound_there))
    return;
  const auto* record = state.get<StaleCopies>("", StaleCopies::name_for(engine_name));
  if (record == nullptr) {
    StaleCopies fresh;
    fresh.meta.name = StaleCopies::name_for(engine_name);
    fresh.engine_name = engine_name;
    if (!volume.status.identity_slot.empty())
      fresh.identity_slot = qualified(volume.meta.ns, volume.status.identity_slot);
    record = &transaction.create(std::move(fresh));
  }
  transaction.edit(*record, [&](StaleCopies& next) { next.nodes.push_back(node); });
  record_event(transaction, volume, Severity::normal, "StaleCopy",
               fmt::format("the copy on {} is stale, and no replica will be given it", node));
}

}  // namespace

void supersede_copies(Transaction& transaction, const Volume& volume, const std::string& former_node) {
  if (volume.status.node.empty() || !volume.is_on_one_disk()) return;
  if (!former_node.empty()) add_stale_copy(transaction, volume, former_node);
  const std::string own_name = default_engine_name(volume.meta.ns, volume.meta.name);
  if (volume.on_engine().engine_name != own_name) return;
  for (const Node* node : transaction.state().nodes_with_volume(own_name))
    add_stale_copy(transaction, volume, node->meta.name);
}

void forget_stale_copy(Transaction& transaction, std::string_view engine_name, std::string_view node) {
  if (!has_stale_copy(transaction.state(), engine_name, node)) return;
  const StaleCopies& record = *transaction.state().get<StaleCopies>("", StaleCopies::name_for(engine_name));
  if (record.nodes.size() == 1) return transaction.erase(record);
  transaction.edit(record, [&](StaleCopies& next) { std::erase(next.nodes, node); });
}

void review_copies_on(Transaction& transaction, const Node& node) {
  const State& state = transaction.state();
  if (!node.is_ready()) return;
  for (const ObjectPtr& object : state.list(StaleCopies::info())) {
    const StaleCopies& record = *object->as<StaleCopies>();
    if (std::ranges::count(record.nodes, node.meta.name) > 0 && !node.status.volumes.contains(record.engine_name))
      forget_stale_copy(transaction, record.engine_name, node.meta.name);
  }
  for (const auto& [engine_name, user] : node.status.volumes) {
    for (const Volume* volume : state.index<VolumeIndex>().called(engine_name)) {
      // While nothing uses it, the copy may be an import that is about to be bound.
      if (volume->status.node != node.meta.name && volume->status.seen && !live_users_of(state, *volume).empty())
        supersede_copies(transaction, *volume);
    }
  }
}

}  // namespace drover
