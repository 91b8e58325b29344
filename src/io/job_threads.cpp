#include "io/job_threads.hpp"

#include <thread>

#include "io/process.hpp"

namespace drover {

JobThreads::~JobThreads() {
  std::unique_lock lock(mutex_);
  ended_.wait(lock, [this] { return running_ == 0; });
}

void JobThreads::start(std::function<void()> job) {
  const std::lock_guard starting(mutex_);
  ++running_;
  std::thread([this, job = std::move(job)]() mutable {
    block_all_signals();
    std::exchange(job, nullptr)();
    const std::lock_guard ending(mutex_);
    --running_;
    ended_.notify_all();
  }).detach();
}

}  // namespace drover
