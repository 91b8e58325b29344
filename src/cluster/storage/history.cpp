#include "cluster/storage/history.hpp"

namespace drover {
namespace {

/// The version after a change is either in the state or the version before a later change, so it is not counted.
std::size_t bytes_kept_by(const Change& change) { return change.before ? change.before->stored_size() : 0; }

}  // namespace

void History::restart_at(std::int64_t revision) {
  changes_.clear();
  kept_bytes_ = 0;
  ++restarts_;
  latest_ = revision;
  grown_.notify();
}

void History::append(std::vector<Change> batch) {
  for (; changes_.size() > length || kept_bytes_ > capacity; changes_.pop_front())
    kept_bytes_ -= bytes_kept_by(changes_.front());
  for (const Change& change : batch) {
    kept_bytes_ += bytes_kept_by(change);
    replaced_bytes_ += bytes_kept_by(change);
  }
  latest_ = batch.back().revision;
  std::ranges::move(batch, std::back_inserter(changes_));
  grown_.notify();
}

Result<std::vector<Change>> History::after(std::int64_t revision, std::size_t limit) const {
  const std::int64_t behind = latest_ - revision;
  if (behind < 0 || behind > std::ssize(changes_)) {
    return fail(Code::expired, "resourceVersion {} is outside the history, which runs from {} to {}; list again",
                revision, latest_ - std::ssize(changes_), latest_);
  }
  const auto first = changes_.end() - behind;
  return std::vector(first, first + std::min(behind, static_cast<std::int64_t>(limit)));
}

}  // namespace drover
