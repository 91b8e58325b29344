#include "agent/network/firewall.hpp"

#include "base/encoding.hpp"
#include "io/child.hpp"
#include "io/files.hpp"
#include "io/interfaces.hpp"

namespace drover {
namespace {

/// A packet must be accepted by every table, and Docker's drops what it does not know. Ours has judged these already.
std::vector<Strings> openings() {
  return {{"DOCKER-USER", "-o", bridge_name},
          {"DOCKER-USER", "-o", tunnel_name},
          {"DOCKER-USER", "-i", tunnel_name},
          {"INPUT", "-i", bridge_name, "-m", "conntrack", "--ctstate", "DNAT"}};
}

Task<Result<std::string>> iptables(const char* verb, Strings rule) {
  rule.insert(rule.begin(), {"iptables", "--wait", "5", verb});
  rule.insert(rule.end(), {"-m", "comment", "--comment", table_name, "-j", "ACCEPT"});
  return run_program(std::move(rule));
}

Task<Result<>> open_dockers_chains() {
  for (const Strings& rule : openings()) {
    if (co_await iptables("-C", rule)) continue;
    // An engine that keeps no rules with iptables has no such chain, and drops nothing there.
    if (co_await run_program({"iptables", "--wait", "5", "-S", rule.front()})) CO_TRY(co_await iptables("-I", rule));
  }
  co_return {};
}

Task<bool> has_chain(std::string name) {
  co_return (co_await run_program({"nft", "list", "chain", "ip", table_name, std::move(name)})).has_value();
}

Task<> forget_flows(std::set<Ipv4> replicas) {
  // It fails when there were none.
  for (const Ipv4 replica : replicas)
    (void)co_await run_program({"conntrack", "-D", "-p", "udp", "--dst-nat", "--reply-src", replica.text()});
}

}  // namespace

Task<Result<>> Firewall::load(NftTable table) {
  // An empty chain, named for all the rest, tells a later look whether the table is still as it was left.
  const std::string fingerprint = "fingerprint_" + short_hash(script_for(table), 16);
  table.chains[fingerprint];
  if (!is_trusted_) {
    CO_TRY(co_await open_dockers_chains());
    if (!loaded_) std::tie(loaded_, fingerprint_) = std::pair(table, fingerprint);
    if (!co_await has_chain(fingerprint_)) loaded_.reset();
    is_trusted_ = true;
  }
  const std::string script = loaded_ ? script_between(*loaded_, table) : script_for(table);
  if (script.empty()) co_return {};
  const bool was_whole = !std::exchange(loaded_, std::nullopt);
  const std::string path = folder_ + "/rules.nft";
  CO_TRY(update_file(path, script, 0600));
  const Result<std::string> done = co_await run_program({"nft", "-f", path});
  if (!done && was_whole) co_return Failure(done.error());
  if (!done) {
    // Something else has changed it, so it is written whole.
    table.chains.erase(fingerprint);
    distrust();
    co_return co_await load(std::move(table));
  }
  std::tie(loaded_, fingerprint_) = std::pair(std::move(table), fingerprint);
  co_return {};
}

Strings Firewall::end_stale_flows(const Scene& scene) {
  const auto before = std::exchange(udp_endpoints_, {});
  bool names_udp = false;
  for (const auto& [key, service] : scene.directory.services) {
    const bool has_udp = std::ranges::count(service->spec.ports, Protocol::udp, &ServicePort::protocol) > 0;
    names_udp |= has_udp;
    if (!has_udp && !service->spec.ports.empty()) continue;
    for (const wire::Member* member : scene.endpoints_of(*service))
      udp_endpoints_.emplace(service->address, member->address);
  }
  std::set<Ipv4> gone;
  for (const auto& endpoint : before) {
    if (!udp_endpoints_.contains(endpoint)) gone.insert(endpoint.second);
  }
  if (!gone.empty()) flushes_.spawn(forget_flows(std::move(gone)));
  return names_udp && !has_program("conntrack")
             ? Strings{"conntrack is not installed, so a UDP client stays with a replica that has gone"}
             : Strings();
}

Task<Result<Strings>> Firewall::update(const Scene& scene, NameMap<std::int64_t> resolver_ports) {
  HostPorts ports{std::move(resolver_ports)};
  Strings warnings;
  for (const auto& [key, service] : scene.directory.services) {
    for (const HostPort& port : service->spec.published()) {
      if (is_port_free(port.protocol, port.number)) continue;
      ports.taken.push_back(port);
      warnings.push_back(fmt::format("the Service {} is not published here: something else listens on port {}/{}", key,
                                     port.number, port.protocol));
    }
  }
  CO_TRY(co_await load(rules_for(scene, ports)));
  std::ranges::copy(end_stale_flows(scene), std::back_inserter(warnings));
  co_return warnings;
}

Task<> Firewall::dismantle() {
  for (const Strings& rule : openings()) (void)co_await iptables("-D", rule);
  (void)co_await run_program({"nft", "delete", "table", "ip", table_name});
}

}  // namespace drover
