#include "cluster/access/outbound.hpp"

#include "io/endpoint.hpp"
#include "io/socket.hpp"
#include "io/tls.hpp"
#include "io/worker.hpp"
#include "state/indexes/services.hpp"
#include "state/tenancy.hpp"

namespace drover {
namespace {

bool has_address(const Node& node, const std::string& address) {
  return node.status.address == address || std::ranges::count(node.status.other_addresses, address) > 0;
}

/// The proxy's ports for HTTP and HTTPS are open to anyone. No other is known to be: a project could name any port in a
/// Service, one that the host listens on too.
bool is_proxy_port(const State& state, const Node& node, std::uint16_t port) {
  const ProxySettings& proxy = state.network_settings().proxy;
  return node.is_proxy() && (port == proxy.http_port || port == proxy.https_port) &&
         HostPort{port, "tcp"}.clashes_with_any(state.index<ServiceIndex>().ports_on(node, state.network_settings()));
}

bool is_own_address(const State& state, const std::string& ns, Ipv4 address) {
  const auto is_its_service = [&](const Service* service) { return service->status.address == address; };
  const auto is_its_replica = [&](const Replica* replica) { return replica->spec.address == address; };
  return std::ranges::any_of(state.view<Service>(ns), is_its_service) ||
         std::ranges::any_of(state.view<Replica>(ns), is_its_replica);
}

/// What the address is, in words, if a project of `ns` may not reach it. `address` is in its usual spelling.
std::optional<std::string_view> closed_place(const State& state, const std::string& ns, const std::string& address,
                                             std::uint16_t port) {
  if (is_loopback(address)) return "the server's loopback";
  if (const Result<Ipv4> four = Ipv4::parse(address); four && state.network_settings().range.contains(*four)) {
    if (is_own_address(state, ns, *four)) return std::nullopt;
    return "in the cluster's network, and not the namespace's own";
  }
  for (const NodeView* view : state.nodes_by_load()) {
    if (!has_address(*view->node, address)) continue;
    if (is_proxy_port(state, *view->node, port)) return std::nullopt;
    return "a node's";
  }
  const auto is_this = [&](const std::string& own) { return usual_spelling(own) == address; };
  if (std::ranges::any_of(local_addresses(), is_this)) return "the server's";
  return std::nullopt;
}

}  // namespace

AddressGuard AddressGuard::of(const State& state, const Object& object) {
  return is_by_project(state, object) ? AddressGuard(state, object.meta.ns) : AddressGuard();
}

Result<> AddressGuard::check(const std::string& address, std::uint16_t port) const {
  if (is_link_local(address)) return fail(Code::forbidden, "its address is link-local, and those are refused");
  const std::string plain = usual_spelling(address);
  if (state_ == nullptr || plain.empty()) return {};
  if (const Allowance& allowed = state_->limits_of(ns_).allow; allowed.host_addresses || allowed.privileged) return {};
  const std::optional<std::string_view> place = closed_place(*state_, ns_, plain, port);
  if (!place) return {};
  return fail(Code::forbidden,
              "its address is {}, which a project cannot reach unless its Quota has allow.hostAddresses", *place);
}

Task<Result<Strings>> open_addresses_of(const Destination& destination) {
  CO_TRY_LET(addresses, co_await resolve(destination.host));
  Strings open;
  Result<> last;
  for (std::string& address : addresses) {
    last = destination.guard.check(address, destination.port);
    if (last) open.push_back(std::move(address));
  }
  if (open.empty()) CO_TRY(last);
  co_return open;
}

Task<Result<StreamPtr>> dial(const Destination& destination) {
  CO_TRY_LET(addresses, co_await open_addresses_of(destination));
  Result<StreamPtr> connection = fail(Code::unavailable, "it has no address");
  for (const std::string& address : addresses) {
    if (!connection) connection = co_await connect_tcp(address, destination.port);
  }
  if (!connection || !destination.uses_tls) co_return connection;
  // Parsing all of the system's authorities would be a long turn for the writer.
  CO_TRY_LET(tls, co_await Worker().run<Result<Tls>>([] { return Tls::with({}); }));
  co_return co_await tls.secure(std::move(*connection), {destination.host, destination.port});
}

}  // namespace drover
