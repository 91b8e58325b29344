#include "agent/network/firewall/source_guard.hpp"

#include "agent/network/topology.hpp"
#include "io/child.hpp"
#include "io/files.hpp"
#include "io/wiring.hpp"

namespace drover {
namespace {

/// The table sees the frames of every bridge on the host, and not all kernels can tell it which bridge a frame is
/// on. So a port that is not known is judged by what it sends, and to whom.
NftTable source_rules_for(const Subnet& subnet, const BridgePorts& ports) {
  NftTable table{.family = "bridge"};
  NftTable::Set& senders = table.sets["senders"] = {"iface_index . ether_addr . ipv4_addr"};
  NftTable::Set& known = table.sets["ports"] = {"iface_index"};
  NftTable::Set& macs = table.sets["macs"] = {"ether_addr"};
  NftTable::Set& elsewhere = table.sets["senders_elsewhere"] = {"iface_index . ipv4_addr"};
  table.sets["wired_senders"] = {"ifname . ether_addr . ipv4_addr"};
  table.sets["wired_macs"] = {"ether_addr"};
  for (const auto& [number, owner] : ports) {
    for (const std::uint32_t other : owner.other_ports)
      elsewhere.elements[fmt::format("{} . {}", other, owner.address.text())];
    senders.elements[fmt::format("{} . {} . {}", number, owner.mac.text(), owner.address.text())];
    known.elements[std::to_string(number)];
    macs.elements[owner.mac.text()];
  }
  const std::string arp_has_own_mac = "iif . arp saddr ether . arp saddr ip @senders";
  const std::string wired_arp_has_own_mac = "iifname . arp saddr ether . arp saddr ip @wired_senders";
  const std::string wired = quote(fmt::format("{}*", wired_port_prefix));
  table.chains["sources"].rules = {
      "ether type ip iifname . ether saddr . ip saddr @wired_senders accept",
      fmt::format("ether type arp iifname . ether saddr . arp saddr ip @wired_senders {} accept",
                  wired_arp_has_own_mac),
      fmt::format("iifname {} drop", wired), "ether type ip iif . ether saddr . ip saddr @senders accept",
      fmt::format("ether type arp iif . ether saddr . arp saddr ip @senders {} accept", arp_has_own_mac),
      // The engine may give a container's default route to another of its networks, and its replies then leave there.
      "ether type ip iif . ip saddr @senders_elsewhere accept",
      "ether type arp iif . arp saddr ip @senders_elsewhere accept", "iif @ports drop", "ether saddr @macs drop",
      "ether saddr @wired_macs drop", fmt::format("meta protocol ip ip saddr {} drop", subnet.text()),
      fmt::format("meta protocol arp arp saddr ip {} drop", subnet.text()),
      // A second VLAN tag would hide the packet from those two, and its receiver strips any number of tags with the id
      // 0.
      R"(iifname "veth*" meta protocol { 8021q, 8021ad } drop)"};
  table.chains["prerouting"] = {"filter hook prerouting priority -300", {"jump sources"}};
  // A frame to a link-local group skips prerouting, and the bridge still learns its sender.
  table.chains["input"] = {"filter hook input priority -300", {"meta pkttype != host jump sources"}};
  table.chains["forward"] = {"filter hook forward priority -300",
                             {"iif @ports accept", fmt::format("iifname {} accept", wired), "oif @ports drop",
                              fmt::format("oifname {} drop", wired)}};
  return table;
}

/// Adds every address of the subnet as a wired port would have it.
NftTable with_wired_ports(NftTable table, const Subnet& subnet) {
  for (std::int64_t offset = 0; offset < subnet.size(); ++offset) {
    const Ipv4 address = subnet.at(offset);
    const std::string mac = wired_mac_of(address).text();
    table.sets["wired_senders"]
        .elements[fmt::format("{} . {} . {}", quote(wired_port_of(address)), mac, address.text())];
    table.sets["wired_macs"].elements[mac];
  }
  return table;
}

Task<bool> has_source_rules() {
  const Result<std::string> listed = co_await run_program({"nft", "list", "chain", "bridge", table_name, "prerouting"});
  co_return listed && listed->find("jump") != std::string::npos;
}

}  // namespace

Task<Result<>> SourceGuard::refresh() {
  Semaphore::Turn turn(one_refresh_);
  co_await turn.wait();
  CO_TRY_LET(ports, co_await worker_.run<Result<BridgePorts>>(
                        [known = ports_] { return read_bridge_ports(bridge_name, known); }));
  ports_ = std::move(ports);
  NftTable table = source_rules_for(subnet_, ports_);
  const std::string script = loaded_ ? script_between(*loaded_, table) : script_for(with_wired_ports(table, subnet_));
  if (script.empty()) co_return {};
  // After a failure it is written whole.
  loaded_.reset();
  const std::string path = folder_ + "/sources.nft";
  CO_TRY(update_file(path, script, 0600));
  CO_TRY(co_await run_program({"nft", "-f", path}));
  loaded_ = std::move(table);
  co_return {};
}

Task<> SourceGuard::follow(std::unique_ptr<LinkChanges> changes) {
  while (true) {
    co_await changes->next();
    for (std::int64_t failures = 0; !co_await refresh(); ++failures) co_await sleep(back_off(10ms, failures, 15s));
  }
}

Task<Result<>> SourceGuard::check_and_refresh() {
  if (has_engine_ && follower_.empty()) {
    CO_TRY_LET(changes, LinkChanges::open(loop_));
    follower_.spawn(follow(std::move(changes)));
  }
  if (loaded_ && !co_await has_source_rules()) loaded_.reset();
  co_return co_await refresh();
}

Task<Strings> SourceGuard::update(Subnet subnet) {
  if (is_trusted_ && subnet == subnet_) co_return warnings_;
  if (std::exchange(subnet_, subnet) != subnet) loaded_.reset();
  is_trusted_ = true;
  warnings_.clear();
  if (const Result<> guarded = co_await check_and_refresh(); !guarded)
    warnings_.push_back("it cannot hold its containers to their own addresses: " + guarded.error().message);
  co_return warnings_;
}

Task<> SourceGuard::dismantle() { (void)co_await run_program({"nft", "delete", "table", "bridge", table_name}); }

}  // namespace drover
