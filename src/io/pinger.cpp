#include "io/pinger.hpp"

#include <arpa/inet.h>
#include <netinet/if_ether.h>
#include <netinet/ip_icmp.h>
#include <netpacket/packet.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>

namespace drover {
namespace {

/// A thousand hosts answer at once, and questions to dead ones stay charged to the socket for seconds.
constexpr int ping_buffer_size = 8 << 20;
/// `ICMP_FILTER` of linux/icmp.h, which cannot be included beside the C library's headers.
constexpr int icmp_filter_option = 1;
/// The type, the code, the checksum, an identifier and a sequence number.
constexpr std::array<std::uint8_t, 8> echo_request{ICMP_ECHO, 0, 0x20, 0x28, 0xd7, 0xd7, 0, 0};

template <class T>
bool set_ping_option(const FileDescriptor& socket, int level, int option, T value) {
  return ::setsockopt(socket.get(), level, option, &value, sizeof(value)) == 0;
}

FileDescriptor ping_socket(int family, int type, int protocol) {
  FileDescriptor socket(::socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, protocol));
  for (const int option : {SO_SNDBUFFORCE, SO_RCVBUFFORCE}) {
    if (socket) set_ping_option(socket, SOL_SOCKET, option, ping_buffer_size);
  }
  return socket;
}

sockaddr_ll arp_address(std::uint32_t interface, MacAddress host) {
  sockaddr_ll address{.sll_family = AF_PACKET,
                      .sll_protocol = htons(ETH_P_ARP),
                      .sll_ifindex = static_cast<int>(interface),
                      .sll_halen = ETH_ALEN};
  std::ranges::copy(host.bytes, std::begin(address.sll_addr));
  return address;
}

}  // namespace

Result<Pinger> Pinger::open(std::uint32_t interface, MacAddress own) {
  FileDescriptor arp = ping_socket(AF_PACKET, SOCK_DGRAM, 0);
  const sockaddr_ll address = arp_address(interface, own);
  if (!arp || ::bind(arp.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0)
    return system_failure("cannot open a socket for ARP");
  FileDescriptor icmp = ping_socket(AF_INET, SOCK_RAW, IPPROTO_ICMP);
  if (!icmp || !set_ping_option(icmp, SOL_SOCKET, SO_BINDTOIFINDEX, interface) ||
      !set_ping_option(icmp, SOL_RAW, icmp_filter_option, ~(1U << ICMP_ECHOREPLY)))
    return system_failure("cannot open a socket for ICMP");
  return Pinger(interface, own, std::move(arp), std::move(icmp));
}

void Pinger::ask_by_arp(Ipv4 address, MacAddress host) const {
  // With no sender's address it is a probe, as in RFC 5227, which leaves no entry in the other host's ARP table.
  ether_arp probe{.ea_hdr = {htons(ARPHRD_ETHER), htons(ETH_P_IP), ETH_ALEN, sizeof(in_addr), htons(ARPOP_REQUEST)}};
  std::ranges::copy(own_.bytes, std::begin(probe.arp_sha));
  const std::uint32_t target = htonl(address.bits);
  std::memcpy(std::data(probe.arp_tpa), &target, sizeof(target));
  const sockaddr_ll to = arp_address(interface_, host);
  ::sendto(arp_.get(), &probe, sizeof(probe), 0, reinterpret_cast<const sockaddr*>(&to), sizeof(to));
}

void Pinger::ask_by_icmp(Ipv4 address) const {
  const sockaddr_in to{AF_INET, 0, {htonl(address.bits)}};
  ::sendto(icmp_.get(), echo_request.data(), echo_request.size(), 0, reinterpret_cast<const sockaddr*>(&to),
           sizeof(to));
}

void Pinger::ask_by_tcp(Ipv4 address) {
  FileDescriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const sockaddr_in to{AF_INET, 0, {htonl(address.bits)}};
  if (socket && set_ping_option(socket, SOL_SOCKET, SO_BINDTOIFINDEX, interface_) &&
      ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&to), sizeof(to)) != 0 && errno == EINPROGRESS)
    connections_.emplace_back(address, std::move(socket));
}

std::vector<Ipv4> Pinger::take_answers() {
  // A flood of replies must not keep the caller here.
  constexpr int most_packets = 20'000;
  std::vector<Ipv4> answers;
  ether_arp reply{};
  for (int count = 0; count < most_packets && ::recv(arp_.get(), &reply, sizeof(reply), 0) > 0; ++count) {
    std::uint32_t sender = 0;
    std::memcpy(&sender, std::data(reply.arp_spa), sizeof(sender));
    if (ntohs(reply.ea_hdr.ar_op) == ARPOP_REPLY) answers.push_back({ntohl(sender)});
  }
  iphdr header{};
  for (int count = 0; count < most_packets && ::recv(icmp_.get(), &header, sizeof(header), 0) > 0; ++count)
    answers.push_back({ntohl(header.saddr)});
  for (const auto& [address, socket] : std::exchange(connections_, {})) {
    int error = 0;
    socklen_t size = sizeof(error);
    if (::getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size) == 0 && error == ECONNREFUSED)
      answers.push_back(address);
  }
  return answers;
}

}  // namespace drover
