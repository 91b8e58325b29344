#pragma once

#include <coroutine>
#include <exception>
#include <memory>
#include <optional>
#include <utility>

#include "base/loop.hpp"

namespace drover {

namespace detail {

struct PromiseBase {
  struct ResumeCaller : std::suspend_always {
    template <class Promise>
    std::coroutine_handle<> await_suspend(std::coroutine_handle<Promise> finished) const noexcept {
      return finished.promise().caller;
    }
  };

  static std::suspend_always initial_suspend() { return {}; }
  static ResumeCaller final_suspend() noexcept { return {}; }
  static void unhandled_exception() { std::terminate(); }

  Loop* loop = nullptr;
  std::coroutine_handle<> caller = std::noop_coroutine();
};

template <class T>
struct Promise : PromiseBase {
  void return_value(T returned) { value.emplace(std::move(returned)); }
  T take() {
    if (!value) std::terminate();
    return std::move(*value);
  }
  std::optional<T> value;
};

template <>
struct Promise<void> : PromiseBase {
  static void return_void() {}
  static void take() {}
};

}  // namespace detail

/// A coroutine that starts when it is awaited, on the loop of its caller. Destroying it cancels it: its locals are
/// destroyed where it waits, and it is never resumed. Arguments taken by reference must outlive it.
template <class T = void>
class [[nodiscard]] Task {
 public:
  struct promise_type : detail::Promise<T> {
    Task get_return_object() { return Task(std::coroutine_handle<promise_type>::from_promise(*this)); }
  };

  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  Task& operator=(Task&&) = delete;
  ~Task() {
    if (handle_) handle_.destroy();
  }

  bool await_ready() const { return false; }
  template <class Promise>
  std::coroutine_handle<> await_suspend(std::coroutine_handle<Promise> caller) {
    handle_.promise().loop = caller.promise().loop;
    handle_.promise().caller = caller;
    return handle_;
  }
  T await_resume() { return handle_.promise().take(); }

 private:
  friend class Scope;
  explicit Task(std::coroutine_handle<promise_type> handle) : handle_(handle) {}

  std::coroutine_handle<promise_type> handle_;
};

/// Resumes one suspended task, later and on its own loop, unless it has been resumed or cancelled by then.
/// Any thread may call it, any number of times.
class Waker {
 public:
  Waker() = default;
  Waker(Loop& loop, std::shared_ptr<std::coroutine_handle<>> sleeper) : loop_(&loop), sleeper_(std::move(sleeper)) {}

  void operator()() const;
  /// True once the task has been resumed or cancelled. Call this only on the task's own thread.
  bool is_spent() const { return !sleeper_ || !*sleeper_; }
  Loop& loop() const { return *loop_; }

 private:
  Loop* loop_ = nullptr;
  std::shared_ptr<std::coroutine_handle<>> sleeper_;
};

/// `co_await Suspend([&](Waker wake) { ... })` waits until `wake` is called. Every other way to wait is built on it.
template <class Arm>
class Suspend {
 public:
  explicit Suspend(Arm arm) : arm_(std::move(arm)) {}
  Suspend(const Suspend&) = delete;
  Suspend& operator=(const Suspend&) = delete;
  ~Suspend() { *sleeper_ = {}; }

  bool await_ready() const { return false; }
  template <class Promise>
  void await_suspend(std::coroutine_handle<Promise> task) {
    *sleeper_ = task;
    arm_(Waker(*task.promise().loop, sleeper_));
  }
  void await_resume() const {}

 private:
  Arm arm_;
  std::shared_ptr<std::coroutine_handle<>> sleeper_ = std::make_shared<std::coroutine_handle<>>();
};

/// `co_await CurrentLoop()` gives the loop that the task runs on, without waiting.
class CurrentLoop : public std::suspend_always {
 public:
  template <class Promise>
  bool await_suspend(std::coroutine_handle<Promise> task) {
    loop_ = task.promise().loop;
    return false;
  }
  Loop& await_resume() const { return *loop_; }

 private:
  Loop* loop_ = nullptr;
};

/// Owns tasks that run in the background, and cancels them when it goes. Declare it after what they use.
/// A task must not destroy or cancel its own scope.
class Scope {
 public:
  explicit Scope(Loop& loop) : loop_(loop) {}
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() { cancel(); }

  /// The task starts on a later turn of the loop.
  void spawn(Task<> task);
  void cancel();
  bool empty() const { return tasks_.empty(); }

 private:
  Task<> supervise(Task<> task, std::uint64_t id);

  Loop& loop_;
  std::map<std::uint64_t, Task<>> tasks_;
  std::uint64_t spawned_ = 0;
};

}  // namespace drover
