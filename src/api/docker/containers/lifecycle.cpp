#include <algorithm>

#include "api/common/following.hpp"
#include "api/docker/containers/lookup.hpp"
#include "api/docker/routes.hpp"
#include "base/relay.hpp"
#include "cluster/deletion.hpp"
#include "controllers/workloads/carry_out.hpp"
#include "controllers/workloads/containers.hpp"
#include "dispatcher/engines.hpp"
#include "lifecycle/state.hpp"

namespace drover::docker {
namespace {

Task<> refresh(const Call& call, const Found& found) {
  return call.nodes.refresh(found.node(), found.replica->meta.uid);
}

Failure not_made(const Found& found) {
  return fail(Code::conflict, "the container {} has not been made yet; see drover why {}", found.name(),
              found.replica->title());
}

template <class Edit>
Result<> change(const Call& call, const Found& found, Edit edit) {
  Transaction transaction(call.cluster);
  if (const Replica* replica = latest(call.state(), *found.replica)) edit(transaction, *replica);
  return transaction.commit();
}

bool has_engine(const State& state, const Found& found) {
  const auto* node = state.get<Node>("", found.node());
  return found.is_made() && node != nullptr && node->is_ready() && !node->is_simulated();
}

/// It, and if it has never run, the copies that `replica=N` made with it.
std::vector<std::shared_ptr<const Replica>> starting_with(const State& state, const Replica& replica) {
  std::vector<std::shared_ptr<const Replica>> all{shared(state, replica)};
  for (const Replica* other : state.unstarted_containers()) {
    const bool is_copy = other != &replica && !other->spec.manual->origin.empty() &&
                         other->meta.created == replica.meta.created && other->spec.revision == replica.spec.revision &&
                         other->meta.ns == replica.meta.ns;
    if (is_copy && replica.spec.manual->origin.empty()) all.push_back(shared(state, *other));
  }
  return all;
}

Result<> give_room(const Call& call, const std::vector<std::shared_ptr<const Replica>>& replicas) {
  Transaction transaction(call.cluster);
  const Replica& first = *replicas.front();
  Summary summary{first.meta.ns, first.owner()->name};
  for (const auto& replica : replicas) {
    if (const std::optional<BlockedReason> refusal =
            replica->is_idle() ? wake(transaction, *replica, summary) : std::nullopt)
      return fail(Code::conflict, "cannot start {}: {}", replica->spec.manual->name, refusal->message);
  }
  record_actions(transaction, *call.state().owner_of(first), summary);
  return transaction.commit();
}

Task<> until_started(const Call& call, std::shared_ptr<const Replica> replica, Result<>& outcome) {
  const Result<ObjectPtr> last = co_await follow(call.cluster, replica, [](const Object& object) {
    return !object.as<Replica>()->spec.start || object.as<Replica>()->is_lost();
  });
  if (!last) {
    outcome = Failure(last.error());
  } else if (const Replica& now = *(*last)->as<Replica>(); now.is_lost()) {
    outcome = fail(Code::unavailable, "the node {} went away, so {} may or may not have started", now.spec.node,
                   now.spec.manual->name);
  } else if (now.status.starts <= replica->status.starts && now.status.phase != Phase::running &&
             now.status.phase != Phase::stopped) {
    outcome = fail(Code::conflict, "{} was stopped before it started", now.spec.manual->name);
  } else if (now.status.reason == ReplicaReason::start_failed ||
             (now.status.reason == ReplicaReason::removed && !now.status.message.empty())) {
    outcome = fail(Code::bad_request, "{}", now.status.message);
  }
}

HttpResponse wait_on_simulated_node(const Call& call, const Found& found) {
  const auto wait = [&cluster = call.cluster, found,
                     has_run = !found.replica->is_idle() ||
                               call.request.query.get("condition").empty()](Stream& client) mutable -> Task<Result<>> {
    CO_TRY(co_await follow(cluster, found.replica, [&](const Object& object) {
      has_run |= !object.as<Replica>()->is_idle();
      return has_run && object.as<Replica>()->is_idle();
    }));
    co_return co_await client.write(R"({"StatusCode":0})");
  };
  return {200, {{"content-type", "application/json"}}, {}, produced_by(call.cluster.loop(), wait)};
}

/// At once, and past any hook, wait or floor.
Task<Result<>> remove_replica(const Call& call, const Found& found) {
  CO_TRY(change(call, found, [](Transaction& transaction, const Replica& replica) {
    begin_stop(transaction, replica, StopCause::removed_by_docker, {.policy = StopPolicy{.timeout = 0s}});
  }));
  if (!has_engine(call.state(), found)) co_return {};
  // A stop that was under way may be in a long wait.
  (void)co_await ask(call, found.node(), {"POST", found.engine_path("kill")});
  CO_TRY(co_await follow(call.cluster, found.replica, [](const Object& object) {
    return object.as<Replica>()->status.phase == Phase::stopped || object.as<Replica>()->is_lost();
  }));
  co_return {};
}

}  // namespace

Reply start_container(Call& call) {
  CO_TRY_LET(found, subject_of(call, Access::enter));
  CO_TRY_LET(body, call.body());
  if (!body.empty()) co_return fail(Code::bad_request, "settings go with create, and not with start");
  if (!found.is_made()) co_return not_made(found);
  if (found.replica->spec.run && found.replica->is_idle())
    co_return fail(Code::conflict, "{} is of a Job, and runs only once", found.name());
  if (!found.replica->spec.manual && found.replica->is_idle())
    co_return fail(Code::conflict,
                   "{} is of a workload that keeps its own count; start it with drover scale -e TASK_TYPE=start",
                   found.name());
  if (!found.replica->spec.manual) co_return HttpResponse{304};

  co_await refresh(call, found);
  const Replica* replica = latest(call.state(), *found.replica);
  if (replica == nullptr || !is_present(*replica))
    co_return fail(Code::not_found, "No such container: {}", call.subject);
  if (replica->is_stopping())
    co_return fail(Code::conflict, "{} is stopping: {}", found.name(), replica->spec.stop->reason.text());
  // The write that told of it may have been lost meanwhile.
  if (replica->status.containers.empty()) co_return not_made(found);
  if (replica->status.containers.front().running)
    co_return has_engine(call.state(), found) ? co_await pass_on(call, found.node(), found.engine_path("start"))
                                              : HttpResponse{304};

  const bool removes_itself = call.state()
                                  .revision_of(*replica)
                                  .revision->spec.replica_template.containers.front()
                                  .docker.options()
                                  .auto_remove;
  const auto all = starting_with(call.state(), *replica);
  Result<> outcome = give_room(call, all);
  // The client waits for that, as the engine would have done it.
  if (!outcome && removes_itself) {
    for (const auto& one : all) (void)co_await remove_replica(call, {one, manual_container});
  }
  CO_TRY(outcome);
  std::vector<Task<>> starts;
  starts.reserve(all.size());
  for (const auto& one : all) starts.push_back(until_started(call, one, outcome));
  co_await all_of(std::move(starts));
  CO_TRY(outcome);
  co_return no_content();
}

Reply signal_container(Call& call) {
  const bool restarts = call.action == "restart";
  const Result<Found> subject = subject_of(call, restarts ? Access::enter : Access::change);
  if (!subject)
    co_return call.action == "kill" ? while_doing("Cannot kill container: " + printable(call.subject), subject.error())
                                    : Failure(subject.error());
  const Found& found = *subject;
  if (!found.is_made()) co_return not_made(found);
  constexpr std::int64_t api_with_stop_signal = 42;
  if (call.action != "kill" && !call.request.query.get("signal").empty() &&
      version_with(call.state(), found.node()) < api_with_stop_signal)
    co_return fail(Code::not_allowed, "--signal is not supported by the engine of {}", found.node());
  if (restarts && !may_be_running(*found.replica)) co_return co_await start_container(call);
  if (!restarts && found.replica->spec.start) CO_TRY(change(call, found, cancel_start));

  Dispatcher::Hold hold = restarts ? call.nodes.hold(found.replica->meta.uid) : nullptr;
  Result<HttpResponse> reply = co_await pass_on_to(call, found);
  hold.reset();
  co_await refresh(call, found);
  co_return reply;
}

Reply wait_for_container(Call& call) {
  CO_TRY_LET(found, subject_of(call, Access::read));
  if (!found.is_made()) co_return not_made(found);
  if (call.state().get<Node>("", found.node())->is_simulated()) co_return wait_on_simulated_node(call, found);
  CO_TRY_LET(reply, co_await pass_on(call, found.node(), found.engine_path("wait")));
  const std::shared_ptr<Stream> answer = std::move(reply.stream);
  if (!answer) co_await refresh(call, found);
  // The head goes at once. By the time that the client hears the rest, its name and its room must be free.
  const auto pass = [&nodes = call.nodes, found, answer](Stream& client) -> Task<Result<>> {
    CO_TRY_LET(text, co_await read_to_end(*answer, largest_request));
    co_await nodes.refresh(found.node(), found.replica->meta.uid);
    co_return co_await client.write(text);
  };
  if (answer) reply.stream = produced_by(call.cluster.loop(), pass);
  co_return std::move(reply);
}

Reply rename_container(Call& call) {
  std::string name = call.request.query.get("name");
  if (name.starts_with('/')) name.erase(0, 1);
  co_await refresh_namesakes(call, name);
  CO_TRY_LET(found, subject_of(call, Access::change));
  if (!found.replica->spec.manual) co_return fail(Code::conflict, "{} has its name from its workload", found.name());
  if (!found.is_made()) co_return not_made(found);
  if (const Result<> is_free = name == found.name() ? Result<>() : check_name_is_free(call, name); !is_free)
    co_return while_doing("Error when allocating new name", is_free.error());

  const auto call_it = [&](const std::string& chosen) {
    return change(call, found, [&](Transaction& transaction, const Replica& replica) {
      transaction.edit(replica, [&](Replica& next) { next.spec.manual->name = chosen; });
    });
  };
  // First here, so that nothing else takes the name meanwhile.
  CO_TRY(call_it(name));
  Result<HttpResponse> reply = co_await pass_on(call, found.node(), found.engine_path("rename"));
  if (!reply || reply->status >= 400) CO_TRY(call_it(found.name()));
  co_return reply;
}

Reply remove_container(Call& call) {
  CO_TRY_LET(found, subject_of(call, Access::change));
  const Replica& replica = *found.replica;
  const bool is_there = has_engine(call.state(), found);
  if (call.flag("link")) co_return fail(Code::not_allowed, "removing a link is not supported by Drover");
  if (is_there && replica.spec.manual) {
    CO_TRY_LET(reply, co_await pass_on(call, found.node(), found.engine_path()));
    if (reply.status < 400 || reply.status == 404) CO_TRY(change(call, found, forget_container));
    co_return std::move(reply);
  }
  if (!call.flag("force") && found.is_made() && !replica.is_idle())
    co_return fail(Code::conflict, "{} is running, or its node cannot say; stop it first, or force the removal",
                   found.name());
  CO_TRY(co_await remove_replica(call, found));
  co_return no_content();
}

}  // namespace drover::docker
