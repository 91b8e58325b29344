#include "agent/network/dns/resolvers.hpp"

#include <csignal>
#include <filesystem>

#include "agent/network/dns/names.hpp"
#include "io/child.hpp"
#include "io/files.hpp"
#include "io/interfaces.hpp"

namespace drover {
namespace {

/// Above those that the kernel picks for clients.
constexpr std::int64_t first_resolver_port = 61053;

Result<std::int64_t> free_resolver_port(const NameMap<std::int64_t>& taken) {
  for (std::int64_t port = first_resolver_port; port <= 65535; ++port) {
    if (std::ranges::none_of(taken, [port](const auto& entry) { return entry.second == port; }) &&
        is_port_free("udp", port) && is_port_free("tcp", port))
      return port;
  }
  return fail(Code::failed, "no port from {} up is free for dnsmasq", first_resolver_port);
}

/// dnsmasq takes an inotify instance to follow the host's resolv.conf, and root commonly has 128 of those for all its
/// programs. There is a view for each Compose service, so those are given the host's resolvers with each pass instead.
bool follows_resolv_conf(const View& view) {
  return !view.is_confined && view.upstreams.empty() && view.own_services.empty();
}

/// The host's resolvers, as lines of dnsmasq's servers file.
std::string servers_of_host() {
  constexpr std::string_view keyword = "nameserver";
  const std::string text = read_file(resolv_conf_path, 1U << 16U).value_or("");
  std::string servers;
  for (const std::string_view line : split(text, '\n')) {
    if (!trim(line).starts_with(keyword)) continue;
    const std::string_view rest = trim(trim(line).substr(keyword.size()));
    const std::string_view address = rest.substr(0, rest.find_first_of(" \t#;"));
    if (Ipv4::parse(address) || cut(address, ':')) servers += fmt::format("server={}\n", address);
  }
  return servers;
}

}  // namespace

NameMap<std::int64_t> Resolvers::known_ports() const {
  NameMap<std::int64_t> ports;
  for (const std::string& file : files_under(folder_).value_or(Strings())) {
    const std::vector<std::string_view> steps = split(file, '/');
    if (steps.back() == "port")
      ports[std::string(steps[steps.size() - 2])] = parse_integer(read_file(file, 8).value_or("")).value_or(0);
  }
  return ports;
}

Task<Result<NameMap<std::int64_t>>> Resolvers::update(const Topology& topology) {
  CO_TRY(make_public_folder(folder_));
  NameMap<std::int64_t> known = known_ports();
  NameMap<std::int64_t> ports;
  const std::string host_servers = servers_of_host();
  for (const auto& [key, view] : topology.views) {
    // dnsmasq reads these files as the user nobody.
    CO_TRY(make_public_folder(path(key, "")));
    NameFiles files = names_for(topology, view);
    if (!follows_resolv_conf(view) && !view.is_confined && view.upstreams.empty()) files.servers += host_servers;
    CO_TRY_LET(has_new_hosts, update_file(path(key, "hosts"), files.hosts, 0644));
    CO_TRY_LET(has_new_servers, update_file(path(key, "servers"), files.servers, 0644));
    const Daemon dnsmasq = daemon_of(key);
    if (dnsmasq.pid()) {
      if (has_new_hosts || has_new_servers) {
        std::error_code missing;
        std::filesystem::resize_file(path(key, "log"), 0, missing);
        dnsmasq.signal(SIGHUP);
      }
      ports[key] = known[key];
      continue;
    }
    known.erase(key);
    CO_TRY_LET(port, free_resolver_port(known));
    CO_TRY(update_file(path(key, "port"), std::to_string(port), 0644));
    ports[key] = known[key] = port;
    // dnsmasq logs to a file, since the names that it lists at each change would drown the agent's lines in the
    // journal.
    Strings words{"dnsmasq",
                  "--conf-file=/dev/null",
                  "--user=nobody",
                  "--bind-interfaces",
                  "--except-interface=lo",
                  "--no-hosts",
                  "--domain-needed",
                  "--dns-forward-max=1000",
                  "--listen-address=" + topology.gateway().text(),
                  fmt::format("--port={}", port),
                  "--log-facility=" + path(key, "log"),
                  "--pid-file=" + dnsmasq.pid_file(),
                  "--addn-hosts=" + path(key, "hosts"),
                  "--servers-file=" + path(key, "servers")};
    if (!follows_resolv_conf(view)) words.emplace_back("--no-resolv");
    CO_TRY(co_await run_program(std::move(words)));
  }
  co_return ports;
}

void Resolvers::keep_only(const NameMap<std::int64_t>& views, std::int64_t spares) {
  for (const auto& [view, port] : known_ports()) {
    if (views.contains(view) || spares-- > 0) continue;
    daemon_of(view).signal(SIGTERM);
    remove_folder(path(view, ""));
  }
}

std::vector<int> Resolvers::pids() const {
  std::vector<int> all;
  for (const auto& [view, port] : known_ports()) {
    if (const std::optional<int> pid = daemon_of(view).pid()) all.push_back(*pid);
  }
  return all;
}

}  // namespace drover
