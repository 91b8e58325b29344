#pragma once

#include "model/object.hpp"

namespace drover {

enum class ServerPhase : std::uint8_t { joining, ready, lost };
constexpr std::array<std::string_view, 3> names_of(ServerPhase /*unused*/) { return {"Joining", "Ready", "Lost"}; }

/// A server's part in keeping the state.
enum class StoreRole : std::uint8_t {
  sqlite,
  /// It uses an etcd that Drover does not run.
  external,
  /// The rest are about the etcd that Drover runs. This server has no member of it yet.
  spare,
  /// Its member has a copy and no vote, so its loss costs nothing.
  learner,
  voter,
};
constexpr std::array<std::string_view, 5> names_of(StoreRole /*unused*/) {
  return {"SQLite", "External", "Spare", "Learner", "Voter"};
}

/// What a server says of itself.
struct ServerFacts {
  std::string address;
  std::string version;
  std::string public_key;
  std::string cluster_key_id;
  std::string store_id;
  std::string signer;
  Strings trusted_pins;

  static void describe(Fields<ServerFacts>& fields);
};

struct ClusterServerStatus {
  ServerPhase phase = ServerPhase::joining;
  bool is_leader = false;
  StoreRole role = StoreRole::sqlite;
  std::string message;
  ServerFacts facts;

  static void describe(Fields<ClusterServerStatus>& fields);
};

/// The kind Server. In the code a `Server` is the running thing.
struct ClusterServer : Resource<ClusterServer> {
  ClusterServerStatus status;

  static const Kind& info();
  static void describe(Fields<ClusterServer>& fields);
};

}  // namespace drover
