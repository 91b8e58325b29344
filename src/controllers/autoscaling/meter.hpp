#pragma once

#include "dispatcher/dispatcher.hpp"

namespace drover {

/// Asks nodes for readings, and turns counters into rates by remembering the last of each.
class Meter {
 public:
  explicit Meter(Dispatcher& nodes) : nodes_(nodes) {}

  /// By node. A node that does not answer holds up none of the others for long.
  Task<> measure(const NameMap<wire::UsageQuery>& queries);
  /// Lets go of the readings in slices. Those of a large cluster take too long to free in one turn.
  Task<> forget();

  /// In cores, bytes or the metric's unit, and for a counter, how much it grows in a second. An error says why there
  /// is none, of the replica or the proxy.
  Result<double> value(std::string_view node, std::string_view subject, std::string_view key) const;

 private:
  Dispatcher& nodes_;
  NameMap<Result<wire::Usage>> latest_;
  NameMap<Result<wire::Usage>> before_;
};

Task<Result<wire::Usage>> ask_for_usage(Dispatcher& nodes, std::string node, wire::UsageQuery query);

}  // namespace drover
