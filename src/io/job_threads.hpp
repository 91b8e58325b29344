#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>

#include "base/task.hpp"

namespace drover {

/// Runs each job on a new thread, which ends with it. So a job may block for long, and may move its thread into another
/// namespace or root folder. The jobs are finished before this is destroyed.
class JobThreads {
 public:
  JobThreads() = default;
  JobThreads(const JobThreads&) = delete;
  JobThreads& operator=(const JobThreads&) = delete;
  ~JobThreads();

  /// The job runs on even if the task is cancelled, so it must own what it uses.
  template <class T>
  Task<T> run(std::function<T()> job) {
    const auto result = std::make_shared<T>();
    co_await Suspend([&](Waker wake) {
      start([result, job = std::move(job), wake = std::move(wake)]() mutable {
        *result = std::exchange(job, nullptr)();
        wake();
      });
    });
    co_return std::move(*result);
  }

  /// For a job that nobody waits for.
  void start(std::function<void()> job);

 private:
  std::mutex mutex_;
  std::condition_variable ended_;
  std::size_t running_ = 0;
};

}  // namespace drover
