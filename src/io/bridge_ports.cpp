#include "io/bridge_ports.hpp"

#include <arpa/inet.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <array>
#include <bit>

#include "io/files.hpp"
#include "io/interfaces.hpp"

namespace drover {
namespace {

constexpr std::size_t netlink_aligned(std::size_t size) { return (size + 3) / 4 * 4; }

/// Zeros stand for the bytes that are missing.
template <class T>
T struct_at(std::string_view bytes) {
  std::array<char, sizeof(T)> value{};
  bytes.copy(value.data(), value.size());
  return std::bit_cast<T>(value);
}

/// What follows the first `size` bytes and their padding.
std::string_view netlink_after(std::string_view bytes, std::size_t size) {
  return bytes.substr(std::min(bytes.size(), netlink_aligned(size)));
}

/// The value of an attribute in a message that starts with a `Head`. Empty if it has none.
template <class Head>
std::string_view netlink_attribute(std::string_view message, std::uint16_t type) {
  for (std::string_view rest = netlink_after(message, sizeof(Head)); rest.size() >= sizeof(rtattr);) {
    const auto attribute = struct_at<rtattr>(rest);
    if (attribute.rta_len < sizeof(rtattr)) break;
    if (attribute.rta_type == type) return netlink_after(rest.substr(0, attribute.rta_len), sizeof(rtattr));
    rest = netlink_after(rest, attribute.rta_len);
  }
  return {};
}

/// Each question that is needed here has one attribute, which is a number.
template <class Head>
struct NetlinkQuestion {
  NetlinkQuestion(std::uint16_t type, std::uint16_t flags, Head its_head, std::uint16_t key, std::uint32_t its_value)
      : header{sizeof(NetlinkQuestion), type, static_cast<std::uint16_t>(flags | NLM_F_REQUEST | NLM_F_ACK)},
        head(its_head),
        attribute{sizeof(rtattr) + sizeof(value), key},
        value(its_value) {}

  nlmsghdr header;
  Head head;
  rtattr attribute;
  std::uint32_t value;
};

/// The messages of one answer. `not_found` if the interface or its namespace has gone, and `conflict` if a list has
/// changed while it was read.
Result<Strings> read_netlink_answer(int socket) {
  Strings messages;
  bool is_consistent = true;
  std::string buffer(64U << 10U, '\0');
  while (true) {
    const ssize_t count = ::recv(socket, buffer.data(), buffer.size(), 0);
    if (count <= 0) return system_failure("cannot read from netlink");
    for (std::string_view rest(buffer.data(), count); rest.size() >= sizeof(nlmsghdr);) {
      const auto header = struct_at<nlmsghdr>(rest);
      const std::string_view body = netlink_after(rest.substr(0, header.nlmsg_len), sizeof(header));
      rest = netlink_after(rest, std::max<std::size_t>(header.nlmsg_len, sizeof(header)));
      is_consistent &= (header.nlmsg_flags & NLM_F_DUMP_INTR) == 0;
      if (header.nlmsg_type != NLMSG_DONE && header.nlmsg_type != NLMSG_ERROR) {
        messages.emplace_back(body);
        continue;
      }
      errno = -struct_at<int>(body);
      if (errno == ENODEV || errno == EINVAL) return fail(Code::not_found, "netlink knows no such interface");
      if (errno != 0) return system_failure("netlink refuses");
      if (!is_consistent) return fail(Code::conflict, "the interfaces keep changing while they are listed");
      return messages;
    }
  }
}

template <class Head>
Result<Strings> ask_netlink(int socket, const NetlinkQuestion<Head>& question) {
  constexpr int most_tries = 20;
  for (int tries = 1;; ++tries) {
    if (::send(socket, &question, sizeof(question), 0) < 0) return system_failure("cannot write to netlink");
    Result<Strings> answer = read_netlink_answer(socket);
    if (answer || answer.error().code != Code::conflict || tries == most_tries) return answer;
  }
}

/// `link` is the kernel's message about the port. `not_found` if there is no container with an address at its other
/// end.
Result<PortOwner> owner_of_port(int socket, std::string_view link) {
  const std::string_view namespace_id = netlink_attribute<ifinfomsg>(link, IFLA_LINK_NETNSID);
  if (namespace_id.empty()) return fail(Code::not_found, "its other end is on the host");
  const auto container = struct_at<std::uint32_t>(namespace_id);
  const auto other_end = struct_at<std::uint32_t>(netlink_attribute<ifinfomsg>(link, IFLA_LINK));
  // The engine sets the MAC address before the IP address, so they are read in the opposite order.
  TRY_LET(addresses, ask_netlink(socket, NetlinkQuestion(RTM_GETADDR, NLM_F_DUMP,
                                                         ifaddrmsg{.ifa_family = AF_INET, .ifa_index = other_end},
                                                         IFA_TARGET_NETNSID, container)));
  if (addresses.empty()) return fail(Code::not_found, "it has no address yet");
  TRY_LET(links,
          ask_netlink(socket, NetlinkQuestion(RTM_GETLINK, 0, ifinfomsg{.ifi_index = static_cast<int>(other_end)},
                                              IFLA_TARGET_NETNSID, container)));
  if (links.empty()) return fail(Code::not_found, "its other end has gone");
  return PortOwner{struct_at<MacAddress>(netlink_attribute<ifinfomsg>(links.front(), IFLA_ADDRESS)),
                   {ntohl(struct_at<std::uint32_t>(netlink_attribute<ifaddrmsg>(addresses.front(), IFA_LOCAL)))}};
}

bool turn_on_netlink_option(const FileDescriptor& socket, int option) {
  const int on = 1;
  return socket && ::setsockopt(socket.get(), SOL_NETLINK, option, &on, sizeof(on)) == 0;
}

}  // namespace

Result<BridgePorts> read_bridge_ports(const std::string& bridge, const BridgePorts& known) {
  BridgePorts ports;
  const std::uint32_t master = interface_number(bridge);
  if (master == 0) return errno == ENODEV ? Result<BridgePorts>() : system_failure("cannot look up " + bridge);
  const FileDescriptor socket(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
  // Without this the kernel ignores which interface and namespace a list is asked for.
  if (!turn_on_netlink_option(socket, NETLINK_GET_STRICT_CHK)) return system_failure("cannot open netlink");
  TRY_LET(links, ask_netlink(socket.get(), NetlinkQuestion(RTM_GETLINK, NLM_F_DUMP, ifinfomsg{}, IFLA_EXT_MASK,
                                                           RTEXT_FILTER_SKIP_STATS)));
  const auto number_of = [](const std::string& link) {
    return static_cast<std::uint32_t>(struct_at<ifinfomsg>(link).ifi_index);
  };
  const auto is_on_bridge = [master](const std::string& link) {
    return struct_at<std::uint32_t>(netlink_attribute<ifinfomsg>(link, IFLA_MASTER)) == master;
  };
  std::map<std::string_view, std::vector<std::uint32_t>> elsewhere_by_container;
  for (const std::string& link : links) {
    if (!is_on_bridge(link))
      elsewhere_by_container[netlink_attribute<ifinfomsg>(link, IFLA_LINK_NETNSID)].push_back(number_of(link));
  }
  // Interfaces under the empty key are the host's own.
  elsewhere_by_container.erase("");
  for (const std::string& link : links) {
    if (!is_on_bridge(link)) continue;
    const PortOwner* before = lookup(known, number_of(link));
    Result<PortOwner> owner = before != nullptr ? *before : owner_of_port(socket.get(), link);
    if (!owner && owner.error().code != Code::not_found) return Failure(owner.error());
    if (!owner) continue;
    owner->other_ports = elsewhere_by_container[netlink_attribute<ifinfomsg>(link, IFLA_LINK_NETNSID)];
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
