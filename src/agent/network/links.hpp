#pragma once

#include "agent/network/topology.hpp"
#include "agent/runtime/runtime.hpp"
#include "io/job_threads.hpp"

namespace drover {

/// Keeps the node's bridge, its VXLAN tunnel, and its routes to the nodes that it reaches through that.
class Links {
 public:
  /// `address` is where the others reach this node. `folder` is for the scripts.
  Links(Runtime& runtime, Ipv4 own_address, std::string folder)
      : runtime_(runtime), address_(own_address), folder_(std::move(folder)) {}

  /// Makes the bridge and the tunnel, unless they are there. `labels` are the node's. Gives warnings.
  Task<Result<Strings>> build(const Topology& topology, Labels labels);
  Task<Result<>> reach_peers(const Topology& topology);
  Bridge bridge_of(const Topology& topology) const;
  /// The MTU of the WireGuard interface. New containers get it too, so that their packets fit either tunnel.
  std::int64_t inner_mtu() const;
  /// The next calls look at what is really there.
  void invalidate() {
    built_.clear();
    routed_.reset();
  }

  static Task<> dismantle();

 private:
  std::int64_t outer_mtu() const;
  Task<Result<>> build_bridge(const Topology& topology, Labels labels);
  Task<Result<>> build_tunnel(const Topology& topology);

  Runtime& runtime_;
  Ipv4 address_;
  std::string folder_;
  /// All that the bridge and the tunnel were made from, and which they are.
  std::string built_;
  /// The address of each peer, by its subnet.
  std::optional<std::map<Subnet, Ipv4>> routed_;
  JobThreads threads_;
};

/// The address of the tunnel of the node with this subnet. It follows from that, so nodes need not tell each
/// other.
MacAddress tunnel_mac(const Subnet& subnet);

/// Runs lines of commands for `ip` or `bridge`, from a script that it leaves in `folder`.
Task<Result<>> run_batch(std::string folder, std::string program, std::string commands);
/// The line for `run_batch` that gives a tunnel's interface an address, without which `prepare_tunnel` has no effect.
std::string command_to_number_tunnel(std::string_view interface);
/// Gives a tunnel's interface the kernel's options that it needs.
Result<> prepare_tunnel(std::string_view interface);

/// Names a route of this host that the range would take traffic from, or lose its own to.
Result<> check_no_collision(const Subnet& range);

}  // namespace drover
