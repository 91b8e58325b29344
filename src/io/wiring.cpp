#include "io/wiring.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/if_link.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>
#include <net/if.h>
#include <sched.h>

#include "base/encoding.hpp"
#include "io/interfaces.hpp"

namespace drover {
namespace {

constexpr std::string_view inner_interface = "eth0";
constexpr ifinfomsg link_up{.ifi_flags = IFF_UP, .ifi_change = IFF_UP};

std::string_view text_of_link(std::string_view link, std::uint16_t type) {
  return split(netlink_attribute(link, sizeof(ifinfomsg), type), '\0').front();
}

NetlinkRequest about_link(std::uint16_t type, std::string_view name, const ifinfomsg& head = {},
                          std::uint16_t flags = 0) {
  NetlinkRequest request(type, flags, head);
  request.add_text(IFLA_IFNAME, name);
  return request;
}

Result<std::uint32_t> number_of_link(const Netlink& netlink, std::string_view name) {
  TRY_LET(links, netlink.ask(about_link(RTM_GETLINK, name)));
  return links.empty() ? 0 : struct_at<ifinfomsg>(links.front()).ifi_index;
}

Result<> set_address(const Netlink& netlink, std::uint32_t link, const Subnet& subnet, Ipv4 address) {
  const ifaddrmsg head{
      .ifa_family = AF_INET, .ifa_prefixlen = static_cast<std::uint8_t>(subnet.prefix), .ifa_index = link};
  TRY(netlink.ask(NetlinkRequest(RTM_NEWADDR, NLM_F_CREATE | NLM_F_REPLACE, head)
                      .add(IFA_LOCAL, htonl(address.bits))
                      .add(IFA_BROADCAST, htonl(subnet.at(subnet.size() - 1).bits))));
  return {};
}

/// For a setting that a kernel may lack, as it does those of IPv6 when that is turned off.
void try_network_setting(std::string_view name, std::string_view value) {
  (void)write_setting(fmt::format("/proc/sys/net/{}", name), value);
}

NetlinkRequest veth_request(const FileDescriptor& network_namespace, const Wiring& wiring, std::uint32_t master) {
  NetlinkRequest request = about_link(RTM_NEWLINK, wired_port_of(wiring.address), {}, NLM_F_CREATE | NLM_F_EXCL);
  // By default each end gets a queue for each CPU, and each queue its own files in /sys.
  const auto add_sizes = [&] {
    request.add(IFLA_MTU, static_cast<std::uint32_t>(wiring.bridge.mtu))
        .add(IFLA_NUM_TX_QUEUES, std::uint32_t{1})
        .add(IFLA_NUM_RX_QUEUES, std::uint32_t{1});
  };
  const auto add_inner_end = [&] {
    request.add_head(ifinfomsg{});
    request.add_text(IFLA_IFNAME, inner_interface)
        .add(IFLA_NET_NS_FD, network_namespace.get())
        .add(IFLA_ADDRESS, wired_mac_of(wiring.address).bytes);
    add_sizes();
  };
  add_sizes();
  request.add(IFLA_MASTER, master).nest(IFLA_LINKINFO, [&] {
    request.add_text(IFLA_INFO_KIND, "veth").nest(IFLA_INFO_DATA, [&] { request.nest(VETH_INFO_PEER, add_inner_end); });
  });
  return request;
}

Result<> make_veth(const Netlink& host, const FileDescriptor& network_namespace, const Wiring& wiring) {
  TRY_LET(master, number_of_link(host, wiring.bridge.name));
  const NetlinkRequest request = veth_request(network_namespace, wiring, master);
  const Result<Strings> made = host.ask(request);
  if (made) return {};
  if (made.error().code != Code::already_exists) return Failure(made.error());
  // The kernel takes the last container's namespace down in its own time, which may have come by now.
  (void)host.ask(about_link(RTM_DELLINK, wired_port_of(wiring.address)));
  TRY(host.ask(request));
  return {};
}

Result<> bring_veth_up(const Netlink& host, const Netlink& inside, const Wiring& wiring) {
  const std::string port = wired_port_of(wiring.address);
  try_network_setting(fmt::format("ipv6/conf/{}/disable_ipv6", port), "1");
  TRY(allow_hairpin(host, port));
  TRY(host.ask(about_link(RTM_NEWLINK, port, link_up)));
  TRY_LET(link, number_of_link(inside, inner_interface));
  TRY(set_address(inside, link, wiring.bridge.subnet, wiring.address));
  TRY(inside.ask(about_link(RTM_NEWLINK, inner_interface, link_up)));
  const rtmsg route{
      .rtm_family = AF_INET, .rtm_table = RT_TABLE_MAIN, .rtm_protocol = RTPROT_BOOT, .rtm_type = RTN_UNICAST};
  TRY(inside.ask(NetlinkRequest(RTM_NEWROUTE, NLM_F_CREATE | NLM_F_REPLACE, route)
                     .add(RTA_GATEWAY, htonl(wiring.bridge.gateway.bits))
                     .add(RTA_OIF, link)));
  // The bridge forwards for a port only once the kernel has noticed its carrier. Asking about it makes that happen now.
  TRY(number_of_link(host, port));
  return {};
}

Result<> add_bridge(const Netlink& netlink, const Bridge& bridge) {
  NetlinkRequest request = about_link(RTM_NEWLINK, bridge.name, {}, NLM_F_CREATE | NLM_F_EXCL);
  // A bridge with no MAC address of its own takes a port's, and changes it when that port goes.
  request.add(IFLA_ADDRESS, wired_mac_of(bridge.gateway).bytes)
      .add(IFLA_MTU, static_cast<std::uint32_t>(bridge.mtu))
      .nest(IFLA_LINKINFO, [&] { request.add_text(IFLA_INFO_KIND, "bridge"); });
  TRY(netlink.ask(request));
  // Containers that outlived the last bridge may know its gateway by another MAC address.
  try_network_setting(fmt::format("ipv4/conf/{}/arp_notify", bridge.name), "1");
  return {};
}

}  // namespace

std::string Wiring::text() const {
  return fmt::format("{} {} {} {} {}", bridge.name, bridge.subnet.text(), bridge.gateway.text(), bridge.mtu,
                     address.text());
}

std::optional<Wiring> Wiring::parse(std::string_view text) {
  const std::vector<std::string_view> words = split(text, ' ');
  if (words.size() != 5) return std::nullopt;
  const Result<Subnet> subnet = Subnet::parse(words[1]);
  const Result<Ipv4> gateway = Ipv4::parse(words[2]);
  const std::optional<std::int64_t> mtu = parse_integer(words[3]);
  const Result<Ipv4> address = Ipv4::parse(words[4]);
  if (!subnet || !gateway || !mtu || !address) return std::nullopt;
  return Wiring{{std::string(words[0]), *subnet, *gateway, *mtu}, *address};
}

json::object docker_endpoint_of(const std::optional<Wiring>& wiring) {
  constexpr std::size_t id_digits = 64;
  return {{"NetworkID", wiring ? short_hash(wiring->bridge.subnet.text(), id_digits) : ""},
          {"EndpointID", wiring ? short_hash(wiring->text(), id_digits) : ""},
          {"IPAddress", wiring ? wiring->address.text() : ""},
          {"IPPrefixLen", wiring ? wiring->bridge.subnet.prefix : 0},
          {"Gateway", wiring ? wiring->bridge.gateway.text() : ""},
          {"MacAddress", wiring ? wired_mac_of(wiring->address).text() : ""},
          {"Links", nullptr},
          {"DriverOpts", nullptr},
          {"IPv6Gateway", ""},
          {"GlobalIPv6Address", ""},
          {"GlobalIPv6PrefixLen", 0}};
}

std::string wired_port_of(Ipv4 address) { return fmt::format("{}{:08x}", wired_port_prefix, address.bits); }

MacAddress wired_mac_of(Ipv4 address) {
  const auto byte_from = [&](unsigned bit) { return static_cast<std::uint8_t>(address.bits >> bit); };
  return {{0x02, 0x42, byte_from(24), byte_from(16), byte_from(8), byte_from(0)}};
}

Result<Strings> list_links(const Netlink& netlink) {
  return netlink.ask(
      NetlinkRequest(RTM_GETLINK, NLM_F_DUMP, ifinfomsg{}).add(IFLA_EXT_MASK, std::uint32_t{RTEXT_FILTER_SKIP_STATS}));
}

Result<> allow_hairpin(const Netlink& netlink, std::string_view port) {
  NetlinkRequest request = about_link(RTM_NEWLINK, port);
  request.nest(IFLA_LINKINFO, [&] {
    request.add_text(IFLA_INFO_SLAVE_KIND, "bridge").nest(IFLA_INFO_SLAVE_DATA, [&] {
      request.add(IFLA_BRPORT_MODE, std::uint8_t{1});
    });
  });
  TRY(netlink.ask(request));
  return {};
}

Result<> build_bridge(const Bridge& bridge, const std::string& owner) {
  TRY_LET(netlink, Netlink::open());
  TRY_LET(links, list_links(netlink));
  const auto name_of_link = [](const std::string& link) { return text_of_link(link, IFLA_IFNAME); };
  const auto is_wired = [&](const std::string& link) { return name_of_link(link).starts_with(wired_port_prefix); };
  const auto present = std::ranges::find(links, bridge.name, name_of_link);
  const std::string_view present_owner = present == links.end() ? "" : text_of_link(*present, IFLA_IFALIAS);
  const bool is_anothers = !present_owner.empty() && present_owner != owner;
  if (is_anothers && std::ranges::any_of(links, is_wired))
    return fail(Code::conflict, "containers of another node or cluster are still on it");
  if (is_anothers) TRY(netlink.ask(about_link(RTM_DELLINK, bridge.name)));
  if (is_anothers || present == links.end()) TRY(add_bridge(netlink, bridge));

  TRY_LET(master, number_of_link(netlink, bridge.name));
  for (const std::string& link : links) {
    if (!is_wired(link) || struct_at<std::uint32_t>(netlink_attribute(link, sizeof(ifinfomsg), IFLA_MASTER)) == master)
      continue;
    // Its container may have ended meanwhile.
    (void)netlink.ask(about_link(RTM_NEWLINK, name_of_link(link)).add(IFLA_MASTER, master));
    (void)allow_hairpin(netlink, name_of_link(link));
  }
  TRY(set_address(netlink, master, bridge.subnet, bridge.gateway));
  TRY(netlink.ask(about_link(RTM_NEWLINK, bridge.name, link_up).add_text(IFLA_IFALIAS, owner)));
  return {};
}

Result<> in_network_namespace(const FileDescriptor& network_namespace, const std::function<Result<>()>& work) {
  const FileDescriptor own(::open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC));
  if (!own || ::setns(network_namespace.get(), CLONE_NEWNET) != 0)
    return system_failure("cannot enter the container's network");
  Result<> outcome = work();
  ensure(::setns(own.get(), CLONE_NEWNET) == 0);
  return outcome;
}

Result<bool> wire_into_bridge(const FileDescriptor& network_namespace, const Wiring& wiring) {
  TRY_LET(host, Netlink::open());
  std::optional<Netlink> inside;
  TRY(in_network_namespace(network_namespace, [&]() -> Result<> {
    TRY_LET(opened, Netlink::open());
    inside.emplace(std::move(opened));
    // The cluster's network has no IPv6. The announcement is for neighbours that knew the address by another MAC.
    try_network_setting("ipv6/conf/default/disable_ipv6", "1");
    try_network_setting("ipv4/conf/default/arp_notify", "1");
    return {};
  }));
  if (!inside) return false;
  const bool is_new = !number_of_link(*inside, inner_interface);
  if (is_new) TRY(make_veth(host, network_namespace, wiring));
  TRY(bring_veth_up(host, *inside, wiring));
  return is_new;
}

}  // namespace drover
