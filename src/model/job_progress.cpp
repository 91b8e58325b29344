#include "model/job_progress.hpp"

#include <algorithm>

namespace drover {
namespace {

constexpr Duration first_retry_pause = 1s;
constexpr Duration longest_retry_pause = 1min;
/// A gang has one count of restarts, which is filed under this index.
constexpr std::int64_t gang_index = 0;

std::string summary_of_array(const Job& job, const JobStatus& status) {
  Strings parts;
  const auto tell = [&](const IndexSet& indexes, std::string_view fate) {
    if (!indexes.empty()) parts.push_back(fmt::format("{} {} ({})", indexes.size(), fate, indexes.short_text()));
  };
  tell(status.failed_indexes, "failed");
  tell(status.cancelled_indexes, "cancelled");
  return fmt::format("{} of {} indexes succeeded, {}; to run those again: drover retry {}{}", status.succeeded,
                     job.spec.wanted(), join(parts, ", "), job.meta.name,
                     job.meta.ns == "default" ? "" : " -n " + job.meta.ns);
}

}  // namespace

bool JobProgress::is_open(std::int64_t index) const { return std::ranges::binary_search(status.open, index); }

const IndexTries* JobProgress::find_tries(std::int64_t index) const {
  const auto found = std::ranges::lower_bound(status.tries, index, {}, &IndexTries::index);
  return found != status.tries.end() && found->index == index ? &*found : nullptr;
}

IndexTries& JobProgress::tries_of(std::int64_t index) {
  const auto found = std::ranges::lower_bound(status.tries, index, {}, &IndexTries::index);
  return found != status.tries.end() && found->index == index ? *found : *status.tries.insert(found, {index});
}

Time JobProgress::retry_time(std::int64_t index) const {
  const IndexTries* tries = find_tries(index);
  return tries == nullptr ? Time() : tries->retry_at;
}

bool JobProgress::has_started_again(std::int64_t index, std::int64_t restarts) const {
  const IndexTries* tries = find_tries(index);
  return tries != nullptr && tries->restarts > restarts;
}

bool JobProgress::is_of_this_start(std::int64_t restarts) const {
  const IndexTries* tries = find_tries(gang_index);
  return !job_.spec.nodes || restarts == (tries == nullptr ? 0 : tries->restarts);
}

std::int64_t JobProgress::unfinished() const {
  return job_.spec.wanted() - status.succeeded - status.failed_indexes.size() - status.cancelled_indexes.size();
}

void JobProgress::open_up_to(std::int64_t most) {
  const std::optional<JobArray>& array = job_.spec.array;
  if (!array) {
    while (std::ssize(status.open) < most && status.begun < job_.spec.wanted()) status.open.push_back(status.begun++);
    return;
  }
  const std::int64_t lacking = std::min(most, unfinished()) - std::ssize(status.open);
  if (lacking <= 0) return;
  IndexSet opened;
  for (const std::int64_t index : status.open) opened.insert(index);
  const IndexSet waiting = array->indexes.without(status.succeeded_indexes)
                               .without(status.failed_indexes)
                               .without(status.cancelled_indexes)
                               .without(opened);
  for (const std::int64_t index : waiting.first(lacking)) {
    status.open.insert(std::ranges::upper_bound(status.open, index), index);
    ++status.begun;
  }
}

std::int64_t JobProgress::count_start(std::int64_t index) {
  const bool was_started = status.started_indexes.contains(index);
  status.started_indexes.insert(index);
  if (!job_.spec.nodes) return was_started ? ++tries_of(index).restarts : 0;
  const IndexTries* tries = find_tries(gang_index);
  return tries == nullptr ? 0 : tries->restarts;
}

void JobProgress::close(std::int64_t index) {
  std::erase(status.open, index);
  const IndexTries* tries = find_tries(index);
  if (job_.spec.nodes || tries == nullptr) return;
  // An index that `retry` may open again goes on counting its restarts, as long as that keeps the status small.
  const bool may_be_retried = status.failed_indexes.contains(index) || status.cancelled_indexes.contains(index);
  if (may_be_retried && tries->restarts > 0 && std::ssize(status.tries) <= most_indexes_at_once) {
    tries_of(index) = {index, tries->restarts};
  } else {
    std::erase_if(status.tries, [&](const IndexTries& one) { return one.index == index; });
  }
}

void JobProgress::end_array_if_over() {
  if (unfinished() > 0) return;
  if (status.failed_indexes.empty()) return status.end(JobPhase::cancelled, "", summary_of_array(job_, status), now_);
  status.end(JobPhase::failed, "FailedIndexes", summary_of_array(job_, status), now_);
}

void JobProgress::count_success(std::int64_t index) {
  if (!is_open(index)) return;
  close(index);
  if (job_.spec.array) status.succeeded_indexes.insert(index);
  if (++status.succeeded < job_.spec.wanted()) return end_array_if_over();
  status.exit_code = 0;
  status.end(JobPhase::succeeded, "", "", now_);
}

void JobProgress::count_failure(std::int64_t index, const RunFailure& failure) {
  status.exit_code = failure.exit_code;
  const std::int64_t earlier = job_.spec.array ? tries_of(index).failures++ : status.failed;
  const Time retry_at = now_ + back_off(first_retry_pause, earlier, longest_retry_pause);
  const bool is_retried = earlier < job_.spec.retries;
  ++status.failed;
  if (job_.spec.array && is_retried) {
    tries_of(index).retry_at = retry_at;
  } else if (job_.spec.array) {
    status.failed_indexes.insert(index);
    close(index);
    end_array_if_over();
  } else if (is_retried) {
    status.retry_at = retry_at;
    restart_gang();
  } else {
    status.end(JobPhase::failed, failure.reason, failure.message, now_);
  }
}

void JobProgress::restart_gang() {
  if (!job_.spec.nodes || status.started_indexes.empty()) return;
  ++tries_of(gang_index).restarts;
  status.started_indexes = {};
  status.open.clear();
  status.begun = status.succeeded = 0;
  open_up_to(job_.spec.wanted());
}

IndexSet JobProgress::cancel(const IndexSet& indexes) {
  IndexSet cancelled =
      indexes.without(status.succeeded_indexes).without(status.failed_indexes).without(status.cancelled_indexes);
  for (const std::int64_t index : cancelled.members()) {
    status.cancelled_indexes.insert(index);
    if (is_open(index)) close(index);
  }
  end_array_if_over();
  return cancelled;
}

void JobProgress::retry(const IndexSet& indexes) {
  status.failed_indexes = status.failed_indexes.without(indexes);
  status.cancelled_indexes = status.cancelled_indexes.without(indexes);
  status.begun = std::min(status.begun, job_.spec.wanted() - unfinished() + std::ssize(status.open));
  if (!status.has_ended()) return;
  restart_gang();
  for (IndexTries& tries : status.tries) tries = {tries.index, tries.restarts};
  status.phase = status.workload.empty() ? JobPhase::waiting : JobPhase::queued;
  status.reason.clear();
  status.message.clear();
  status.failed = status.failed_indexes.size();
  status.exit_code.reset();
  // The deadline begins anew.
  status.started = status.finished = status.idle_ends = {};
}

}  // namespace drover
