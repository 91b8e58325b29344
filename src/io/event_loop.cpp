#include "io/event_loop.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <boost/asio/post.hpp>

#include "io/turn_meter.hpp"

namespace drover {

namespace asio = boost::asio;

struct EventLoop::Context {
  asio::io_context io{1};
  asio::executor_work_guard<asio::io_context::executor_type> keep_running{io.get_executor()};
};

EventLoop::EventLoop() : context_(std::make_unique<Context>()) {}

EventLoop::~EventLoop() = default;

Time EventLoop::now() const { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

Duration EventLoop::uptime() const {
  return std::chrono::floor<Duration>(std::chrono::steady_clock::now().time_since_epoch());
}

void EventLoop::post(Action action) { asio::post(context_->io, std::move(action)); }

void EventLoop::run(Task<> task) {
  Scope scope(*this);
  scope.spawn(std::move(task));
  TurnMeter& meter = TurnMeter::of_this_thread();
  meter.start();
  while (!scope.empty()) {
    if (context_->io.poll_one() == 0) {
      const std::optional<Duration> due = next_timer();
      if (due) {
        context_->io.run_one_for(*due - uptime());
      } else {
        context_->io.run_one();
      }
    }
    fire_due_timers();
    meter.end_turn();
  }
}

struct Pollable::Descriptor : asio::posix::basic_stream_descriptor<asio::io_context::executor_type> {
  using basic_stream_descriptor::basic_stream_descriptor;
};

Pollable::Pollable(Loop& loop, int fd)
    : fd_(fd),
      descriptor_(std::make_unique<Descriptor>(dynamic_cast<EventLoop&>(loop).context_->io.get_executor(), fd)) {}

Pollable::~Pollable() = default;

Task<> Pollable::wait(For what) {
  co_await Suspend([&](Waker wake) {
    descriptor_->async_wait(what == For::reading ? Descriptor::wait_read : Descriptor::wait_write,
                            [wake = std::move(wake)](const boost::system::error_code& /*unused*/) { wake(); });
  });
}

}  // namespace drover
