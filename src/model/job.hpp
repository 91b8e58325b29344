#pragma once

#include "model/booking.hpp"
#include "model/index_set.hpp"
#include "model/workload.hpp"

namespace drover {

enum class Overlap : std::uint8_t { skip, queue, replace, allow };
constexpr std::array<std::string_view, 4> names_of(Overlap /*unused*/) { return {"skip", "queue", "replace", "allow"}; }

struct JobSchedule {
  std::string cron;
  std::string time_zone = "UTC";
  Overlap overlap = Overlap::skip;
  std::int64_t keep = 3;
  bool paused = false;
  std::optional<Duration> start_within;

  static void describe(Fields<JobSchedule>& fields);
};

enum class CheckpointSignal : std::uint8_t { term, interrupt, hup, quit, usr1, usr2 };
constexpr std::array<std::string_view, 6> names_of(CheckpointSignal /*unused*/) {
  return {"SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2"};
}

/// How a replica is told to save its work before it is stopped.
struct CheckpointPolicy {
  CheckpointSignal signal = CheckpointSignal::term;
  Duration time = 1min;

  static void describe(Fields<CheckpointPolicy>& fields);
};

inline constexpr std::int64_t most_gang_nodes = 256;

struct JobSpec {
  /// Empty if no person made the Job.
  std::string user;
  /// As it was written. `at_once` is what holds, also for an array and for a gang.
  std::int64_t parallelism = 1;
  std::optional<std::int64_t> completions;
  std::optional<JobArray> array;
  /// Set for a gang: how many ranks it has.
  std::optional<std::int64_t> nodes;
  std::int64_t retries = 0;
  std::optional<Duration> deadline;
  std::optional<Duration> time_limit;
  std::optional<CheckpointPolicy> checkpoint;
  std::optional<Duration> delete_after;
  Strings after;
  std::vector<Dependency> dependencies;
  bool reruns = false;
  bool is_suspended = false;
  bool has_service_variables = false;
  bool all_or_nothing = false;
  bool waits_for_nodes = false;
  std::optional<std::int64_t> priority;
  Placement placement;
  StopPolicy stop;
  Duration lost_after = 5min;
  std::optional<JobSchedule> schedule;
  Template replica_template;

  /// How many indexes the Job has.
  std::int64_t wanted() const;
  /// How many of them may run at once.
  std::int64_t at_once() const;
  bool is_placed_together() const { return all_or_nothing || nodes.has_value(); }
  /// `stop`, with the checkpoint's time as its timeout.
  StopPolicy stop_policy() const;
  /// How long after `Run::started` a replica is signalled. Nothing without a time limit.
  std::optional<Duration> time_to_signal() const;
  /// How long after `Run::started` it is killed, and so has given up its room.
  std::optional<Duration> longest_run() const;
  /// The spec of the Workload that runs the Job's replicas.
  WorkloadSpec workload_spec() const;

  static void describe(Fields<JobSpec>& fields);
};

enum class JobPhase : std::uint8_t { waiting, queued, running, succeeded, failed, scheduled, suspended, cancelled };
constexpr std::array<std::string_view, 8> names_of(JobPhase /*unused*/) {
  return {"Waiting", "Queued", "Running", "Succeeded", "Failed", "Scheduled", "Suspended", "Cancelled"};
}

/// What an open index has been through, if it has failed or been restarted.
struct IndexTries {
  std::int64_t index = 0;
  std::int64_t restarts = 0;
  /// These two are kept only for an array, whose indexes are retried apart.
  std::int64_t failures = 0;
  Time retry_at;

  static void describe(Fields<IndexTries>& fields);
};

struct JobStatus {
  JobPhase phase = JobPhase::waiting;
  std::string reason;
  std::string message;
  std::string workload;
  NameMap<JobPhase> after;
  std::int64_t succeeded = 0;
  std::int64_t failed = 0;
  std::optional<std::int64_t> exit_code;
  std::int64_t begun = 0;
  std::vector<std::int64_t> open;
  /// In order of index.
  std::vector<IndexTries> tries;
  IndexSet started_indexes;
  /// These three are kept only for an array.
  IndexSet succeeded_indexes;
  IndexSet failed_indexes;
  IndexSet cancelled_indexes;
  /// While some replicas run: whether others wait for room, which keeps the Job in the queue.
  bool wants_more = false;
  std::optional<Booking> booking;
  Time started;
  Time finished;
  Time retry_at;
  Time idle_ends;
  std::int64_t observed_generation = 0;
  Time last_due;
  Time next_due;
  std::string last_job;
  ImagePins images;

  bool has_ended() const { return phase == JobPhase::succeeded || has_ended_badly(); }
  bool has_ended_badly() const { return phase == JobPhase::failed || phase == JobPhase::cancelled; }
  void end(JobPhase outcome, std::string why, std::string words, Time now);

  static void describe(Fields<JobStatus>& fields);
};

struct Job : Resource<Job> {
  JobSpec spec;
  JobStatus status;

  std::string workload_name() const { return "job-" + meta.name; }

  static const Kind& info();
  static void describe(Fields<Job>& fields);
};

}  // namespace drover
