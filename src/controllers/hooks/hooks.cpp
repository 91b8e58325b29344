#include "controllers/hooks/hooks.hpp"

#include "cluster/events.hpp"
#include "cluster/replicas.hpp"
#include "cluster/transaction.hpp"
#include "io/endpoint.hpp"
#include "io/http.hpp"
#include "state/docker_view.hpp"
#include "state/tenancy.hpp"

namespace drover {
namespace {

constexpr std::int64_t most_tries = 3;
constexpr std::size_t largest_answer = 1U << 19U;
constexpr std::size_t most_in_one_notice = 100;

std::string_view action_at(StopStep step) { return step == StopStep::announcing ? "PRE_STOP" : "POST_STOP"; }

bool awaits_hook(const Replica& replica) {
  const Stop& stop = replica.spec.stop.or_default();
  return !stop.policy.hook.empty() && (stop.step == StopStep::announcing || stop.step == StopStep::reporting);
}

}  // namespace

Task<Result<std::string>> post_to_hook(Destination url, std::string body, HookReply reply) {
  CO_TRY_LET(connection, co_await dial(url));
  const Pairs headers{
      {"host", Endpoint{url.host, url.port}.text()}, {"content-type", "application/json"}, {"connection", "close"}};
  CO_TRY_LET(response,
             co_await send_request(std::move(connection), {"POST", url.target, {}, headers, std::move(body)}));
  if (response.status / 100 != 2) co_return fail(Code::failed, "it answered {}", response.status);
  if (reply == HookReply::ignored) co_return "";
  co_return co_await read_to_end(*response.stream, largest_answer);
}

Task<Result<json::object>> ask_hook(const HookSender& send, std::string url, AddressGuard guard, std::string body,
                                    Duration timeout) {
  CO_TRY_LET(parsed, HookUrl::parse(url));
  CO_TRY_LET(text,
             co_await with_timeout(timeout, send({parsed, std::move(guard)}, std::move(body), HookReply::wanted)));
  Result<json::object> answer = parse_json_object(text);
  if (!answer) co_return fail(Code::failed, "its answer is not a JSON object");
  co_return answer;
}

Hooks::Hooks(Cluster& cluster, HookSender send)
    : cluster_(cluster), send_(std::move(send)), deliveries_(cluster.loop()), tasks_(cluster.loop()) {
  cluster.observe(*this);
  reloaded();
  tasks_.spawn(run());
}

void Hooks::enlist(const ObjectPtr& object) {
  if (!awaits_hook(*object->as<Replica>())) return;
  due_.push_back(object);
  work_.notify();
}

void Hooks::reloaded() {
  deliveries_.cancel();
  due_.clear();
  for (const ObjectPtr& replica : cluster_.state().list(Replica::info())) enlist(replica);
}

void Hooks::changed(const Change& change) {
  const Replica* replica = change.after ? change.after->as<Replica>() : nullptr;
  if (replica == nullptr || !replica->is_stopping()) return;
  const Replica* before = change.before ? change.before->as<Replica>() : nullptr;
  if (before == nullptr || !before->is_stopping() || before->spec.stop->step != replica->spec.stop->step)
    enlist(change.after);
}

const Replica* Hooks::still_at(const Object& replica, StopStep step) const {
  const auto* latest = cluster_.state().get<Replica>(replica.meta.ns, replica.meta.name);
  return latest != nullptr && latest->meta.uid == replica.meta.uid && awaits_hook(*latest) &&
                 latest->spec.stop->step == step
             ? latest
             : nullptr;
}

std::string Hooks::body_of(const Notice& notice) const {
  const State& state = cluster_.state();
  json::array containers;
  for (const ObjectPtr& object : notice.replicas) {
    const Replica* replica = still_at(*object, notice.step);
    if (replica == nullptr) continue;
    for (const Container& container : state.revision_of(*replica).revision->spec.replica_template.containers)
      containers.push_back(list_entry(state, *replica, container, cluster_.loop().now()));
  }
  return containers.empty() ? ""
                            : to_json(json::object{{"Action", action_at(notice.step)}, {"Containers", containers}});
}

Task<Result<>> Hooks::send_with_retries(const Notice& notice) {
  CO_TRY_LET(url, HookUrl::parse(notice.url));
  const Duration deadline = cluster_.loop().uptime() + hook_patience;
  for (std::int64_t tries = 1;; ++tries) {
    std::string body = body_of(notice);
    if (body.empty()) co_return {};
    const Result<std::string> sent =
        co_await with_timeout(std::min(hook_patience / 2, deadline - cluster_.loop().uptime()),
                              send_({url, notice.guard}, std::move(body), HookReply::ignored));
    const Duration pause = tries * 200ms;
    if (sent) co_return {};
    // The rest of the URL may hold a key.
    if (tries == most_tries || cluster_.loop().uptime() + pause >= deadline)
      co_return while_doing(fmt::format("the hook at {} did not take {}", url.host, action_at(notice.step)),
                            sent.error());
    co_await sleep(pause);
  }
}

Task<> Hooks::deliver(Notice notice) {
  const Result<> sent = co_await send_with_retries(notice);
  co_await cluster_.until_writable();
  Transaction transaction(cluster_);
  for (const ObjectPtr& object : notice.replicas) {
    const Replica* replica = still_at(*object, notice.step);
    if (replica == nullptr) continue;
    const Object* owner = transaction.state().owner_of(*replica);
    if (!sent)
      record_event(transaction, owner == nullptr ? *replica : *owner, Severity::warning, "HookFailed",
                   sent.error().message);
    transition(transaction, *replica, lifecycle::HookCalled{sent.has_value(), transaction.now()});
  }
  (void)transaction.commit();
}

Task<> Hooks::run() {
  while (true) {
    while (due_.empty()) co_await work_.wait();
    const std::vector<ObjectPtr> due = std::exchange(due_, {});
    // A stop that is lost with the store must not have been announced.
    if (!co_await cluster_.durable()) continue;
    std::map<std::tuple<std::string, bool, std::string, StopStep>, Notice> notices;
    const State& state = cluster_.state();
    for (const ObjectPtr& object : due) {
      const Stop& stop = *object->as<Replica>()->spec.stop;
      Notice& notice = notices
                           .try_emplace({object->meta.ns, is_by_project(state, *object), stop.policy.hook, stop.step},
                                        Notice{stop.policy.hook, stop.step, AddressGuard::of(state, *object)})
                           .first->second;
      if (notice.replicas.size() == most_in_one_notice)
        deliveries_.spawn(deliver({notice.url, notice.step, notice.guard, std::exchange(notice.replicas, {})}));
      notice.replicas.push_back(object);
    }
    for (auto& [key, notice] : notices) deliveries_.spawn(deliver(std::move(notice)));
  }
}

}  // namespace drover
