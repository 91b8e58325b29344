#include "controllers/workloads/job_actions.hpp"

#include "cluster/events.hpp"
#include "controllers/workloads/jobs.hpp"
#include "model/job_progress.hpp"

namespace drover {
namespace {

Result<> check_job_action(const Job& job, const std::optional<IndexSet>& indexes) {
  if (job.spec.schedule)
    return fail(Code::bad_request, "{} has a schedule, and runs nothing itself; name one of its Jobs, or pause it",
                job.title());
  if (job.meta.is_being_deleted()) return fail(Code::conflict, "{} is being deleted", job.title());
  if (!indexes) return {};
  const std::optional<JobArray>& array = job.spec.array;
  if (!array) return fail(Code::bad_request, "{} is not an array, so it can only be named as a whole", job.title());
  if (const IndexSet unknown = indexes->without(array->indexes); !unknown.empty())
    return fail(Code::bad_request, "{} has no index {}; it has {}", job.title(), unknown.short_text(),
                array->indexes.short_text());
  return {};
}

std::string words_for_indexes(const IndexSet& indexes) {
  return fmt::format("{} {}", indexes.size() == 1 ? "index" : "indexes", indexes.short_text());
}

}  // namespace

Result<JobActionOutcome> cancel_job(Transaction& transaction, const Job& job, const std::optional<IndexSet>& indexes,
                                    std::string_view by) {
  TRY(check_job_action(job, indexes));
  if (job.status.has_ended()) return JobActionOutcome{};
  const std::string by_whom = by.empty() ? "" : fmt::format(" by {}", by);
  JobProgress progress(job, transaction.now());
  JobActionOutcome outcome{true};
  if (const std::optional<JobArray>& array = job.spec.array)
    outcome.indexes = progress.cancel(indexes.value_or(array->indexes));
  if (!indexes) {
    const std::string summary = job.spec.array ? "; " + progress.status.message : "";
    progress.status.end(JobPhase::cancelled, "", fmt::format("it was cancelled{}{}", by_whom, summary),
                        transaction.now());
  } else if (outcome.indexes.empty()) {
    return JobActionOutcome{};
  } else if (!progress.status.has_ended()) {
    record_event(transaction, job, Severity::normal, "Cancelled", words_for_indexes(outcome.indexes) + by_whom);
  }
  set_job_status(transaction, job, progress.status);
  return outcome;
}

Result<JobActionOutcome> retry_job(Transaction& transaction, const Job& job, const std::optional<IndexSet>& indexes) {
  TRY(check_job_action(job, indexes));
  const JobStatus& status = job.status;
  if (status.phase == JobPhase::succeeded)
    return fail(Code::conflict, "{} has succeeded, so there is nothing to run again", job.title());
  JobProgress progress(job, transaction.now());
  IndexSet unsuccessful = status.failed_indexes;
  for (const std::int64_t index : status.cancelled_indexes.members()) unsuccessful.insert(index);
  if (!status.has_ended() && unsuccessful.empty())
    return fail(Code::conflict, "{} is {}, and nothing of it has failed for good", job.title(), name_of(status.phase));
  if (const IndexSet others = indexes.value_or(IndexSet()).without(unsuccessful); !others.empty())
    return fail(Code::conflict, "only what has failed or was cancelled runs again, and that is not so of {} of {}",
                words_for_indexes(others), job.title());
  if (indexes && status.has_ended() && progress.unfinished() > 0)
    return fail(Code::conflict, "{} ended before all its indexes had run, so it can only be retried as a whole",
                job.title());
  const IndexSet chosen = indexes.value_or(unsuccessful);
  progress.retry(chosen);
  record_event(transaction, job, Severity::normal, "Retried",
               chosen.empty() ? "what has not succeeded runs again" : words_for_indexes(chosen));
  set_job_status(transaction, job, progress.status);
  return JobActionOutcome{true, chosen};
}

}  // namespace drover
