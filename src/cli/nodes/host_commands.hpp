#pragma once

#include "cli/commands.hpp"

namespace drover {

/// On a Node: its address for ssh, as `node add` was given it.
inline constexpr const char* ssh_address_annotation = "drover.dev/ssh";

/// For the commands that work on hosts over ssh.
struct HostOptions {
  std::string ssh_config;
  /// Programs to copy in place of this one, each to the hosts of its architecture.
  Strings binaries;
  /// The user agrees to the packages that a host lacks, or wants none.
  bool installs_unasked = false;
  bool installs_nothing = false;
  /// How long a node may take to be ready for traffic.
  Duration timeout = 1min;
};

struct NodeAddOptions {
  std::string address;
  std::string servers;
  std::string data;
  NodeOptions node;
  /// `data` and `node` as they were given, for `drover join`.
  Strings join_flags;
  HostOptions host;
};
Exit run_node_add(Client& client, NodeAddOptions options);

struct NodeUpgradeOptions {
  /// `NAME` or `NAME=USER@HOST`. With none, all that have joined.
  Strings nodes;
  std::int64_t parallel = 3;
  HostOptions host;
};
Exit run_node_upgrade(Client& client, NodeUpgradeOptions options);

}  // namespace drover
