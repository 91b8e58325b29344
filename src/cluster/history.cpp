#include "cluster/history.hpp"

namespace drover {

void History::restart_at(std::int64_t revision) {
  changes_.clear();
  latest_ = revision;
  grown_.notify();
}

void History::append(std::vector<Change> batch) {
  while (changes_.size() > length) changes_.pop_front();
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
