#include "controllers/notifiers/inbox.hpp"

#include "support/expect.hpp"

namespace drover {
namespace {

constexpr Time inbox_start{1000h};

std::shared_ptr<const Event> event_called(std::string name, Severity severity = Severity::normal) {
  auto event = std::make_shared<Event>();
  event->meta.name = std::move(name);
  event->severity = severity;
  return event;
}

}  // namespace

TEST(Inbox, HoldsARepeatBackAndThenTellsItsCount) {
  Inbox inbox(10s, 1h);
  inbox.add(event_called("lost"), inbox_start);
  EXPECT_EQ(inbox.due(), inbox_start + 10s);
  EXPECT_THAT(inbox.take(inbox_start + 10s).occurrences, SizeIs(1));
  EXPECT_EQ(inbox.due(), std::nullopt);

  for (const Duration later : {1min, 2min, 3min}) inbox.add(event_called("lost"), inbox_start + later);
  inbox.add(event_called("other"), inbox_start + 5min);

  EXPECT_EQ(inbox.take(must(inbox.due())).occurrences.at(0).event->meta.name, "other");
  EXPECT_EQ(inbox.due(), inbox_start + 10s + 1h);
  EXPECT_EQ(inbox.take(must(inbox.due())).occurrences.at(0).count, 3);
}

TEST(Inbox, AFloodIsOneMessageThatStillListsTheWarning) {
  Inbox inbox(10s, 1h);
  for (int i = 0; i < 5000; ++i)
    inbox.add(i == 900 ? event_called("z", Severity::warning) : event_called(std::to_string(i)), inbox_start);

  const Notice notice = inbox.take(must(inbox.due()));

  EXPECT_THAT(notice.occurrences, SizeIs(50));
  EXPECT_EQ(notice.unlisted, 4950);
  EXPECT_EQ(std::ranges::count(notice.occurrences, "z", [](const Occurrence& one) { return one.event->meta.name; }), 1);
  EXPECT_EQ(inbox.due(), std::nullopt);
}

}  // namespace drover
