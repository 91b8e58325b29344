#pragma once

#include <list>
#include <optional>
#include <vector>

#include "base/task.hpp"

namespace drover {

Task<> sleep(Duration delay);
/// Waits until the task is cancelled.
Task<> forever();
/// Lets everything else that is ready run first.
Task<> yield();
/// Runs both until either ends, and cancels the other.
Task<> first_of(Task<> one, Task<> other);

/// Runs the tasks concurrently until all have ended.
Task<> all_of(std::vector<Task<>> tasks);

/// Keeps what `task` returns in `result`, unless that holds something by then.
template <class T>
Task<> keep_result(Task<T> task, std::optional<T>& result) {
  T returned = co_await task;
  if (!result) result.emplace(std::move(returned));
}

/// Runs both tasks, returns the result of the first to end, and cancels the other.
template <class T>
Task<T> race(Task<T> one, Task<T> other) {
  std::optional<T> result;
  co_await first_of(keep_result(std::move(one), result), keep_result(std::move(other), result));
  if (!result) std::terminate();
  co_return std::move(*result);
}

/// What `task` returns, or `error` if `interruption` ends first.
template <class T>
Task<Result<T>> unless(Task<> interruption, Error error, Task<Result<T>> task) {
  std::optional<Result<T>> result;
  co_await first_of(keep_result(std::move(task), result), std::move(interruption));
  co_return std::move(result).value_or(Failure(std::move(error)));
}

template <class T>
Task<Result<T>> with_timeout(Duration limit, Task<Result<T>> task, Code code = Code::unavailable) {
  return unless(sleep(limit), {code, "no answer within " + format_duration(limit)}, std::move(task));
}

/// Wakes the tasks that wait on it. It remembers nothing, so wait in a loop that checks a condition.
class Signal {
 public:
  void notify();
  Task<> wait();
  /// Like `wait`, but also ends after `limit`.
  Task<> wait_for(Duration limit);

 private:
  void enlist(Waker waker);

  std::vector<Waker> waiters_;
};

/// Lets a few tasks through at a time, in order of arrival. It must outlive them.
class Semaphore {
  using Line = std::list<Waker>;

 public:
  /// A place in the line, and then a permit. Destroying it gives up either.
  class Turn {
   public:
    explicit Turn(Semaphore& semaphore);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    Task<> wait();

   private:
    Semaphore& semaphore_;
    Line::iterator place_;
  };

  explicit Semaphore(std::size_t permits) : permits_(permits) {}

 private:
  bool admits(Line::iterator place);

  std::size_t permits_;
  Line line_;
};

}  // namespace drover
