#include "cluster/storage/object_queue.hpp"

#include <algorithm>

namespace drover {
namespace {

constexpr std::uint64_t most_bytes_outlived = 128U << 20U;

}  // namespace

ObjectQueue::ObjectQueue(Cluster& cluster, std::vector<ObjectPtr> objects)
    : left_(std::move(objects)), tasks_(cluster.loop()) {
  std::ranges::reverse(left_);
  if (!left_.empty()) tasks_.spawn(expire(cluster.history()));
}

Task<> ObjectQueue::expire(History& history) {
  const std::uint64_t limit = history.replaced_bytes() + most_bytes_outlived;
  const std::int64_t restarts = history.restarts();
  while (!left_.empty() && history.replaced_bytes() <= limit && history.restarts() == restarts)
    co_await history.wait_for(1h);
  is_expired_ = !left_.empty();
  std::vector<ObjectPtr>().swap(left_);
}

Result<ObjectPtr> ObjectQueue::take() {
  if (is_expired_) return fail(Code::expired, "too much has changed while the reply was being read; ask again");
  ObjectPtr next = std::move(left_.back());
  left_.pop_back();
  if (left_.empty()) left_.shrink_to_fit();
  return next;
}

}  // namespace drover
