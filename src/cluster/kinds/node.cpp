#include <algorithm>
#include <functional>

#include "cluster/gpus.hpp"
#include "cluster/kinds/registry.hpp"

namespace drover {
namespace {

bool is_being_fenced(const Update<Node>& update) {
  return update.next.spec.availability == Availability::fenced &&
         update.current.spec.availability != Availability::fenced;
}

std::string_view step_before_removal(const Node& node, const std::vector<const Replica*>& replicas) {
  if (node.status.phase == NodePhase::outdated) return "upgrade and drain it";
  if (!node.is_alive()) return "fence it";
  return std::ranges::all_of(replicas, &Replica::is_idle) ? "they are stopped, so delete them" : "drain it";
}

std::string node_status_text(const Node& node) {
  std::string text(name_of(node.status.phase));
  if (node.spec.availability != Availability::active) text += fmt::format(",{}", name_of(node.spec.availability));
  if (node.is_ready() && node.status.network.traffic == Traffic::partial) text += ",PartialTraffic";
  if (node.is_ready() && node.status.network.traffic == Traffic::blocked) text += ",NoTraffic";
  if (!node.spec.withdrawn_gpus.empty()) text += ",GpuWithdrawn";
  return text;
}

std::string node_message(const NodeStatus& status) {
  if (!status.message.empty()) return status.message;
  if (!status.network.failure.empty()) return status.network.failure;
  return status.network.traffic_message.empty() ? status.gpu_failure : status.network.traffic_message;
}

class NodeStrategy final : public StrategyFor<Node> {
 public:
  KindTraits traits() const override { return {.is_user_made = false, .owners = Owners::set_by_drover}; }

  void complete(const Transaction& /*transaction*/, Node& next, const Node* current,
                ValidationErrors& faults) const override {
    if (current != nullptr) resolve_withdrawn_gpus(*current, next.spec, faults);
  }

  Result<> validate_update(const State& /*state*/, const Update<Node>& update,
                           ValidationErrors& faults) const override {
    if (update.current.is_alive() && is_being_fenced(update))
      faults.add("spec.availability",
                 fmt::format("the node is {}, so it is not dead; drain it, or wait until it is Lost",
                             name_of(update.current.status.phase)));
    return {};
  }

  void before_update(Transaction& transaction, const Update<Node>& update) const override {
    if (is_being_fenced(update)) forget_replicas_on(transaction, update.next.meta.name);
  }

  Result<const Object*> after_update(Transaction& transaction, const Node& before, const Node& after) const override {
    if (before.spec.withdrawn_gpus == after.spec.withdrawn_gpus) return &after;
    const Node& changed =
        transaction.edit(after, [](Node& next) { offer_gpus(next.spec.withdrawn_gpus, next.status); });
    act_on_gpus(transaction, before, changed);
    return &changed;
  }

  Result<> remove(Transaction& transaction, const Node& node, DeleteOptions options) const override {
    std::vector<const Replica*> replicas = transaction.state().node(node.meta.name)->members();
    std::erase_if(replicas, std::mem_fn(&Replica::is_done));
    if (!options.force && !replicas.empty()) {
      return fail(Code::conflict, "{} is {} and has {}; {} first, or force the removal", node.title(),
                  name_of(node.status.phase), counted(std::ssize(replicas), "replica"),
                  step_before_removal(node, replicas));
    }
    if (!options.force && node.is_ready() && !node.status.identity.joined)
      return fail(Code::conflict, "{} is a server's own, and would come back; restart that server with --no-node first",
                  node.title());
    forget_replicas_on(transaction, node.meta.name);
    finish_deletion(transaction, node);
    return {};
  }

  Cells cells(const Node& node, const RowContext& context) const override {
    const NodeView* view = context.state.node(node.meta.name);
    const Resources used = view == nullptr ? Resources() : view->used;
    const Resources all = Resources::of(node.status.allocatable);
    const NodeNetwork& network = node.status.network;
    const std::int64_t gpus = std::ssize(node.status.gpus);
    return {{"Status", node_status_text(node)},
            {"Replicas", std::to_string(used.replicas)},
            {"CPU", fmt::format("{}/{}", Quantity::of_millis(used.cpu_millis).text(),
                                Quantity::of_millis(all.cpu_millis).text())},
            {"Memory", fmt::format("{}Mi/{}Mi", used.memory_bytes >> 20, all.memory_bytes >> 20)},
            {"GPUs", gpus == 0 && used[gpu_resource] == 0
                         ? ""
                         : fmt::format("{}/{}", quantity_of(gpu_resource, used[gpu_resource]).text(), gpus)},
            {"Groups", join(node.spec.groups, ",")},
            {"Address", node.status.address, true},
            {"Network", network.subnet && node.is_routed() ? network.subnet.text() : std::string(name_of(network.mode)),
             true},
            {"Encrypted", network.is_encrypted ? "yes" : "no", true},
            {"Engine", node.status.engine_version, true},
            {"Version", node.status.agent_version, true},
            {"Message", node_message(node.status), true}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<Node> /*unused*/) { return instance_of<NodeStrategy>(); }

}  // namespace drover
