#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "decide/plan.hpp"

namespace drover {

/// Chooses nodes for the replicas of one group, remembering the room that it has given out.
/// Among the nodes that fit it prefers one that has not failed the group lately, then fewest of the group, then fewest
/// replicas overall, then the first by name.
class Placer {
 public:
  struct Outcome {
    Strings nodes;
    /// Why there are fewer nodes than were asked for.
    std::optional<Obstacle> refusal;
  };

  Placer(const State& state, const Group& group, const std::vector<NodeFailure>& failures);

  /// Nodes for `count` like replicas. Give a `seat` for one whose seat may hold data.
  Outcome place(const RevisionView& revision, std::int64_t count, std::string_view seat = {});
  /// Why a successor in the seat of `replica` would find no room even once that has gone, or nothing if it would.
  std::optional<Obstacle> refusal_in_place_of(const Replica& replica, const RevisionView& revision) const;
  bool has_failed_on(std::string_view node) const;

 private:
  enum class Verdict : std::uint8_t { not_ready, full, no_cpu, no_memory, port_taken, fits };

  /// What this placer has put on a node.
  struct Booking {
    Resources used;
    std::vector<HostPort> ports;
  };

  /// Where data ties a replica.
  struct Tie {
    std::string node;
    std::string volume;
    std::optional<Obstacle> refusal;
  };

  Tie tie_of(const RevisionView& revision, std::string_view seat) const;
  /// As if the replicas `gone` had left the node.
  Verdict judge(const NodeView& node, const Needs& needs, std::vector<const Replica*> gone = {}) const;
  void book(const NodeView& node, const Needs& needs, Outcome& outcome);
  void spread(const Needs& needs, std::int64_t count, Outcome& outcome);
  Obstacle explain(const Needs& needs, const Tie& tie) const;

  const State& state_;
  const Group& group_;
  const std::vector<NodeFailure>& failures_;
  std::unordered_map<const NodeView*, Booking> booked_;
  NameMap<std::string> new_volume_nodes_;
  const Replica* leaving_ = nullptr;
};

}  // namespace drover
