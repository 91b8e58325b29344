#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "base/task.hpp"

namespace drover {

/// A thread for calls that block. Jobs run in order, and those given are finished before it is destroyed.
class Worker {
 public:
  Worker();
  ~Worker();

  /// The job runs even if the task is cancelled, so it must own what it uses.
  template <class T>
  Task<T> run(std::function<T()> job) {
    const Loop& loop = co_await CurrentLoop();
    if (loop.is_simulated()) co_return job();
    const auto result = std::make_shared<T>();
    co_await Suspend([&](Waker wake) {
      enqueue([result, job = std::move(job), wake = std::move(wake)] {
        *result = job();
        wake();
      });
    });
    co_return std::move(*result);
  }

 private:
  void enqueue(std::function<void()> job);
  void work();

  std::mutex mutex_;
  std::condition_variable arrived_;
  /// An empty job ends the thread.
  std::deque<std::function<void()>> jobs_;
  std::thread thread_;
};

}  // namespace drover
