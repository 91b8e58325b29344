#include "agent/runtime/native/host_ports.hpp"

#include "io/child.hpp"
#include "io/interfaces.hpp"

namespace drover {
namespace {

std::vector<DockerPortBinding> host_ports_of(const ContainerRecord& container) {
  return has_host_ports(container) ? DockerOptions::parse(container.config()).port_bindings
                                   : std::vector<DockerPortBinding>();
}

}  // namespace

bool has_host_ports(const ContainerRecord& container) {
  return container.wiring && !container.host_config()["PortBindings"].members().empty();
}

Result<NftTable> host_port_rules(const std::vector<const ContainerRecord*>& containers) {
  NftTable table{.family = "inet"};
  Strings rules;
  for (const ContainerRecord* container : containers) {
    for (const DockerPortBinding& port : host_ports_of(*container)) {
      TRY_LET(address, port.host_ip.empty() ? Ipv4() : Ipv4::parse(port.host_ip));
      if (!is_among(port.protocol, "tcp udp sctp"))
        return fail(Code::invalid, "a port cannot have the protocol {}", quote(port.protocol));
      rules.push_back(fmt::format(
          "{} {} dport {} dnat ip to {}:{}", address ? "ip daddr " + address.text() : "meta nfproto ipv4",
          port.protocol, port.host_port, container->wiring.value_or(Wiring()).address.text(), port.container_port));
    }
  }
  if (rules.empty()) return table;
  table.chains["host_ports"].rules = std::move(rules);
  // At the priority of an engine's own rules, which NetworkPolicies count on.
  for (const char* hook : {"prerouting", "output"})
    table.chains[hook] = {fmt::format("nat hook {} priority -100", hook), {"fib daddr type local jump host_ports"}};
  return table;
}

Task<Result<>> HostPortTable::load(std::function<Result<NftTable>()> wanted) {
  Semaphore::Turn turn(one_at_a_time_);
  co_await turn.wait();
  CO_TRY_LET(table, wanted());
  std::string script = script_for(table);
  if (table.chains.empty()) script += fmt::format("delete table {} {}\n", table.family, table_name);
  if (loaded_ == script) co_return {};
  loaded_.reset();
  CO_TRY_LET(outcome, co_await run_with_input({"nft", "-f", "-"}, script));
  if (outcome.exit_code != 0) co_return fail(Code::failed, "cannot open the host ports: {}", outcome.last_words());
  loaded_ = std::move(script);
  co_return {};
}

Result<> check_host_ports_are_free(const ContainerRecord& container) {
  for (const DockerPortBinding& port : host_ports_of(container)) {
    // An outgoing connection may happen to have the port.
    if (!is_port_free(port.protocol, port.host_port) && (port.protocol != "tcp" || has_tcp_listener(port.host_port)))
      return fail(Code::failed, "cannot take the host port {}/{}: address already in use", port.host_port,
                  port.protocol);
  }
  return {};
}

Task<> forget_flows_to(std::shared_ptr<const ContainerRecord> container) {
  for (const DockerPortBinding& port : host_ports_of(*container)) {
    if (port.protocol == "udp")
      (void)co_await run_program({"conntrack", "-D", "-p", "udp", "--dport", std::to_string(port.host_port)});
  }
}

}  // namespace drover
