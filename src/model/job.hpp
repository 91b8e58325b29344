#pragma once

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

struct JobSpec {
  /// Empty if no person made the Job.
  std::string user;
  std::int64_t parallelism = 1;
  std::optional<std::int64_t> completions;
  std::int64_t retries = 0;
  std::optional<Duration> deadline;
  std::optional<Duration> time_limit;
  std::optional<Duration> delete_after;
  Strings after;
  std::vector<Dependency> dependencies;
  bool reruns = false;
  bool is_suspended = false;
  bool has_service_variables = false;
  bool all_or_nothing = false;
  std::optional<std::int64_t> priority;
  Placement placement;
  StopPolicy stop;
  Duration lost_after = 5min;
  std::optional<JobSchedule> schedule;
  Template replica_template;

  std::int64_t wanted() const { return completions.value_or(parallelism); }
  /// The spec of the Workload that runs the Job's replicas.
  WorkloadSpec workload_spec() const;

  static void describe(Fields<JobSpec>& fields);
};

enum class JobPhase : std::uint8_t { waiting, queued, running, succeeded, failed, scheduled, suspended };
constexpr std::array<std::string_view, 7> names_of(JobPhase /*unused*/) {
  return {"Waiting", "Queued", "Running", "Succeeded", "Failed", "Scheduled", "Suspended"};
}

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
  Time started;
  Time finished;
  Time retry_at;
  std::int64_t observed_generation = 0;
  Time last_due;
  Time next_due;
  std::string last_job;
  ImagePins images;

  bool has_ended() const { return phase == JobPhase::succeeded || phase == JobPhase::failed; }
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
