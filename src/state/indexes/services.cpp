#include "state/indexes/services.hpp"

#include <algorithm>

#include "model/selector.hpp"

namespace drover {
namespace {

std::string selector_key(std::string_view ns, const Labels::value_type& label) {
  return fmt::format("{} {}={}", ns, label.first, label.second);
}

}  // namespace

void ServiceIndex::file(const Service& service, Sign sign) {
  by_selector_.file(selector_key(service.meta.ns, *service.spec.selector.begin()), service, sign);
  if (service.status.address) set_membership(addresses_, service.status.address, sign);
  for (const Route& route : service.spec.routes) {
    if (route.is_tcp()) {
      add_to_tally(tcp_routes_, route.listen, sign);
    } else {
      http_routes_ += static_cast<int>(sign);
    }
    if (route.tls) tls_routes_ += static_cast<int>(sign);
  }
  for (const HostPort& port : service.spec.published()) {
    if (sign == Sign::in) {
      published_.push_back(port);
    } else {
      published_.erase(std::ranges::find(published_, port));
    }
  }
}

ObjectSet<Service> ServiceIndex::selecting(const Replica& replica) const {
  ObjectSet<Service> found;
  for (const auto& label : *replica.meta.labels) {
    for (const Service* service : by_selector_.at(selector_key(replica.meta.ns, label))) {
      if (has_labels(*replica.meta.labels, service->spec.selector)) found.insert(service);
    }
  }
  return found;
}

std::vector<HostPort> ServiceIndex::ports_on(const Node& node, const ClusterNetworkSpec& settings) const {
  std::vector<HostPort> ports = node.is_routed() ? published_ : std::vector<HostPort>();
  if (!node.is_proxy()) return ports;
  for (const auto& [port, routes] : tcp_routes_) ports.push_back({port, "tcp"});
  if (http_routes_ > 0) ports.push_back({settings.proxy.http_port, "tcp"});
  if (tls_routes_ > 0) ports.push_back({settings.proxy.https_port, "tcp"});
  return ports;
}

}  // namespace drover
