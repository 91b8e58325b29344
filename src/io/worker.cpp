#include "io/worker.hpp"

namespace drover {

Worker::Worker() : thread_(&Worker::work, this) {}

Worker::~Worker() {
  enqueue(nullptr);
  thread_.join();
}

void Worker::enqueue(std::function<void()> job) {
  const std::scoped_lock lock(mutex_);
  jobs_.push_back(std::move(job));
  arrived_.notify_one();
}

void Worker::work() {
  while (true) {
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, [this] { return !jobs_.empty(); });
    const std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    if (!job) return;
    job();
  }
}

}  // namespace drover
