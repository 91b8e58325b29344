#include "base/waiting.hpp"

namespace drover {
namespace {

Task<> then(Task<> task, Loop::Action action) {
  co_await task;
  action();
}

}  // namespace

Task<> sleep(Duration delay) {
  std::optional<Loop::Timer> timer;
  co_await Suspend([&](const Waker& wake) { timer.emplace(wake.loop(), delay, wake); });
}

Task<> forever() { co_await std::suspend_always(); }

Task<> yield() {
  co_await Suspend([](const Waker& wake) { wake(); });
}

Task<> first_of(Task<> one, Task<> other) {
  Scope scope(co_await CurrentLoop());
  co_await Suspend([&](const Waker& wake) {
    scope.spawn(then(std::move(one), wake));
    scope.spawn(then(std::move(other), wake));
  });
}

Task<> all_of(std::vector<Task<>> tasks) {
  std::size_t left = tasks.size();
  Signal ended;
  Scope scope(co_await CurrentLoop());
  for (Task<>& task : tasks) {
    scope.spawn(then(std::move(task), [&] {
      --left;
      ended.notify();
    }));
  }
  while (left > 0) co_await ended.wait();
}

void Signal::notify() {
  for (const Waker& wake : std::exchange(waiters_, {})) wake();
}

void Signal::enlist(Waker waker) {
  if (waiters_.size() == waiters_.capacity()) std::erase_if(waiters_, std::mem_fn(&Waker::is_spent));
  waiters_.push_back(std::move(waker));
}

Task<> Signal::wait() {
  co_await Suspend([this](Waker wake) { enlist(std::move(wake)); });
}

Task<> Signal::wait_for(Duration limit) {
  std::optional<Loop::Timer> timer;
  co_await Suspend([&](const Waker& wake) {
    timer.emplace(wake.loop(), limit, wake);
    enlist(wake);
  });
}

bool Semaphore::admits(Line::iterator place) {
  auto ahead = line_.begin();
  for (std::size_t i = 0; i < permits_; ++i, ++ahead) {
    if (ahead == place) return true;
  }
  return false;
}

Semaphore::Turn::Turn(Semaphore& semaphore)
    : semaphore_(semaphore), place_(semaphore.line_.emplace(semaphore.line_.end())) {}

Semaphore::Turn::~Turn() {
  const bool held = semaphore_.admits(place_);
  Line& line = semaphore_.line_;
  line.erase(place_);
  if (held && line.size() >= semaphore_.permits_) {
    (*std::next(line.begin(), static_cast<std::ptrdiff_t>(semaphore_.permits_) - 1))();
  }
}

Task<> Semaphore::Turn::wait() {
  if (!semaphore_.admits(place_)) co_await Suspend([this](Waker wake) { *place_ = std::move(wake); });
}

}  // namespace drover
