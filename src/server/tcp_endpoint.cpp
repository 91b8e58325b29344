#include "server/tcp_endpoint.hpp"

#include <algorithm>

#include "base/waiting.hpp"
#include "io/endpoint.hpp"
#include "io/interfaces.hpp"
#include "io/process.hpp"

namespace drover {
namespace {

/// A child that a killed server had just forked holds the port until it ends too, a moment later.
Task<Result<std::unique_ptr<Listener>>> listen_once_free(Loop& loop, std::string address, std::uint16_t port) {
  for (const Duration deadline = loop.uptime() + 2s;; co_await sleep(20ms)) {
    Result<std::unique_ptr<Listener>> listener = Listener::open_tcp(loop, address, port);
    if (listener || listener.error().code != Code::conflict || loop.uptime() >= deadline) co_return std::move(listener);
  }
}

}  // namespace

Task<Result<TcpEndpoint>> open_tcp_endpoint(ListenSettings settings) {
  Loop& loop = co_await CurrentLoop();
  TcpEndpoint tcp;
  if (settings.listen.empty()) co_return std::move(tcp);
  const Result<Endpoint> asked =
      Endpoint::parse(settings.listen.starts_with(':') ? "0.0.0.0" + settings.listen : settings.listen);
  if (!asked) co_return while_doing("--listen", asked.error());
  const Result<Endpoint> advertised = settings.advertise.empty() ? asked : Endpoint::parse(settings.advertise);
  if (!advertised) co_return while_doing("--advertise", advertised.error());
  std::string host = advertised->host;
  if (host == "0.0.0.0" || host == "::") host = settings.node_address;
  if (host.empty() && settings.has_peers)
    co_return fail(
        Code::bad_request,
        "the other servers need one address for this one; give --advertise HOST:PORT, or put it in --listen");
  CO_TRY_LET(addresses, co_await resolve(asked->host));
  CO_TRY_LET(listener, co_await listen_once_free(loop, addresses.front(), asked->port));
  // Other hosts often cannot look this one's name up, so that is the last resort.
  if (const Ipv4 likeliest = host.empty() ? likeliest_address() : Ipv4()) host = likeliest.text();
  if (host.empty()) host = host_name();
  tcp.address = Endpoint{host, advertised->port == 0 ? listener->port() : advertised->port}.text();
  tcp.bound = {addresses.front(), listener->port()};
  tcp.settings = settings;
  tcp.listener = std::move(listener);
  std::ranges::copy(local_addresses(), std::back_inserter(tcp.hosts));
  tcp.hosts.insert(tcp.hosts.end(), {host_name(), host});
  co_return std::move(tcp);
}

}  // namespace drover
