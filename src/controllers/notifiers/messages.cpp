#include "controllers/notifiers/messages.hpp"

#include <fmt/chrono.h>

#include "base/encoding.hpp"
#include "model/names.hpp"

namespace drover {
namespace {

std::string subject_in_words(const Event& event) {
  const ObjectReference& subject = event.subject;
  return printable(qualified(lowercase(subject.kind), subject.name) + (subject.ns.empty() ? "" : " in " + subject.ns));
}

Strings lines_of(const Notice& notice) {
  Strings lines;
  for (const auto& [event, count] : notice.occurrences)
    lines.push_back(fmt::format("{}: {}: {}{}", subject_in_words(*event), printable(event->reason),
                                printable(event->message), count > 1 ? fmt::format(" ({} times)", count) : ""));
  if (notice.unlisted > 0) lines.push_back(fmt::format("And {} more; see drover events.", notice.unlisted));
  return lines;
}

/// In base64, in lines of at most `width` bytes before encoding, none of which ends inside a character.
Strings encoded_lines(std::string_view text, std::size_t width) {
  Strings lines;
  while (!text.empty()) {
    std::size_t length = 0;
    while (length < text.size() && length + 4 <= width)
      length += std::max<std::size_t>(utf8_length(text.substr(length)), 1);
    lines.push_back(to_base64(text.substr(0, length)));
    text.remove_prefix(length);
  }
  return lines;
}

}  // namespace

std::string webhook_message(const Notifier& notifier, const Notice& notice) {
  json::array events;
  for (const auto& [event, count] : notice.occurrences)
    events.push_back(json::object{{"type", name_of(event->severity)},
                                  {"reason", event->reason},
                                  {"kind", event->subject.kind},
                                  {"namespace", event->subject.ns},
                                  {"name", event->subject.name},
                                  {"message", event->message},
                                  {"count", count},
                                  {"time", format_time(event->last)}});
  return to_json(json::object{{"notifier", qualified(notifier.meta.ns, notifier.meta.name)},
                              {"events", std::move(events)},
                              {"more", notice.unlisted}});
}

std::string slack_message(const Notice& notice) {
  // Slack takes what stands in angle brackets for a link or a mention. Mattermost needs only an @ before a name, or
  // Markdown's brackets, so a joiner that cannot be seen is put after those.
  static const std::map<char, std::string_view> escapes{
      {'&', "&amp;"}, {'<', "&lt;"}, {'>', "&gt;"}, {'@', "@\u2060"}, {']', "]\u2060"}};
  std::string text;
  for (const char letter : join(lines_of(notice), "\n"))
    text += escapes.contains(letter) ? escapes.at(letter) : std::string_view(&letter, 1);
  return to_json(json::object{{"text", text}, {"mrkdwn", false}, {"unfurl_links", false}, {"unfurl_media", false}});
}

std::string mail_message(const MailReceiver& receiver, const Notice& notice, Time now, std::string_view id) {
  const std::int64_t count = std::ssize(notice.occurrences) + notice.unlisted;
  std::string subject = counted(count, "event");
  if (!notice.occurrences.empty()) {
    const Event& first = *notice.occurrences.front().event;
    subject = fmt::format("{}: {}{}", subject_in_words(first), printable(first.reason.substr(0, 100)),
                          count > 1 ? fmt::format(", and {} more", count - 1) : "");
  }
  const std::string body = to_base64(join(lines_of(notice), "\r\n") + "\r\n");
  Strings lines{
      "From: " + receiver.from,
      "To: " + join(receiver.to, ",\r\n "),
      "Subject: [Drover] =?UTF-8?B?" + join(encoded_lines(subject, 36), "?=\r\n =?UTF-8?B?") + "?=",
      fmt::format("Date: {:%a, %d %b %Y %H:%M:%S} +0000", fmt::gmtime(std::chrono::system_clock::to_time_t(now))),
      fmt::format("Message-ID: <{}@{}>", id, split(receiver.from, '@').back()),
      "Auto-Submitted: auto-generated",
      "MIME-Version: 1.0",
      "Content-Type: text/plain; charset=utf-8",
      "Content-Transfer-Encoding: base64",
      ""};
  constexpr std::size_t line_length = 76;
  for (std::size_t at = 0; at < body.size(); at += line_length) lines.push_back(body.substr(at, line_length));
  return join(lines, "\r\n") + "\r\n";
}

}  // namespace drover
