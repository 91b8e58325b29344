#pragma once

#include "agent/network/firewall/nft_table.hpp"
#include "agent/runtime/native/container.hpp"

namespace drover {

/// The table of nftables that leads the node's ports to these containers.
Result<NftTable> host_port_rules(const std::vector<const ContainerRecord*>& containers);

/// Keeps that table in the kernel.
class HostPortTable {
 public:
  /// Does nothing if the table is as it was last loaded.
  Task<Result<>> load(std::function<Result<NftTable>()> wanted);
  /// Someone may have flushed the rules.
  void invalidate() { loaded_.reset(); }

 private:
  Semaphore one_at_a_time_{1};
  /// Unset if what the kernel has is not known.
  std::optional<std::string> loaded_;
};

/// Fails if a program of the host listens on one of the container's host ports, whose connections it would lose.
Result<> check_host_ports_are_free(const ContainerRecord& container);
bool has_host_ports(const ContainerRecord& container);
/// A flow that began while a UDP port led elsewhere would stay there.
Task<> forget_flows_to(std::shared_ptr<const ContainerRecord> container);

}  // namespace drover
