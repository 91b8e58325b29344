#include "state/traffic.hpp"

#include "base/encoding.hpp"
#include "model/selector.hpp"
#include "state/indexes/networks.hpp"
#include "state/indexes/services.hpp"

namespace drover {

ObjectSet<Service> services_of(const State& state, const Workload& workload) {
  Replica like;
  like.meta.ns = workload.meta.ns;
  like.meta.labels = Shared(workload.replica_labels());
  return state.index<ServiceIndex>().selecting(like);
}

bool is_in_traffic(const State& state, const Replica& replica) {
  if (!replica.spec.address || replica.is_stopping()) return false;
  // One on standby may have been in traffic a moment ago.
  if (replica.status.ready) return !state.index<ServiceIndex>().selecting(replica).empty();
  return !replica.is_lost() && has_running_container(replica) && has_fallback_service(state, replica);
}

bool has_fallback_service(const State& state, const Replica& replica) {
  return std::ranges::any_of(state.index<ServiceIndex>().selecting(replica),
                             [](const Service* service) { return service->spec.falls_back_to_unready; });
}

bool has_running_container(const Replica& replica) {
  return std::ranges::any_of(replica.status.containers, &ContainerStatus::running);
}

std::int64_t ContainerNumbers::take_for(const Replica& replica) {
  if (state_.revision_of(replica).needs.networks.empty()) return 0;
  if (const auto* predecessor = state_.get<Replica>(replica.meta.ns, replica.spec.replaces))
    return container_number(*predecessor);
  if (lowest_free_ == 0) {
    lowest_free_ = 1;
    for (const Replica* other : state_.replicas_of(workload_).all) {
      if (!other->is_stopping()) taken_.insert(container_number(*other));
    }
  }
  while (taken_.contains(lowest_free_)) ++lowest_free_;
  return lowest_free_++;
}

NetworkAttachments engine_aliases_of(const State& state, const Replica& replica) {
  NetworkAttachments aliases;
  for (const Service* service : state.index<ServiceIndex>().selecting(replica)) {
    for (const auto& [network, names] : service->spec.networks) {
      if (replica.spec.address && replica.network_attachments().contains(network)) continue;
      for (const std::string& name : names) aliases[network].push_back("tasks." + name);
      if (!service->spec.numbered_name.empty())
        aliases[network].push_back(fmt::format("{}-{}", service->spec.numbered_name, container_number(replica)));
    }
  }
  return aliases;
}

void give_address(const State& state, Replica& replica) {
  const NodeView& view = *state.node(replica.spec.node);
  const Subnet& subnet = view.node->status.network.subnet;
  replica.spec.address = {};
  if (!view.node->is_routed() || !subnet) return;
  NetworkAttachments network_attachments =
      replica.spec.networks ? *replica.spec.networks : state.revision_of(replica).needs.network_attachments;
  std::erase_if(network_attachments, [&](const auto& plug) {
    const Network* network = state.index<NetworkIndex>().called(plug.first);
    return plug.first != default_network && (network == nullptr || !network->spec.spans_nodes());
  });
  if (network_attachments.empty()) return;
  if (network_attachments != replica.network_attachments())
    replica.spec.networks.emplace(std::move(network_attachments));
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
