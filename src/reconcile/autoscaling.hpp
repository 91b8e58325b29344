#pragma once

#include <deque>

#include "model/autoscaler.hpp"

namespace drover {

/// What was measured of one metric, over the replicas that are past their warm-up.
struct Readings {
  double sum = 0;
  /// What those replicas request of it, if all of them do.
  std::optional<double> requested;
  std::int64_t measured = 0;
  /// The replicas that should have given a value and did not, and why the first of them did not.
  std::int64_t missing = 0;
  std::string trouble;
};

/// All that an Autoscaler goes by.
struct AutoscalerInput {
  Time now;
  /// The workload's `replicas`, how many nodes or groups that is for, and how many its batches add.
  std::int64_t count = 0;
  std::int64_t units = 1;
  std::int64_t in_batches = 0;
  std::int64_t warming = 0;
  /// By the metric's key. The one of `requests` is for the whole workload, and is there only if a route leads to it.
  NameMap<Readings> readings;
  /// A request was made since the last look, or is still open.
  bool has_visitors = false;
  /// By the policy's place in the list.
  std::map<std::size_t, Result<std::int64_t>> webhook_answers;
  /// The node or the group that all this is about, if each is sized separately.
  std::string share;

  std::int64_t total() const { return count * units + in_batches; }
  /// A metric's mean for one replica.
  double mean_of(std::string_view key) const;
};

struct Decision {
  std::int64_t count = 0;
  /// A line for each step of the way to it.
  Strings arithmetic;
  /// What only a person can mend.
  std::string problem;

  static void describe(Fields<Decision>& fields);
};

/// The answers of the recent past, for stabilization. They are not stored, so after a restart the count is taken to
/// have been the answer until then.
class Answers {
 public:
  void note(Time time, std::int64_t answer, Duration kept_for);
  bool empty() const { return all_.empty(); }
  /// The lowest and the highest after `since`, and at least the latest.
  std::pair<std::int64_t, std::int64_t> range_after(Time since) const;

 private:
  std::deque<std::pair<Time, std::int64_t>> all_;
};

/// The count that the workload should have. It is never below the present one on missing data, unless `max` is.
Decision decide_count(const Autoscaler& autoscaler, const AutoscalerInput& input, Answers& answers);

}  // namespace drover
