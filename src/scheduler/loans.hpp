#pragma once

#include <optional>
#include <span>
#include <string>

#include "state/state.hpp"

namespace drover {

/// Which replicas run on lent room, as one Job within its namespace's guarantee sees it. Those are the replicas of
/// other namespaces' Jobs of its own priority that no guarantee stands behind.
class Loans {
 public:
  Loans(const State& state, std::string ns, std::int64_t priority);

  /// Whether the replica runs on lent room, even once those `taken` have gone.
  bool is_lent(const Replica& replica, std::span<const Replica* const> taken = {}) const;
  /// When the replica has had its minimum run time.
  Time due(const Replica& replica, Time now) const;

 private:
  const State& state_;
  std::string ns_;
  std::int64_t priority_;
  /// By namespace: what its stopping replicas are still charged.
  NameMap<Resources> stopping_;
};

}  // namespace drover
