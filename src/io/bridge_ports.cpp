#include "io/bridge_ports.hpp"

#include <arpa/inet.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include "io/files.hpp"
#include "io/interfaces.hpp"
#include "io/netlink.hpp"
#include "io/wiring.hpp"

namespace drover {
namespace {

std::string_view attribute_of_link(std::string_view link, std::uint16_t type) {
  return netlink_attribute(link, sizeof(ifinfomsg), type);
}

/// `link` is the kernel's message about the port. `not_found` if there is no container with an address at its other
/// end.
Result<PortOwner> owner_of_port(const Netlink& netlink, std::string_view link) {
  const std::string_view namespace_id = attribute_of_link(link, IFLA_LINK_NETNSID);
  if (namespace_id.empty()) return fail(Code::not_found, "its other end is on the host");
  const auto container = struct_at<std::uint32_t>(namespace_id);
  const auto other_end = struct_at<std::uint32_t>(attribute_of_link(link, IFLA_LINK));
  // The engine sets the MAC address before the IP address, so they are read in the opposite order.
  TRY_LET(addresses,
          netlink.ask(NetlinkRequest(RTM_GETADDR, NLM_F_DUMP, ifaddrmsg{.ifa_family = AF_INET, .ifa_index = other_end})
                          .add(IFA_TARGET_NETNSID, container)));
  if (addresses.empty()) return fail(Code::not_found, "it has no address yet");
  TRY_LET(links, netlink.ask(NetlinkRequest(RTM_GETLINK, 0, ifinfomsg{.ifi_index = static_cast<int>(other_end)})
                                 .add(IFLA_TARGET_NETNSID, container)));
  if (links.empty()) return fail(Code::not_found, "its other end has gone");
  return PortOwner{
      struct_at<MacAddress>(attribute_of_link(links.front(), IFLA_ADDRESS)),
      {ntohl(struct_at<std::uint32_t>(netlink_attribute(addresses.front(), sizeof(ifaddrmsg), IFA_LOCAL)))}};
}

}  // namespace

Result<BridgePorts> read_bridge_ports(const std::string& bridge, const BridgePorts& known) {
  BridgePorts ports;
  const std::uint32_t master = interface_number(bridge);
  if (master == 0) return errno == ENODEV ? Result<BridgePorts>() : system_failure("cannot look up " + bridge);
  TRY_LET(netlink, Netlink::open());
  TRY_LET(links, list_links(netlink));
  const auto number_of = [](const std::string& link) {
    return static_cast<std::uint32_t>(struct_at<ifinfomsg>(link).ifi_index);
  };
  const auto is_on_bridge = [master](const std::string& link) {
    return struct_at<std::uint32_t>(attribute_of_link(link, IFLA_MASTER)) == master;
  };
  std::map<std::string_view, std::vector<std::uint32_t>> elsewhere_by_container;
  for (const std::string& link : links) {
    if (!is_on_bridge(link))
      elsewhere_by_container[attribute_of_link(link, IFLA_LINK_NETNSID)].push_back(number_of(link));
  }
  // Interfaces under the empty key are the host's own.
  elsewhere_by_container.erase("");
  for (const std::string& link : links) {
    if (!is_on_bridge(link) || attribute_of_link(link, IFLA_IFNAME).starts_with(wired_port_prefix)) continue;
    const PortOwner* before = lookup(known, number_of(link));
    Result<PortOwner> owner = before != nullptr ? *before : owner_of_port(netlink, link);
    if (!owner && owner.error().code != Code::not_found) return Failure(owner.error());
    if (!owner) continue;
    // Its container may have ended meanwhile.
    if (before == nullptr) (void)allow_hairpin(netlink, split(attribute_of_link(link, IFLA_IFNAME), '\0').front());
    owner->other_ports = elsewhere_by_container[attribute_of_link(link, IFLA_LINK_NETNSID)];
    ports[number_of(link)] = std::move(*owner);
  }
  return ports;
}

Result<std::unique_ptr<LinkChanges>> LinkChanges::open(Loop& loop) {
  FileDescriptor socket(::socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_ROUTE));
  const sockaddr_nl groups{.nl_family = AF_NETLINK, .nl_groups = RTMGRP_LINK | RTMGRP_IPV4_IFADDR};
  if (!turn_on_netlink_option(socket, NETLINK_LISTEN_ALL_NSID) ||
      ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&groups), sizeof(groups)) != 0)
    return system_failure("cannot listen to netlink");
  return std::make_unique<LinkChanges>(loop, socket.release());
}

Task<> LinkChanges::next() {
  // What a message says does not matter, and an overflow stands for the messages that were lost.
  const auto discard_one = [this] { return ::recv(socket_.fd(), nullptr, 0, MSG_TRUNC) >= 0 || errno == ENOBUFS; };
  while (!discard_one()) co_await socket_.wait(Pollable::For::reading);
  constexpr int most_at_once = 1000;
  int discarded = 1;
  while (discarded < most_at_once && discard_one()) ++discarded;
}

}  // namespace drover
