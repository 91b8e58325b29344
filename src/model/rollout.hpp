#pragma once

#include "model/fields.hpp"
#include "model/portion.hpp"

namespace drover {

enum class Strategy : std::uint8_t { rolling, recreate, canary, blue_green };
constexpr std::array<std::string_view, 4> names_of(Strategy /*unused*/) {
  return {"rolling", "recreate", "canary", "blueGreen"};
}

enum class OnFailure : std::uint8_t { rollback, pause };
constexpr std::array<std::string_view, 2> names_of(OnFailure /*unused*/) { return {"rollback", "pause"}; }

struct CanaryStep {
  CountOrPercent replicas;
  std::optional<Duration> wait;

  static void describe(Fields<CanaryStep>& fields);
};

struct RollbackPace {
  CountOrPercent surge{1};
  CountOrPercent unavailable;

  static void describe(Fields<RollbackPace>& fields);
};

struct RolloutPolicy {
  Strategy strategy = Strategy::rolling;
  CountOrPercent surge{1};
  CountOrPercent unavailable;
  std::vector<CanaryStep> steps;
  bool auto_promote = true;
  Duration keep = 5min;
  Duration verify = 5s;
  Duration watch = 5min;
  Duration deadline = 10min;
  OnFailure on_failure = OnFailure::rollback;
  bool paused = false;
  std::optional<RollbackPace> rollback;
  bool shares_data = false;

  static void describe(Fields<RolloutPolicy>& fields);
};

enum class RolloutPhase : std::uint8_t { complete, progressing, waiting, verifying, failing, failed };
constexpr std::array<std::string_view, 6> names_of(RolloutPhase /*unused*/) {
  return {"Complete", "Progressing", "Waiting", "Verifying", "Failing", "Failed"};
}

struct RolloutFailure {
  std::string revision;
  std::int64_t generation = 0;
  std::string reason;
  std::string message;
  std::string replica;
  std::string log;

  static void describe(Fields<RolloutFailure>& fields);
};

/// The values of a `blueGreen` rollout's `step`, after 0.
inline constexpr std::int64_t promoted_step = 1;
inline constexpr std::int64_t switched_step = 2;

/// The time after a rollout in which its replicas can still fail it.
struct RolloutWatch {
  Time since;
  Time until;
  std::int64_t restarts = 0;
  Time unready_since;
  std::string earlier;

  static void describe(Fields<RolloutWatch>& fields);
};

struct RolloutStatus {
  RolloutPhase phase = RolloutPhase::complete;
  std::string stable;
  std::string previous;
  bool is_rollback = false;
  std::int64_t step = 0;
  Time until;
  Time deadline;
  Time keep_until;
  std::int64_t served = 0;
  std::int64_t progress = 0;
  std::int64_t updated = 0;
  std::int64_t outdated = 0;
  std::optional<RolloutFailure> failure;
  std::optional<RolloutWatch> watch;

  bool is_under_way() const { return phase != RolloutPhase::complete; }
  /// True while the rollout moves away from a revision that has worked. Such a rollout can fail, and only the rollout
  /// itself starts replicas of the new revision.
  bool is_on_trial() const { return is_under_way() && !is_rollback && !stable.empty(); }

  static void describe(Fields<RolloutStatus>& fields);
};

enum class VictimOrder : std::uint8_t { usual, oldest, newest, outdated, busiest_node };
constexpr std::array<std::string_view, 5> names_of(VictimOrder /*unused*/) {
  return {"default", "oldest", "newest", "outdated", "busiestNode"};
}

/// A replica that has this label with the value `true` is removed last.
inline constexpr std::string_view busy_label = "drover.dev/busy";

struct VictimPolicy {
  VictimOrder order = VictimOrder::usual;
  std::string hook;
  Duration timeout = 5s;

  static void describe(Fields<VictimPolicy>& fields);
};

/// Why some of a workload's replicas are to go. `scale_filter` is a `scale -f` that picks among them itself.
enum class VictimOccasion : std::uint8_t { scale_down, scale_filter, seize, rollout, rebalance };
constexpr std::array<std::string_view, 5> names_of(VictimOccasion /*unused*/) {
  return {"ScaleDown", "ScaleFilter", "Seize", "Rollout", "Rebalance"};
}

/// A question to the victims' hook, and its answer.
struct VictimChoice {
  std::int64_t count = 0;
  Time asked;
  bool is_settled = false;
  /// Empty if the hook has failed.
  Strings names;
  VictimOccasion occasion = VictimOccasion::scale_down;
  /// While the question is open. A scale-down has none, since its candidates follow from the counts.
  Strings candidates;

  static void describe(Fields<VictimChoice>& fields);
};

}  // namespace drover
