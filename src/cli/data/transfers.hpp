#pragma once

#include "cli/client/client.hpp"
#include "cli/commands.hpp"

namespace drover {

struct TransferOptions {
  std::string name;
  std::string node;
  bool detaches = false;
  bool dry_run = false;
  /// For a restore.
  std::string as;
  std::string at;
  std::string snapshot;
  std::string target;
};

Exit run_volume_move(Client& client, TransferOptions options);
Exit run_volume_failover(Client& client, TransferOptions options);
Exit run_volume_restore(Client& client, TransferOptions options);
/// Moves every Volume that the node has. Those that cannot move are told of, and the rest go on.
Exit move_data_off(Client& client, std::string node, bool waits);

struct StandbyOptions {
  std::string name;
  std::string node;
  Duration every{};
  std::string longest_pause;
  std::string failover;
  bool turns_off = false;
};
Exit run_volume_standby(Client& client, StandbyOptions options);

/// Reads `NAME` and `volume/NAME`.
Result<Target> volume_called(const Client& client, const std::string& name);
/// Reads `--at`: a time with its zone, or how long ago.
Result<Time> parse_moment(std::string_view text, Time now);

}  // namespace drover
