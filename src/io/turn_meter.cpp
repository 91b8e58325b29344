#include "io/turn_meter.hpp"

#include <algorithm>
#include <ctime>
#include <utility>

namespace drover {
namespace {

TurnMeter::Span thread_cpu_time() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + TurnMeter::Span(time.tv_nsec);
}

}  // namespace

TurnMeter& TurnMeter::of_this_thread() {
  thread_local TurnMeter meter;
  return meter;
}

void TurnMeter::start() { cpu_time_ = thread_cpu_time(); }

void TurnMeter::end_turn() {
  // The CPU clock costs a system call, which is more than most turns take.
  const auto now = std::chrono::steady_clock::now();
  if (now - last_reading_ < std::chrono::milliseconds(1)) return;
  last_reading_ = now;
  const Span before = std::exchange(cpu_time_, thread_cpu_time());
  const Span length = cpu_time_ - before;

  if (length > longest_fair_turn) ++stalls_;
  while (!records_.empty() && records_.back().length <= length) records_.pop_back();
  while (!records_.empty() && now - records_.front().ended > memory) records_.pop_front();
  records_.push_back({now, length});
}

TurnMeter::Span TurnMeter::longest_within(Span window) const {
  const auto first = std::ranges::lower_bound(records_, std::chrono::steady_clock::now() - window, {}, &Turn::ended);
  return first == records_.end() ? Span() : first->length;
}

}  // namespace drover
