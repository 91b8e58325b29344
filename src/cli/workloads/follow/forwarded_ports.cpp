#include "cli/workloads/follow/forwarded_ports.hpp"

#include "api/common/status.hpp"
#include "api/rest/actions/attach.hpp"
#include "base/relay.hpp"
#include "cli/debug/port_forward.hpp"
#include "cli/output.hpp"

namespace drover {
namespace {

Result<std::vector<std::unique_ptr<Listener>>> listen_on_loopback(Loop& loop, std::uint16_t port) {
  std::vector<std::unique_ptr<Listener>> listeners;
  TRY_LET(first, Listener::open_tcp(loop, "127.0.0.1", port));
  Result<std::unique_ptr<Listener>> second = Listener::open_tcp(loop, "::1", first->port());
  listeners.push_back(std::move(first));
  // Not every machine has IPv6. But where another program has the port there, "localhost" would lead to that.
  if (!second && second.error().code == Code::conflict) return Failure(second.error());
  if (second) listeners.push_back(std::move(*second));
  return listeners;
}

}  // namespace

Result<ForwardedPorts> ForwardedPorts::listen(Loop& loop, const Strings& words) {
  ForwardedPorts all;
  for (const std::string& word : words) {
    const Result<PortMapping> mapping = parse_port_mapping(word);
    const std::optional<std::int64_t> remote = mapping ? parse_integer(mapping->remote) : std::nullopt;
    if (!remote)
      return fail(Code::bad_request, "--forward: {} is not PORT, LOCAL:PORT or :PORT, with numbers from 1 to 65535",
                  quote(word));
    auto listeners = listen_on_loopback(loop, mapping->local.value_or(static_cast<std::uint16_t>(*remote)));
    if (!listeners)
      return fail(Code::bad_request, "--forward {}: {}; give another with LOCAL:{}, or :{} for any free one", word,
                  listeners.error().message, *remote, *remote);
    all.ports_.push_back({std::move(*listeners), std::to_string(*remote)});
  }
  return all;
}

Task<> ForwardedPorts::serve(Client& client, Destination destination) {
  Scope servers(co_await CurrentLoop());
  for (const Port& port : ports_) {
    say_to_stderr(fmt::format("Forwarding from 127.0.0.1:{} -> {}", port.listeners.front()->port(), port.remote));
    for (const std::unique_ptr<Listener>& listener : port.listeners) {
      servers.spawn(listener->serve_each(
          [&](StreamPtr connection) { return pass_on(client, destination(), port.remote, std::move(connection)); }));
    }
  }
  co_await forever();
}

Task<Result<>> ForwardedPorts::check_access(Client& client, Target replica) const {
  if (ports_.empty()) co_return {};
  const Result<json::object> tried = co_await client.call(
      {"POST", replica.path() + "/portforward", {{"port", ports_.front().remote}, {"dryRun", "All"}}});
  if (!tried && tried.error().code == Code::forbidden) co_return Failure(tried.error());
  co_return {};
}

Task<> ForwardedPorts::pass_on(Client& client, Target replica, std::string port, StreamPtr connection) {
  Result<StreamPtr> tunnel = fail(Code::conflict, "the Job is not running");
  if (!replica.name.empty())
    tunnel = co_await client.open(
        {"POST", replica.path() + "/portforward", {{"port", port}}, upgrade_headers(port_forward_protocol)});
  const std::string complaint =
      tunnel ? "" : fmt::format("Cannot forward to port {}: {}", port, tunnel.error().message);
  if (std::exchange(last_complaint_, complaint) != complaint && !tunnel) say_to_stderr(complaint);
  if (tunnel) co_await splice(*connection, **tunnel);
}

}  // namespace drover
