#include "controllers/notifiers/inbox.hpp"

#include <algorithm>
#include <utility>

#include "model/names.hpp"

namespace drover {
namespace {

constexpr std::size_t most_inbox_entries = 1'000;
constexpr std::size_t most_in_a_message = 50;

}  // namespace

void Inbox::add(std::shared_ptr<const Event> event, Time now) {
  const std::string key = qualified(event->meta.ns, event->meta.name);
  if (entries_.size() >= most_inbox_entries && !entries_.contains(key)) {
    // To forget what was told only risks telling it again.
    std::erase_if(entries_, [](const auto& entry) { return entry.second.untold.count == 0; });
    if (entries_.size() >= most_inbox_entries) {
      if (overflow_++ == 0) overflow_since_ = now;
      return;
    }
  }
  Entry& entry = entries_[key];
  if (entry.untold.count++ == 0) entry.since = now;
  entry.untold.event = std::move(event);
}

std::optional<Time> Inbox::due() const {
  Time first = overflow_ > 0 ? overflow_since_ + group_wait_ : Time::max();
  for (const auto& [key, entry] : entries_) {
    if (entry.untold.count > 0) first = std::min(first, std::max(entry.since + group_wait_, entry.quiet_until));
  }
  return first == Time::max() ? std::nullopt : std::optional(first);
}

Notice Inbox::take(Time now) {
  Notice notice{.unlisted = std::exchange(overflow_, 0), .made = now};
  for (auto& [key, entry] : entries_) {
    if (entry.untold.count == 0) continue;
    if (entry.quiet_until > now) {
      const Time last = entry.untold.event->last;
      notice.repeats_from = notice.repeats_from == Time() ? last : std::min(notice.repeats_from, last);
      continue;
    }
    notice.occurrences.push_back(std::exchange(entry.untold, {}));
    entry.quiet_until = now + repeat_after_;
  }
  std::erase_if(entries_, [now](const auto& entry) { return entry.second.quiet_until <= now; });

  // A warning must not be cut off for the sake of a flood of Jobs that have ended well.
  std::ranges::stable_sort(notice.occurrences, {}, [](const Occurrence& one) {
    return std::pair(one.event->severity != Severity::warning, one.event->last);
  });
  const std::size_t listed = std::min(notice.occurrences.size(), most_in_a_message);
  notice.unlisted += static_cast<std::int64_t>(notice.occurrences.size() - listed);
  notice.occurrences.resize(listed);
  std::ranges::stable_sort(notice.occurrences, {}, [](const Occurrence& one) { return one.event->last; });
  return notice;
}

}  // namespace drover
