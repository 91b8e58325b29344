#pragma once

#include <optional>
#include <vector>

#include "model/cluster_server.hpp"

namespace drover {

inline constexpr std::int64_t most_servers = 7;

/// One server, or a member of etcd that belongs to none, as the leader sees it.
struct MemberView {
  std::string name;
  /// `spare`, `learner` or `voter`.
  StoreRole role = StoreRole::spare;
  /// It has reported a moment ago. A server can be neither this nor lost.
  bool is_heard = true;
  bool is_lost = false;
  /// It reports, and its member has not served for a long while.
  bool is_stuck = false;
  bool is_leader = false;
  /// Its Server is deleted, or has lost the member's data.
  bool is_defunct = false;
};

struct MembershipStep {
  enum class Action : std::uint8_t { add_learner, promote, remove };

  Action action = Action::add_learner;
  std::string name;

  bool operator==(const MembershipStep&) const = default;
};

/// The next change of etcd's members, or nothing. It keeps an odd number of voters: an even number survives no more
/// failures than one fewer, and has one more host to fail. etcd allows one learner, and changes one member at a time,
/// so the number is even for a moment on the way up. `may_grow` is false once that has lasted too long.
std::optional<MembershipStep> next_membership_step(const std::vector<MemberView>& members, bool may_grow);

}  // namespace drover
