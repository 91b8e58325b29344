#include "state/traffic.hpp"

#include "base/encoding.hpp"
#include "model/selector.hpp"

namespace drover {

std::vector<const Replica*> endpoints_of(const State& state, const Service& service) {
  std::vector<const Replica*> found;
  for (const ObjectPtr& object : state.list(Replica::info(), service.meta.ns)) {
    const auto* replica = object->as<Replica>();
    if (replica->spec.address && replica->is_ready() && has_labels(*replica->meta.labels, service.spec.selector))
      found.push_back(replica);
  }
  return found;
}

ObjectSet<Service> services_of(const State& state, const Workload& workload) {
  Replica like;
  like.meta.ns = workload.meta.ns;
  like.meta.labels = Shared(workload.spec.replica_template.labels);
  like.meta.labels.edit().emplace("app", workload.meta.name);
  return state.services_selecting(like);
}

bool is_in_traffic(const State& state, const Replica& replica) {
  // One on standby may have been in traffic a moment ago.
  return replica.spec.address && replica.status.ready && !replica.is_stopping() &&
         !state.services_selecting(replica).empty();
}

void give_address(const State& state, Replica& replica) {
  const NodeView& view = *state.node(replica.spec.node);
  const Subnet& subnet = view.node->status.network.subnet;
  replica.spec.address = {};
  if (!view.node->is_routed() || !subnet) return;
  Plugs plugs = replica.spec.networks ? *replica.spec.networks : state.revision_of(replica).needs.plugs;
  std::erase_if(plugs, [&](const auto& plug) {
    const Network* network = state.network_called(plug.first);
    return plug.first != default_network && (network == nullptr || !network->spec.spans_nodes());
  });
  if (plugs.empty()) return;
  if (plugs != replica.plugs()) replica.spec.networks.emplace(std::move(plugs));
  std::set<Ipv4> taken;
  for (const Replica* other : view.members()) taken.insert(other->spec.address);
  // Scattered, so that the address of one that has just gone is seldom the next one's.
  const std::int64_t start = read_big_endian(hash_of(qualified(replica.meta.ns, replica.meta.name)));
  for (std::int64_t i = 0; i < addresses_in(subnet) && !replica.spec.address; ++i) {
    const Ipv4 address = subnet.at(kept_addresses + (start + i) % addresses_in(subnet));
    if (!taken.contains(address)) replica.spec.address = address;
  }
}

}  // namespace drover
