#pragma once

#include <map>

#include "base/subnet.hpp"
#include "base/task.hpp"
#include "base/text.hpp"

namespace drover {

struct WireGuardPeer {
  Subnet subnet;
  /// `ADDRESS:PORT`. Empty if it is not known, so that the peer has to call first.
  std::string endpoint;

  bool operator==(const WireGuardPeer&) const = default;
};
/// By public key.
using WireGuardPeers = NameMap<WireGuardPeer>;

/// What an interface says of itself.
struct WireGuardState {
  std::string public_key;
  std::int64_t port = 0;
  WireGuardPeers peers;
  /// The time of the last handshake with each peer that has had one.
  NameMap<Time> handshakes;

  /// From the output of `wg show NAME dump`.
  static WireGuardState parse(std::string_view dump);
};

/// The arguments of `wg set NAME` that turn one set of peers into another, cut into as many calls as their length
/// needs. A peer that is the same in both is not named, so it keeps its session and the endpoint that it has called
/// from.
std::vector<Strings> peer_changes(const WireGuardPeers& before, const WireGuardPeers& after);

/// `drover-wg` and six digits that stand for the network namespace. wireguard-go names its socket after the interface,
/// in a folder that all the namespaces of a machine share.
std::string wireguard_name();

/// Makes the interface, in the kernel or else with wireguard-go, which outlives this process. `key_file` holds the
/// private key. The interface is down, and has no peers.
Task<Result<>> create_wireguard_device(std::string key_file, std::int64_t port);
/// This ends wireguard-go too.
Task<> delete_wireguard_device();
Task<Result<WireGuardState>> read_wireguard_device();
Task<Result<>> change_wireguard_peers(std::vector<Strings> changes);

}  // namespace drover
