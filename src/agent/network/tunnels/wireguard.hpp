#pragma once

#include "agent/network/topology.hpp"
#include "agent/network/tunnels/wireguard_device.hpp"
#include "base/waiting.hpp"

namespace drover {

/// Keeps the node's WireGuard key, and the interface with its peers and routes, as a Topology needs them. There is an
/// interface only while the cluster is encrypted and has another node.
class WireGuard {
 public:
  /// The key is kept in `data_folder`, and scripts in `run_folder`. `ask_for_update` is called when the interface has
  /// gone, and when a key has been proven.
  WireGuard(Loop& loop, const std::string& data_folder, std::string run_folder, std::function<void()> ask_for_update);

  /// A failure is kept in `fault`, since the node's own containers work without WireGuard.
  Task<> update(const Topology& topology, std::int64_t mtu);
  /// The next update looks at what is really there.
  void invalidate() { is_trusted_ = false; }

  /// Why the last update failed. Empty if it worked.
  const std::string& fault() const { return fault_; }
  /// Empty if WireGuard does not work here, so that the peers do not wait for a handshake.
  std::string key_to_report() const;
  /// The keys of the peers that still allow clear text, and with which a handshake has worked. They are kept on disk,
  /// so that such a pair does not return to VXLAN after a reboot.
  const std::set<std::string>& proven_keys() const { return proven_keys_; }
  /// Whether the peer with this key has had no handshake, though both ends have long been trying.
  bool is_overdue(const std::string& key) const;

  static void forget_keys(const std::string& data_folder);

 private:
  Task<Result<>> apply(const Topology& topology, std::int64_t mtu);
  Task<Result<>> take_stock(std::int64_t port, std::int64_t mtu, WireGuardPeers wanted);
  Task<Result<>> set_routes(const Topology& topology);
  void keep_proven(std::set<std::string> keys);
  Task<> watch();
  Task<Result<>> follow_handshakes(std::int64_t tick);

  Loop& loop_;
  std::string key_file_;
  std::string proven_file_;
  std::string run_folder_;
  std::function<void()> ask_for_update_;
  Result<std::string> public_key_;
  std::string fault_;

  bool is_trusted_ = false;
  /// The number of the interface. 0 while there is none.
  std::uint32_t interface_ = 0;
  /// The number of the bridge. The routes have its address as their source, so they go when it does.
  std::uint32_t bridge_ = 0;
  std::int64_t port_ = 0;
  WireGuardPeers peers_;
  std::set<Subnet> routes_;
  /// For each peer that has had no handshake, the ticks since it was added.
  NameMap<std::int64_t> awaited_;
  /// The keys of the peers that allow clear text.
  std::set<std::string> changing_keys_;
  std::set<std::string> proven_keys_;
  Semaphore one_change_{1};
  Scope watcher_;
};

}  // namespace drover
