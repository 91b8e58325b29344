#pragma once

#include "base/subnet.hpp"
#include "io/files.hpp"
#include "io/mac_address.hpp"

namespace drover {

/// Asks the kernels of other hosts whether they are there, over one interface. No program has to listen on them. It
/// takes root, and never waits. A question that cannot be sent is just not answered.
class Pinger {
 public:
  /// `own` is the address of the interface with the number `interface`.
  static Result<Pinger> open(std::uint32_t interface, MacAddress own);

  std::uint32_t interface() const { return interface_; }
  /// A host's firewall does not see this question, but a host with `arp_ignore` set does not answer it.
  void ask_by_arp(Ipv4 address, MacAddress host) const;
  void ask_by_icmp(Ipv4 address) const;
  /// For an interface without ARP. It connects to port 0, where nothing can listen, and a refusal is the answer.
  void ask_by_tcp(Ipv4 address);
  /// The addresses that have answered any question since the last call.
  std::vector<Ipv4> take_answers();

 private:
  Pinger(std::uint32_t interface, MacAddress own, FileDescriptor arp, FileDescriptor icmp)
      : interface_(interface), own_(own), arp_(std::move(arp)), icmp_(std::move(icmp)) {}

  std::uint32_t interface_;
  MacAddress own_;
  FileDescriptor arp_;
  FileDescriptor icmp_;
  std::vector<std::pair<Ipv4, FileDescriptor>> connections_;
};

}  // namespace drover
