#pragma once

#include "model/cluster_network.hpp"
#include "model/service.hpp"
#include "state/kind_index.hpp"

namespace drover {

class ServiceIndex final : public IndexOf<Service> {
 public:
  /// In order of name.
  ObjectSet<Service> selecting(const Replica& replica) const;
  bool has_address(Ipv4 address) const { return addresses_.contains(address); }
  /// The ports that Services have on the node: published, or the proxy's.
  std::vector<HostPort> ports_on(const Node& node, const ClusterNetworkSpec& settings) const;

 private:
  void file(const Service& service, Sign sign) override;

  /// By namespace and the first label of the selector.
  Index<Service> by_selector_;
  std::set<Ipv4> addresses_;
  std::vector<HostPort> published_;
  /// How many TCP routes listen on each port.
  std::map<std::int64_t, std::int64_t> tcp_routes_;
  std::int64_t http_routes_ = 0;
  std::int64_t tls_routes_ = 0;
};

}  // namespace drover
