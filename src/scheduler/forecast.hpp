#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "state/state.hpp"

namespace drover {

/// Why a Job in the queue has not started.
enum class WaitReason : std::uint8_t {
  /// The Job is at the head, and waits for running work to end.
  resources,
  /// The same, and room is kept for it.
  reserved,
  /// A Job with a better priority is ahead of it.
  priority,
  /// Jobs of its own priority are ahead of it.
  fair_share,
  quota,
  /// No node could hold it, even if all Jobs there ended.
  no_node,
  /// A Secret, a volume or the like is in the way.
  blocked,
};
constexpr std::array<std::string_view, 7> names_of(WaitReason /*unused*/) {
  return {"Resources", "Reserved", "Priority", "FairShare", "Quota", "NoNode", "Blocked"};
}

struct QueuedJob {
  const Job* job = nullptr;
  /// From 1, among the Jobs of all namespaces.
  std::size_t place = 0;
  WaitReason reason = WaitReason::resources;
  /// The reason as a sentence. It names no other Job.
  std::string message;
  /// When it starts if every Job runs to its time limit and no other is submitted. Nothing if that depends on a Job
  /// with no limit, or if the place is past `most_forecast`.
  std::optional<Time> start;
};

inline constexpr std::size_t most_forecast = 1'000;

struct ForecastPage {
  /// Empty for all Jobs. It changes no Job's place.
  std::function<bool(std::string_view ns, std::string_view user)> shows;
  /// Of the Jobs that are shown, how many to pass over, and how many to give.
  std::size_t offset = 0;
  std::size_t limit = 100;
};

struct Forecast {
  std::vector<QueuedJob> jobs;
  /// How many Jobs `shows` accepts, on all pages.
  std::size_t total = 0;
};

/// The Jobs that wait for room, in the order in which they are expected to be offered it. A Job of which some replicas
/// run is among them while others wait. Its cost follows the place of the last Job on the page.
Forecast forecast(const State& state, Time now, const ForecastPage& page);

}  // namespace drover
