#include "agent/network/firewall/firewall.hpp"

#include "agent/network/firewall/docker_chains.hpp"
#include "base/encoding.hpp"
#include "io/child.hpp"
#include "io/files.hpp"
#include "io/interfaces.hpp"

namespace drover {
namespace {

Task<bool> has_fingerprint(std::string chain) {
  const Result<std::string> listed = co_await run_program({"nft", "list", "chain", "ip", table_name, std::move(chain)});
  co_return listed && listed->find("counter") != std::string::npos;
}

/// Each is some of conntrack's words for which.
Task<> forget_flows(std::set<Strings> kinds) {
  for (Strings words : kinds) {
    words.insert(words.begin(), {"conntrack", "-D", "-p", "udp"});
    // conntrack fails when it finds no such flow.
    (void)co_await run_program(std::move(words));
  }
}

}  // namespace

Task<Result<bool>> Firewall::load(NftTable table) {
  // A chain that nothing leads to, named for all the rest, tells a later look whether the table is still as it was
  // left.
  const std::string fingerprint = "fingerprint_" + short_hash(script_for(table), 16);
  table.chains[fingerprint].rules = {"counter"};
  if (!is_trusted_) {
    CO_TRY(co_await open_dockers_chains(folder_, has_engine_));
    if (!loaded_) std::tie(loaded_, fingerprint_) = std::pair(table, fingerprint);
    if (!co_await has_fingerprint(fingerprint_)) loaded_.reset();
    is_trusted_ = true;
  }
  const std::string script = loaded_ ? script_between(*loaded_, table) : script_for(table);
  if (script.empty()) co_return false;
  const bool was_whole = !std::exchange(loaded_, std::nullopt);
  const std::string path = folder_ + "/rules.nft";
  CO_TRY(update_file(path, script, 0600));
  const Result<std::string> done = co_await run_program({"nft", "-f", path});
  if (!done && was_whole) co_return Failure(done.error());
  if (!done) {
    // Something else has changed it, so it is written whole.
    table.chains.erase(fingerprint);
    invalidate();
    co_return co_await load(std::move(table));
  }
  std::tie(loaded_, fingerprint_) = std::pair(std::move(table), fingerprint);
  co_return was_whole;
}

Strings Firewall::end_stale_flows(const Topology& topology, bool knows_the_past) {
  const auto endpoints_before = std::exchange(udp_endpoints_, {});
  const auto ports_before = std::exchange(udp_ports_, std::nullopt);
  std::set<std::int64_t>& ports = udp_ports_.emplace();
  std::set<Strings> stale;
  bool names_udp = false;
  for (const auto& [key, service] : topology.directory.services) {
    const bool has_udp = std::ranges::count(service->spec.ports, Protocol::udp, &ServicePort::protocol) > 0;
    names_udp |= has_udp;
    if (!has_udp && !service->spec.has_every_port()) continue;
    if (!knows_the_past) stale.insert({"--orig-dst", service->address.text()});
    for (const wire::Member* member : topology.endpoints_of(*service))
      udp_endpoints_.emplace(service->address, member->address);
    for (const HostPort& port :
         topology.endpoints_of(*service).empty() ? std::vector<HostPort>() : service->spec.published()) {
      if (port.protocol != "udp") continue;
      ports.insert(port.number);
      // What came while it led nowhere went to the host.
      if (!knows_the_past || (ports_before && !ports_before->contains(port.number)))
        stale.insert({"--dport", std::to_string(port.number)});
    }
  }
  for (const auto& endpoint : endpoints_before) {
    if (!udp_endpoints_.contains(endpoint)) stale.insert({"--dst-nat", "--reply-src", endpoint.second.text()});
  }
  if (!stale.empty()) flushes_.spawn(forget_flows(std::move(stale)));
  return names_udp && !has_program("conntrack")
             ? Strings{"conntrack is not installed, so a UDP client stays with a replica that has gone"}
             : Strings();
}

Task<Result<Strings>> Firewall::update(const Topology& topology, NameMap<std::int64_t> resolver_ports) {
  HostPorts ports{std::move(resolver_ports)};
  Strings warnings;
  for (const auto& [key, service] : topology.directory.services) {
    for (const HostPort& port : service->spec.published()) {
      // An outgoing connection may happen to have the port.
      if (is_port_free(port.protocol, port.number) || (port.protocol == "tcp" && !has_tcp_listener(port.number)))
        continue;
      ports.taken.push_back(port);
      warnings.push_back(fmt::format("the Service {} is not published here: something else listens on port {}/{}", key,
                                     port.number, port.protocol));
    }
  }
  CO_TRY_LET(was_whole, co_await load(rules_for(topology, ports)));
  std::ranges::copy(end_stale_flows(topology, !was_whole), std::back_inserter(warnings));
  co_return warnings;
}

Task<> Firewall::dismantle(std::string folder) {
  co_await close_dockers_chains(std::move(folder));
  // The second has the host ports of native containers.
  for (const char* family : {"ip", "inet"}) (void)co_await run_program({"nft", "delete", "table", family, table_name});
}

}  // namespace drover
