#pragma once

#include "agent/network/tunnels/reachability.hpp"
#include "agent/network/tunnels/wireguard.hpp"

namespace drover {

/// Puts into words, for the node's status, whether its traffic passes and whether it is encrypted.
class TrafficReport {
 public:
  /// The fault is also kept in `file`, where `drover doctor` finds it without a server.
  explicit TrafficReport(std::string file) : file_(std::move(file)) {}

  /// Gives warnings.
  Task<Strings> update(const Topology& topology, Contacts contacts, const WireGuard& wireguard);
  /// The next update looks again at which firewall the host runs.
  void invalidate() { commands_.clear(); }
  void fill_in(NodeNetwork& status) const;

 private:
  Task<std::string> advice_for(std::string node, std::set<std::int64_t> ports);
  Task<Strings> warn_of_clear_text(const Topology& topology, const WireGuard& wireguard);

  std::string file_;
  Traffic traffic_ = Traffic::unknown;
  std::string message_;
  bool is_encrypted_ = false;
  /// The command that opens each port.
  std::map<std::int64_t, std::string> commands_;
};

}  // namespace drover
