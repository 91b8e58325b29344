#pragma once

#include "cluster/cluster.hpp"

// One pass over 100,000 objects is too long for a turn, even if it only gathers them. These go in slices.

namespace drover {

/// Some objects of a kind, in order of namespace and name.
struct ListChunk {
  const Kind& kind;
  /// Empty for all.
  std::string ns;
  /// The chunk begins after this `NAMESPACE/NAME`.
  std::string after;
  std::size_t most = std::numeric_limits<std::uint32_t>::max();
};

/// As they were at `revision`. It fails as `expired` if the history no longer reaches back to that.
Task<Result<std::vector<ObjectPtr>>> list_as_of(const Cluster& cluster, ListChunk stretch, std::int64_t revision);

/// Each is seen as it is when its turn comes. `visit` must not change the state.
Task<> visit_in_slices(const State& state, const Kind& kind, std::string ns, std::function<void(const Object&)> visit);

inline std::string state_key_of(const Object& object) { return qualified(object.meta.ns, object.meta.name); }

}  // namespace drover
