#include "agent/runtime/native/event_log.hpp"

#include "wire/labels.hpp"

namespace drover {
namespace {

constexpr std::size_t most_events_kept = 256;

class NativeEvents final : public EventFeed {
 public:
  explicit NativeEvents(EventLog& log) : log_(log), next_(log.next()) {}

  Task<Result<std::string>> next() override {
    while (true) {
      CO_TRY_LET(event, co_await log_.read(next_++));
      std::string uid = event.type == "container" ? event.attributes[labels::uid] : "";
      // Whoever made or removed it is looking already.
      if (uid.empty() || !is_among(event.action, "create destroy kill")) co_return std::move(uid);
    }
  }

 private:
  EventLog& log_;
  std::int64_t next_;
};

}  // namespace

void EventLog::add(RuntimeEvent event) {
  event.time = loop_.now();
  kept_.push_back(std::move(event));
  if (kept_.size() > most_events_kept) kept_.pop_front();
  ++next_;
  added_.notify();
}

Task<Result<RuntimeEvent>> EventLog::read(std::int64_t number) {
  while (number >= next_) co_await added_.wait();
  if (number < oldest()) co_return fail(Code::expired, "events came faster than they were read");
  co_return kept_[number - oldest()];
}

std::unique_ptr<EventFeed> EventLog::subscribe() { return std::make_unique<NativeEvents>(*this); }

}  // namespace drover
