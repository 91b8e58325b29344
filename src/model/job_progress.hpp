#pragma once

#include <cstdint>
#include <string>

#include "model/job.hpp"

namespace drover {

/// How many replicas that have ended a Job keeps, with their containers. Of the others, the nodes keep only the logs.
inline constexpr std::int64_t most_runs_kept = 50;

/// How one replica of a Job has failed.
struct RunFailure {
  /// These two become the Job's, if the failure ends it.
  std::string reason;
  std::string message;
  std::optional<std::int64_t> exit_code;
};

/// Keeps the books of a Job's indexes in a copy of its status. An index is open from when it is first given a replica
/// until it has succeeded, or in an array, has used up its retries or is cancelled.
class JobProgress {
 public:
  JobProgress(const Job& job, Time now) : status(job.status), job_(job), now_(now) {}

  bool is_open(std::int64_t index) const;
  /// Before this time the index of an array gets no replica.
  Time retry_time(std::int64_t index) const;
  /// False for a replica of a gang that has been restarted since, so that its end no longer counts.
  bool is_of_this_start(std::int64_t restarts) const;
  /// True if the index has a later run than this, as when this one's node was silent. The later run then decides.
  bool has_started_again(std::int64_t index, std::int64_t restarts) const;
  /// How many indexes have yet to end.
  std::int64_t unfinished() const;

  /// Opens the next indexes, until `most` are open or none is left.
  void open_up_to(std::int64_t most);
  /// Gives how often the index was started before.
  std::int64_t count_start(std::int64_t index);
  /// An index counts once, though it may have run twice, as on a silent node and in its place.
  void count_success(std::int64_t index);
  void count_failure(std::int64_t index, const RunFailure& failure);
  /// Opens all ranks again, also those that have succeeded.
  void restart_gang();

  /// For an array. Leaves alone the indexes that have ended, and gives the others.
  IndexSet cancel(const IndexSet& indexes);
  /// Gives the Job its retries anew. Of an array, that is for `indexes`, which must have failed or been cancelled.
  void retry(const IndexSet& indexes);

  JobStatus status;

 private:
  const IndexTries* find_tries(std::int64_t index) const;
  IndexTries& tries_of(std::int64_t index);
  void close(std::int64_t index);
  void end_array_if_over();

  const Job& job_;
  Time now_;
};

}  // namespace drover
