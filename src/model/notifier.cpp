#include "model/notifier.hpp"

#include <algorithm>
#include <cctype>

#include "model/container.hpp"
#include "model/hook_url.hpp"
#include "model/names.hpp"
#include "model/type.hpp"

namespace drover {
namespace {

/// Only a bare address passes, so that none can add a header or an SMTP command.
FieldError check_mail_address(const std::string& address) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view(".-_+='").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  const auto halves = cut(address, '@');
  if (halves && address.size() < 255 && !halves->first.empty() && !halves->second.empty() &&
      std::ranges::all_of(halves->first, is_plain) && std::ranges::all_of(halves->second, is_plain))
    return std::nullopt;
  return fmt::format("{} is not an address of the form NAME@DOMAIN", quote(address));
}

FieldError check_mail_host(const std::string& host) {
  if (!check_name(lowercase(host)) || !usual_spelling(host).empty()) return std::nullopt;
  return "give a host's name or address alone; the port has a field of its own";
}

void check_notifier(const NotifierSpec& spec, ValidationErrors& faults) {
  require_one({spec.webhook.has_value(), spec.slack.has_value(), spec.email.has_value()}, "webhook, slack and email",
              faults);
  if (const UrlReceiver* receiver = spec.url_receiver();
      receiver != nullptr && receiver->url.empty() && spec.secret.empty())
    faults.add(spec.slack ? "slack.url" : "webhook.url",
               "give it here, or as the key url of a Secret that `secret` names");
  if (spec.group_wait > 1h) faults.add("groupWait", "it must be 1h or less");
  if (spec.repeat_after < 1s || spec.repeat_after > 7 * 24h) faults.add("repeatAfter", "it must be from 1s to 7d");
}

}  // namespace

void UrlReceiver::describe(Fields<UrlReceiver>& fields) {
  fields.add("url", &UrlReceiver::url, "Default: the key `url` of the Secret.").check(check_hook_url);
}

std::uint16_t MailReceiver::usual_port() const {
  constexpr std::array<std::int64_t, 3> by_security{587, 465, 25};
  return static_cast<std::uint16_t>(port.value_or(by_security.at(static_cast<std::size_t>(security))));
}

void MailReceiver::describe(Fields<MailReceiver>& fields) {
  fields.add("host", &MailReceiver::host, "The SMTP server.").required().check(check_mail_host);
  fields.add("port", &MailReceiver::port, "Default: 587, 465 with `tls`, or 25 with `none`.").range(1, 65535);
  fields.add("security", &MailReceiver::security, "With `none`, no password is sent.");
  fields.add("from", &MailReceiver::from, "The sender's address.").required().check(check_mail_address);
  fields.add("to", &MailReceiver::to, "Up to 50 addresses.")
      .required()
      .check([](const Strings& all, ValidationErrors& faults) {
        if (all.empty() || all.size() > 50) faults.add("give 1 to 50 addresses");
        for (const std::string& address : all) {
          if (const FieldError objection = check_mail_address(address)) faults.add(*objection);
        }
      });
}

const UrlReceiver* NotifierSpec::url_receiver() const {
  if (webhook) return &*webhook;
  return slack ? &*slack : nullptr;
}

void NotifierSpec::describe(Fields<NotifierSpec>& fields) {
  fields.add("events", &NotifierSpec::topics,
             "What to tell of. Default, without `reasons`: all but `JobEnded` and `Warning`.");
  fields.add("reasons", &NotifierSpec::reasons, "Further Events, by their `reason`.");
  fields.add("selector", &NotifierSpec::selector, "Only for objects with these labels.").check(check_labels);
  fields.add("allNamespaces", &NotifierSpec::covers_all_namespaces,
             "Tell of every namespace, and not just of its own. Only an admin may change such a one.");
  fields.add("webhook", &NotifierSpec::webhook, "POST the Events as JSON.");
  fields.add("slack", &NotifierSpec::slack, "POST them as a message for an incoming webhook of Slack, or of its like.");
  fields.add("email", &NotifierSpec::email, "Send them by SMTP.");
  fields
      .add("secret", &NotifierSpec::secret,
           "A Secret with `url`, or for email with `username`, `password` and `ca.crt`, as far as they are needed.")
      .check(check_name);
  fields.add("groupWait", &NotifierSpec::group_wait, "What happens within this time goes into one message.");
  fields.add("repeatAfter", &NotifierSpec::repeat_after,
             "The same Event is told again only after this long, with its count.");
  fields.rule(check_notifier);
}

void NotifierStatus::describe(Fields<NotifierStatus>& fields) {
  fields.add("through", &NotifierStatus::through,
             "Events up to this time have been dealt with. A new leader goes on from there.");
  fields.add("repeatsFrom", &NotifierStatus::repeats_from,
             "The earliest repeat that `repeatAfter` still holds back. A new leader tells the repeats from there.");
  fields.add("sentAt", &NotifierStatus::sent, "When a message was last taken.");
  fields.add("failure", &NotifierStatus::failure, "Why the last try failed.");
  fields.add("dropped", &NotifierStatus::dropped, "How many messages were given up.");
}

const Kind& Notifier::info() {
  static const Kind kind{
      "drover.dev", "v1", "Notifier", "notifiers", {}, true, "Sends chosen Events to a webhook, a chat or a mailbox.",
      make};
  return kind;
}

void Notifier::describe(Fields<Notifier>& fields) {
  fields.add("spec", &Notifier::spec, "What to tell, and to whom.").required();
  fields.add("status", &Notifier::status, "Written by Drover.").always();
}

}  // namespace drover
