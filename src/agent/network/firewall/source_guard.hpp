#pragma once

#include "agent/network/firewall/nft_table.hpp"
#include "io/bridge_ports.hpp"
#include "io/worker.hpp"

namespace drover {

/// Lets each container on the node's bridge send only from its own IP and MAC address, whatever capabilities it has.
/// Every other rule tells containers apart by their source address.
///
/// A port that is not known yet may send nothing, or a container could forge addresses each time that it starts. The
/// guard learns of an engine's port from the kernel while the engine is still setting its container up. Wired ports
/// it knows beforehand, by their names.
class SourceGuard {
 public:
  /// `folder` is for the scripts.
  SourceGuard(Loop& loop, std::string folder, bool has_engine)
      : loop_(loop), folder_(std::move(folder)), has_engine_(has_engine), follower_(loop) {}

  /// From the first call on it follows the ports by itself. Gives warnings.
  Task<Strings> update(Subnet subnet);
  /// The next update looks whether the rules are still there.
  void invalidate() { is_trusted_ = false; }

  static Task<> dismantle();

 private:
  Task<> follow(std::unique_ptr<LinkChanges> changes);
  Task<Result<>> check_and_refresh();
  Task<Result<>> refresh();

  Loop& loop_;
  std::string folder_;
  bool has_engine_;
  Subnet subnet_;
  BridgePorts ports_;
  /// Without the elements for wired ports, which are many and never change.
  std::optional<NftTable> loaded_;
  bool is_trusted_ = false;
  Strings warnings_;
  Semaphore one_refresh_{1};
  /// Netlink waits for a lock that the kernel holds for long while it takes a container's network down.
  Worker worker_;
  Scope follower_;
};

}  // namespace drover
