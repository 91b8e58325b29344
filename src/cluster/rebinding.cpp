#include "cluster/rebinding.hpp"

#include "cluster/admission.hpp"
#include "cluster/events.hpp"

namespace drover {

Result<> rebind_volume(Transaction& transaction, const Volume& volume, const std::string& node, Contents contents) {
  const State& state = transaction.state();
  const auto* target = state.get<Node>("", node);
  if (target == nullptr) return not_found(Node::info(), "", node);
  if (volume.meta.is_being_deleted()) return fail(Code::conflict, "{} is being destroyed", volume.title());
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
  transaction.edit(volume, [&](Volume& next) {
    next.status.node = node;
    next.status.seen = is_there;
    if (!next.spec.node.empty()) next.spec.node = node;
  });
  record_event(transaction, volume, Severity::normal, "Rebound", fmt::format("its data is now that on {}", node));
  return {};
}

}  // namespace drover
