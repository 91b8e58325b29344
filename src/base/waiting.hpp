#pragma once

#include <list>
#include <optional>
#include <vector>

#include "base/task.hpp"

namespace drover {

Task<> sleep(Duration delay);
/// Lets everything else that is ready run first.
Task<> yield();
/// Runs both until either ends, and cancels the other.
Task<> first_of(Task<> one, Task<> other);

/// Keeps what `task` returns in `result`.
template <class T>
Task<> keep_result(Task<T> task, std::optional<T>& result) {
  result.emplace(co_await task);
}

/// What `task` returns, or an `unavailable` error if it has to be cancelled at `limit`.
template <class T>
Task<Result<T>> with_timeout(Duration limit, Task<Result<T>> task) {
  std::optional<Result<T>> result;
  co_await first_of(keep_result(std::move(task), result), sleep(limit));
  if (!result) co_return fail(Code::unavailable, "no answer within {}", format_duration(limit));
  co_return std::move(*result);
}

/// Wakes the tasks that wait on it. It remembers nothing, so wait in a loop that checks a condition.
class Signal {
 public:
  void notify();
  Task<> wait();
  /// Also ends after `limit`.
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
