#include "cluster/network/addressing.hpp"

#include "base/encoding.hpp"
#include "state/traffic.hpp"

namespace drover {

Result<Ipv4> free_service_address(const State& state, const Service& service) {
  const Subnet range = state.network_settings().service_range();
  const std::int64_t start = read_big_endian(hash_of(qualified(service.meta.ns, service.meta.name)));
  for (std::int64_t i = 0; i < range.size() - 2; ++i) {
    if (const Ipv4 address = range.at(1 + (start + i) % (range.size() - 2)); !state.has_given_out(address))
      return address;
  }
  return fail(Code::conflict, "all {} addresses for Services, in {}, are taken", range.size() - 2, range.text());
}

void give_subnet(const State& state, NodeNetwork& network) {
  if (network.mode != NetworkMode::routed || network.subnet) return;
  const ClusterNetworkSpec& settings = state.network_settings();
  Subnet subnet{settings.range.at(settings.service_range().size()), static_cast<std::int32_t>(settings.node_prefix)};
  while (settings.range.contains(subnet.first) && state.has_given_out(subnet.first))
    subnet.first = subnet.at(subnet.size());
  if (settings.range.contains(subnet.first)) {
    network.subnet = subnet;
  } else {
    network.failure =
        fmt::format("the cluster's range {} has no /{} left for it", settings.range.text(), settings.node_prefix);
  }
}

Result<> follow_range(Transaction& transaction, const ClusterNetworkSpec& before) {
  const State& state = transaction.state();
  if (before.range == state.network_settings().range && before.node_prefix == state.network_settings().node_prefix)
    return {};
  std::vector<ObjectPtr> replicas = state.list(Replica::info());
  std::erase_if(replicas, [](const ObjectPtr& replica) { return !replica->as<Replica>()->spec.address; });
  for (const ObjectPtr& replica : replicas) {
    const std::vector<ContainerStatus>& containers = replica->as<Replica>()->status.containers;
    if (!std::ranges::all_of(containers, &std::string::empty, &ContainerStatus::id))
      return invalid_field(
          "ClusterNetwork", "spec.range",
          fmt::format(
              "{} in {} has an address in {}; the range and nodePrefix can change only once every such replica is gone",
              replica->title(), replica->meta.ns, before.range.text()));
  }
  const std::vector<ObjectPtr> nodes = state.list(Node::info());
  const std::vector<ObjectPtr> services = state.list(Service::info());
  for (const ObjectPtr& node : nodes)
    transaction.edit(*node->as<Node>(), [](Node& next) { next.status.network.subnet = {}; });
  for (const ObjectPtr& service : services)
    transaction.edit(*service->as<Service>(), [](Service& next) { next.status = {}; });
  for (const ObjectPtr& node : nodes)
    transaction.edit(*node->as<Node>(), [&](Node& next) { give_subnet(state, next.status.network); });
  for (const ObjectPtr& service : services) {
    TRY_LET(address, free_service_address(state, *service->as<Service>()));
    transaction.edit(*service->as<Service>(), [&](Service& next) { next.status.address = address; });
  }
  for (const ObjectPtr& replica : replicas)
    transaction.edit(*replica->as<Replica>(), [&](Replica& next) { give_address(state, next); });
  return {};
}

}  // namespace drover
