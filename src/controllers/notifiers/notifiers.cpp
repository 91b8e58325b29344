#include "controllers/notifiers/notifiers.hpp"

#include <functional>

#include "base/encoding.hpp"
#include "cluster/events.hpp"
#include "cluster/secret_texts.hpp"
#include "cluster/transaction.hpp"
#include "controllers/notifiers/mail.hpp"
#include "controllers/notifiers/messages.hpp"
#include "controllers/notifiers/topics.hpp"

namespace drover {
namespace {

constexpr std::int64_t most_notice_tries = 9;
constexpr Duration first_notice_pause = 1s;
constexpr Duration time_for_one_try = 20s;
/// Slack takes one message a second.
constexpr Duration between_messages = 1s;

bool may_be_untold(const Event& event, const NotifierStatus& status) {
  return event.last >= status.through ||
         (event.count > 1 && status.repeats_from != Time() && event.last >= status.repeats_from);
}

}  // namespace

Notifiers::Notifiers(Cluster& cluster, HookSender send)
    : cluster_(cluster),
      send_(std::move(send)),
      loops_(cluster, Notifier::info(), std::bind_front(&Notifiers::serve, this)) {
  cluster.observe(*this);
}

const Object* Notifiers::subject_of(const Event& event) const {
  const Kind* kind = cluster_.kinds()
                         .of_document({{"apiVersion", event.subject.api_version}, {"kind", event.subject.kind}})
                         .value_or(nullptr);
  return kind == nullptr ? nullptr : cluster_.state().find(*kind, event.subject.ns, event.subject.name).get();
}

void Notifiers::changed(const Change& change) {
  const Event* event = change.after && !listeners_.empty() ? change.after->as<Event>() : nullptr;
  if (event == nullptr || (change.before && change.before->as<Event>()->count == event->count)) return;
  std::erase_if(listeners_, [](const auto& entry) { return entry.second.expired(); });
  const Object* subject = subject_of(*event);
  for (const auto& [name, weak] : listeners_) {
    const auto* notifier = cluster_.state().get<Notifier>(name.first, name.second);
    if (notifier == nullptr || !is_wanted_by(*notifier, *event, subject)) continue;
    const std::shared_ptr<Listener> listener = weak.lock();
    listener->inbox.add(std::static_pointer_cast<const Event>(change.after), cluster_.loop().now());
    listener->has_news.notify();
  }
}

Task<> Notifiers::serve(ObjectPtr object) {
  const Notifier& notifier = *object->as<Notifier>();
  const Loop& loop = cluster_.loop();
  const auto listener = std::make_shared<Listener>(Listener{{notifier.spec.group_wait, notifier.spec.repeat_after}});
  listeners_[{notifier.meta.ns, notifier.meta.name}] = listener;
  for (const ObjectPtr& stored : cluster_.state().list(Event::info())) {
    const Event& event = *stored->as<Event>();
    if (may_be_untold(event, notifier.status) && is_wanted_by(notifier, event, subject_of(event)))
      listener->inbox.add(std::static_pointer_cast<const Event>(stored), loop.now());
  }

  while (true) {
    const std::optional<Time> due = listener->inbox.due();
    if (!due || *due > loop.now()) {
      co_await (due ? listener->has_news.wait_for(*due - loop.now()) : listener->has_news.wait());
      continue;
    }
    co_await deliver(notifier, listener->inbox.take(loop.now()));
    co_await sleep(between_messages);
  }
}

Task<Result<>> Notifiers::send(const Notifier& notifier, const Notice& notice) const {
  const State& state = cluster_.state();
  const NotifierSpec& spec = notifier.spec;
  CO_TRY_LET(secret, secret_texts(state, notifier.meta.ns, spec.secret));
  // A project may have changed it since its task began.
  const auto* latest = state.get<Notifier>(notifier.meta.ns, notifier.meta.name);
  const AddressGuard guard = AddressGuard::of(state, latest == nullptr ? notifier : *latest);
  if (spec.email) {
    const Time now = cluster_.loop().now();
    const std::string id = short_hash(notifier.meta.uid + format_time(now), 32);
    co_return co_await with_timeout(
        time_for_one_try, send_mail(*spec.email, std::move(secret), guard, mail_message(*spec.email, notice, now, id)));
  }
  const std::string own = spec.url_receiver()->url;
  const Result<HookUrl> url = HookUrl::parse(own.empty() ? trim(secret["url"]) : own);
  // The parser's own message could repeat the URL, which is a secret.
  if (!url) co_return fail(Code::failed, "secret/{} needs the key url, with a URL of http or https", spec.secret);
  const Result<std::string> sent = co_await with_timeout(
      time_for_one_try,
      send_({*url, guard}, spec.slack ? slack_message(notice) : webhook_message(notifier, notice), HookReply::ignored));
  co_return sent ? Result<>() : while_doing(url->host, sent.error());
}

Task<> Notifiers::deliver(const Notifier& notifier, Notice notice) {
  // What is lost with the store must not have been told.
  if (!co_await cluster_.durable()) co_return;
  for (std::int64_t tries = 1;; ++tries) {
    const Result<> sent = co_await send(notifier, notice);
    const bool is_hopeless = !sent && (sent.error().code == Code::forbidden || sent.error().code == Code::not_allowed);
    const bool is_over = sent || is_hopeless || tries == most_notice_tries;
    co_await cluster_.until_writable();
    if (const Notifier* latest = loops_.latest(notifier)) {
      Transaction transaction(cluster_);
      if (is_over && !sent)
        record_event(transaction, notifier, Severity::warning, "NotSent",
                     "a message was given up: " + sent.error().message);
      transaction.edit(*latest, [&](Notifier& next) {
        next.status.failure = sent ? "" : sent.error().message;
        if (sent) next.status.sent = transaction.now();
        if (is_over)
          std::tie(next.status.through, next.status.repeats_from) = std::tie(notice.made, notice.repeats_from);
        if (is_over && !sent) ++next.status.dropped;
      });
      (void)transaction.commit();
    }
    if (is_over) co_return;
    co_await sleep(back_off(first_notice_pause, tries - 1, 5min));
  }
}

Task<Result<>> Notifiers::test(ObjectPtr notifier) const {
  const auto event = std::make_shared<Event>();
  event->subject = {notifier->kind().api_version(), notifier->kind().name, notifier->meta.ns, notifier->meta.name};
  event->reason = "Test";
  event->message = "this is a test, and nothing is wrong";
  event->last = cluster_.loop().now();
  const Notice notice{{{event, 1}}};
  co_return co_await send(*notifier->as<Notifier>(), notice);
}

}  // namespace drover
