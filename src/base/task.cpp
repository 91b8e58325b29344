#include "base/task.hpp"

#include "base/waiting.hpp"

namespace drover {

void Waker::operator()() const {
  if (!sleeper_) return;
  loop_->post([sleeper = sleeper_] {
    if (const std::coroutine_handle<> task = std::exchange(*sleeper, {})) task.resume();
  });
}

void Scope::spawn(Task<> task) {
  const std::uint64_t id = spawned_++;
  const auto handle = tasks_.emplace(id, supervise(std::move(task), id)).first->second.handle_;
  handle.promise().loop = &loop_;
  handle.resume();
}

void Scope::cancel() {
  while (!tasks_.empty()) tasks_.extract(std::prev(tasks_.end()));
}

Task<> Scope::supervise(Task<> task, std::uint64_t id) {
  struct Retire : std::suspend_always {
    Scope* scope;
    std::uint64_t id;
    // This destroys the coroutine that awaits it, which is allowed once that is suspended.
    void await_suspend(std::coroutine_handle<> /*self*/) const { scope->tasks_.extract(id); }
  };
  co_await yield();
  co_await task;
  co_await Retire{{}, this, id};
}

}  // namespace drover
