#pragma once

#include <set>

#include "agent/network/firewall/rules.hpp"
#include "base/task.hpp"

namespace drover {

/// Keeps the host's packet filter as a Topology needs it: Drover's own table, and a way through Docker's chains.
class Firewall {
 public:
  /// `folder` is for the scripts.
  Firewall(Loop& loop, std::string folder, bool has_engine)
      : folder_(std::move(folder)), has_engine_(has_engine), flushes_(loop) {}

  /// Gives warnings.
  Task<Result<Strings>> update(const Topology& topology, NameMap<std::int64_t> resolver_ports);
  /// The next update looks at what is really there, which another program may have flushed.
  void invalidate() { is_trusted_ = false; }

  static Task<> dismantle(std::string folder);

 private:
  /// Gives whether it had to be written whole.
  Task<Result<bool>> load(NftTable table);
  /// A UDP flow goes where it first went for as long as its client sends, unless the kernel is told to forget it.
  Strings end_stale_flows(const Topology& topology, bool knows_the_past);

  std::string folder_;
  bool has_engine_;
  std::optional<NftTable> loaded_;
  std::string fingerprint_;
  bool is_trusted_ = false;
  /// Pairs of a Service's address and a replica's.
  std::set<std::pair<Ipv4, Ipv4>> udp_endpoints_;
  /// The published ones that lead to a replica.
  std::optional<std::set<std::int64_t>> udp_ports_;
  Scope flushes_;
};

}  // namespace drover
