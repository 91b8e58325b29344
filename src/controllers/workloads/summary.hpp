#pragma once

#include "plan/plan.hpp"

namespace drover {

/// What was done, or would be done, for one workload, and what is then in its way. The API serves it.
struct Summary {
  struct Stopped {
    std::string name;
    std::string node;
    std::string reason;

    static void describe(Fields<Stopped>& fields);
  };

  /// A replica whose successor starts elsewhere.
  struct Moved {
    std::string name;
    std::string from;
    std::string to;
    ReplacementCause cause = ReplacementCause::update;

    static void describe(Fields<Moved>& fields);
  };

  struct Seized {
    std::string ns;
    std::string workload;
    std::string name;
    std::string container;
    std::string node;
    /// `NAMESPACE/NAME` of an earlier victim that takes its room in turn. Empty if the plan's own workload does.
    std::string by;

    static void describe(Fields<Seized>& fields);
  };

  std::string ns;
  std::string name;
  std::int64_t desired = 0;
  /// `replicas` within the bounds, before it is summed over `per`.
  std::int64_t bounded = 0;
  std::int64_t placed = 0;
  std::int64_t ready = 0;
  /// Replicas of an earlier template that are yet to be replaced.
  std::int64_t outdated = 0;
  /// How many replicas each node gets.
  NameMap<std::int64_t> starts;
  std::vector<Stopped> stops;
  std::vector<Moved> moves;
  std::vector<Seized> seizures;
  /// What the replicas that start will find in each volume.
  NameMap<std::string> volumes;
  Strings adoptions;
  Strings releases;
  std::vector<BlockedReason> blocked_reasons;
  /// The plan's consequences were too many to follow to their end, so there may be more seizures.
  bool is_partial = false;
  /// Stands for the count and the actions, for a change that is to go ahead only if they are still the same.
  std::string digest;

  /// Each kind of action as a word for programs and a phrase for people: "Start", "start 3 replicas on n1 (2), n2".
  std::vector<std::pair<std::string_view, std::string>> actions() const;
  static void describe(Fields<Summary>& fields);
};

}  // namespace drover
