#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "base/waiting.hpp"

namespace drover {

/// The real loop: the system's clocks, and waiting on file descriptors.
class EventLoop final : public Loop {
 public:
  EventLoop();
  ~EventLoop() override;

  Time now() const override;
  Duration uptime() const override;
  void post(Action action) override;
  bool is_simulated() const override { return false; }

  /// Runs the loop on this thread until `task` ends.
  void run(Task<> task);
  template <class T>
  T run(Task<T> task) {
    std::optional<T> result;
    run(keep_result(std::move(task), result));
    if (!result) std::terminate();
    return std::move(*result);
  }

 private:
  friend class Pollable;
  struct Context;
  std::unique_ptr<Context> context_;
};

/// Owns a file descriptor that does not block, and lets tasks of one EventLoop wait for it.
class Pollable {
 public:
  enum class For : std::uint8_t { reading, writing };

  Pollable(Loop& loop, int fd);
  ~Pollable();

  int fd() const { return fd_; }
  /// Call this only after the system call has said that it would block.
  Task<> wait(For what);

 private:
  struct Descriptor;
  int fd_;
  std::unique_ptr<Descriptor> descriptor_;
};

}  // namespace drover
