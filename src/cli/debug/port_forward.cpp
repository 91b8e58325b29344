#include "cli/debug/port_forward.hpp"

#include <csignal>

#include "api/common/status.hpp"
#include "api/rest/actions/attach.hpp"
#include "base/relay.hpp"
#include "cli/client/targets.hpp"
#include "cli/output.hpp"
#include "io/endpoint.hpp"
#include "io/socket.hpp"
#include "model/selector.hpp"
#include "model/service.hpp"
#include "model/workload.hpp"

namespace drover {
namespace {

bool is_port_number(std::int64_t number) { return number >= 1 && number <= 65535; }

Result<ServicePort> port_of_service(const Service& service, const std::string& wanted) {
  Strings offered;
  for (const ServicePort& port : service.spec.ports) {
    if (port.protocol != Protocol::tcp) continue;
    if (port.name == wanted || port.port == parse_integer(wanted)) return port;
    offered.push_back(std::to_string(port.port));
  }
  // A Service that lists no ports passes every one on as it is.
  if (const std::optional<std::int64_t> number = parse_integer(wanted); number && service.spec.ports.empty())
    return ServicePort{.port = *number};
  return fail(Code::bad_request, "{} has no TCP port {}{}{}", service.title(), wanted,
              offered.empty() ? "" : "; it has ", join(offered, ", "));
}

/// Where one connection goes.
struct ForwardedPort {
  Target replica;
  std::int64_t port = 0;
  /// The number that the user knows it by, which for a Service is the Service's own.
  std::int64_t public_port = 0;
};

/// Chooses the replica anew for each connection, so that forwarding goes on through a deploy. It stays with one
/// replica for as long as that is among the best.
class PortForwarder {
 public:
  PortForwarder(Client& client, Target target) : client_(client), target_(std::move(target)) {}

  Task<Result<ForwardedPort>> resolve(std::string port) {
    std::int64_t public_port = 0;
    Pairs query = selector_query(
        "", fmt::format("{}={}", target_.kind == &Workload::info() ? owner_field : "metadata.name", target_.name));
    if (target_.kind == &Service::info()) {
      CO_TRY_LET(service, co_await fetch_typed<Service>(client_, target_.name));
      CO_TRY_LET(entry, port_of_service(*service, port));
      query = selector_query(format_labels(service->spec.selector));
      public_port = entry.port;
      port = entry.target.text.empty() ? std::to_string(entry.port) : entry.target.text;
    }
    CO_TRY_LET(replica, co_await choose_replica(query));
    CO_TRY_LET(number, co_await number_of_port(*replica, port));
    co_return ForwardedPort{
        {&Replica::info(), target_.ns, replica->meta.name}, number, public_port == 0 ? number : public_port};
  }

  Task<> serve(StreamPtr connection, std::string port) {
    const Result<StreamPtr> tunnel = co_await open_tunnel(port);
    if (!tunnel) co_return print_error(while_doing("cannot forward to port " + port, tunnel.error()).value());
    co_await splice(*connection, **tunnel);
  }

 private:
  Task<Result<std::shared_ptr<const Replica>>> choose_replica(Pairs query) {
    CO_TRY_LET(list, co_await client_.get({&Replica::info(), target_.ns}, std::move(query)));
    const auto merit = [this](const Replica& replica) {
      return std::tuple(replica.is_ready(), !replica.is_stopping(), replica.meta.name == last_chosen_);
    };
    std::shared_ptr<const Replica> best;
    for (const Peek item : Peek(list)["items"].items()) {
      CO_TRY_LET(replica, typed<Replica>(item.members()));
      const bool runs =
          !replica->is_lost() && std::ranges::any_of(replica->status.containers, &ContainerStatus::running);
      if (runs && (!best || merit(*replica) > merit(*best))) best = replica;
    }
    if (!best) co_return fail(Code::conflict, "{} has no running replica", target_.title());
    last_chosen_ = best->meta.name;
    co_return best;
  }

  Task<Result<std::int64_t>> number_of_port(const Replica& replica, std::string port) {
    if (const std::optional<std::int64_t> number = parse_integer(port)) co_return *number;
    CO_TRY_LET(revision, co_await fetch_typed<Revision>(client_, replica.spec.revision));
    for (const Container& container : revision->spec.replica_template.containers) {
      for (const Port& declared : container.ports) {
        if (declared.name == port && declared.protocol == Protocol::tcp) co_return declared.container_port;
      }
    }
    co_return fail(Code::bad_request, "{} has no TCP port named {}", replica.title(), quote(port));
  }

  Task<Result<StreamPtr>> open_tunnel(std::string port) {
    CO_TRY_LET(chosen, co_await resolve(std::move(port)));
    Result<StreamPtr> tunnel = co_await client_.open({"POST",
                                                      chosen.replica.path() + "/portforward",
                                                      {{"port", std::to_string(chosen.port)}},
                                                      upgrade_headers(port_forward_protocol)});
    if (!tunnel) co_return while_doing(chosen.replica.title(), tunnel.error());
    co_return std::move(tunnel);
  }

  Client& client_;
  Target target_;
  std::string last_chosen_;
};

Task<Result<Target>> find_forwarding_target(Client& client, std::string word) {
  const auto halves = cut(word, '/');
  if (!halves || client.kinds().called(halves->first) != &Service::info())
    co_return co_await find_workload_or_replica(client, word);
  CO_TRY_LET(targets, parse_targets(client, {word}));
  co_return targets.front();
}

struct LocalPort {
  std::unique_ptr<Listener> listener;
  std::string address;
  std::string remote;
  std::int64_t remote_number = 0;
};

Result<> listen_locally(Loop& loop, const Strings& addresses, const PortMapping& mapping, const ForwardedPort& remote,
                        std::vector<LocalPort>& all) {
  std::uint16_t port = mapping.local.value_or(static_cast<std::uint16_t>(remote.public_port));
  const auto listen = [&](const std::string& address) -> Result<> {
    TRY_LET(listener, Listener::open_tcp(loop, address, port));
    port = listener->port();
    all.push_back({std::move(listener), address, mapping.remote, remote.port});
    return {};
  };
  for (const std::string& address : addresses) {
    TRY(listen(address == "localhost" ? "127.0.0.1" : address));
    // Not every machine has IPv6.
    if (address == "localhost") (void)listen("::1");
  }
  return {};
}

}  // namespace

Result<PortMapping> parse_port_mapping(std::string_view word) {
  const auto halves = cut(word, ':');
  const std::string_view remote = halves ? halves->second : word;
  const std::int64_t local = !halves || halves->first.empty() ? 0 : parse_integer(halves->first).value_or(-1);
  const std::optional<std::int64_t> number = parse_integer(remote);
  const bool is_remote_valid = number ? is_port_number(*number) : !check_short_name(remote);
  if (!is_remote_valid || (local != 0 && !is_port_number(local)))
    return fail(Code::bad_request, "{} is not PORT, LOCAL:PORT or :PORT, with TCP ports from 1 to 65535", quote(word));
  PortMapping mapping{.remote = std::string(remote)};
  if (halves) mapping.local = static_cast<std::uint16_t>(local);
  return mapping;
}

Exit run_port_forward(Client& client, PortForwardOptions options) {
  if (options.addresses.empty()) options.addresses = {"localhost"};
  for (const std::string& address : options.addresses) {
    if (address != "localhost" && !is_ip_address(address))
      co_return fail(Code::bad_request, "--address: {} is neither localhost nor an IP address", quote(address));
  }
  std::vector<PortMapping> mappings;
  for (const std::string& word : options.ports) {
    CO_TRY_LET(mapping, parse_port_mapping(word));
    mappings.push_back(mapping);
  }
  CO_TRY_LET(target, co_await find_forwarding_target(client, options.target));

  Loop& loop = co_await CurrentLoop();
  PortForwarder forwarder(client, target);
  std::vector<LocalPort> local_ports;
  for (const PortMapping& mapping : mappings) {
    CO_TRY_LET(remote, co_await forwarder.resolve(mapping.remote));
    // So that a token which may not do this is told now, and not at the first connection.
    CO_TRY(co_await client.call(
        {"POST", remote.replica.path() + "/portforward", {{"port", std::to_string(remote.port)}, {"dryRun", "All"}}}));
    CO_TRY(listen_locally(loop, options.addresses, mapping, remote, local_ports));
  }
  Signals ended(loop, {SIGINT, SIGTERM, SIGHUP});
  Scope servers(loop);
  for (const LocalPort& local : local_ports) {
    servers.spawn(local.listener->serve_each(
        [&](StreamPtr connection) { return forwarder.serve(std::move(connection), local.remote); }));
    say(fmt::format("Forwarding from {} -> {}", Endpoint{local.address, local.listener->port()}.text(),
                    local.remote_number));
  }
  co_await ended.next();
  co_return exit_code::done;
}

}  // namespace drover
