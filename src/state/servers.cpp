#include "state/servers.hpp"

namespace drover {

Strings server_addresses(const State& state) {
  Strings addresses;
  for (const ClusterServer* server : state.view<ClusterServer>()) {
    if (!server->status.facts.address.empty()) addresses.push_back(server->status.facts.address);
  }
  return addresses;
}

}  // namespace drover
