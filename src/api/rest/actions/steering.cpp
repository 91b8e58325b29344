#include "api/rest/actions/steering.hpp"

#include "api/common/status.hpp"
#include "cluster/footprint.hpp"
#include "cluster/relations.hpp"
#include "controllers/removal.hpp"
#include "controllers/restarts.hpp"
#include "controllers/rollouts.hpp"

namespace drover {
namespace {

/// `revision` and `step` say how the rollout stood when the request's author last saw it.
Result<> check_is_as_seen(const State& state, const Call& call, const Workload& workload) {
  const Strings seen = call.request.query.all("revision");
  TRY_LET(step, call.count("step"));
  if (const auto* present = state.get<Revision>(workload.meta.ns, workload.status.revision);
      present != nullptr && !seen.empty() && seen.front() != present->meta.name) {
    return fail(Code::conflict, "{} has changed since you saw it, and is at revision {} now; nothing was done",
                workload.title(), present->spec.number);
  }
  if (step && *step != workload.status.rollout.step)
    return fail(Code::conflict, "the rollout of {} has left the step that you saw; nothing was done", workload.title());
  return {};
}

Result<> steer_as_asked(Transaction& transaction, const Call& call, const Workload& workload) {
  TRY(check_is_as_seen(transaction.state(), call, workload));
  if (call.subresource == "undo") {
    TRY(call.allow_only({"dryRun", "revision", "to", "secrets"}));
    TRY_LET(brings_back_secrets, call.flag("secrets"));
    TRY_LET(number, call.count("to"));
    return undo_rollout(transaction, workload, number,
                        brings_back_secrets ? UndoSecrets::bring_back : UndoSecrets::keep_todays);
  }
  if (call.subresource == "promote") {
    TRY(call.allow_only({"dryRun", "revision", "step", "all"}));
    TRY_LET(all, call.flag("all"));
    return promote_rollout(transaction, workload, all ? Promotion::all_steps : Promotion::one_step);
  }
  if (call.subresource == "remove") {
    TRY(call.allow_only({"dryRun", "replica"}));
    const Strings names = call.request.query.all("replica");
    if (names.empty()) return fail(Code::bad_request, "name each replica in a `replica` parameter");
    return remove_replicas(transaction, workload, names);
  }
  TRY(call.allow_only({"dryRun", "revision"}));
  return call.subresource == "pause" ? pause_rollout(transaction, workload) : resume_rollout(transaction, workload);
}

}  // namespace

Result<HttpResponse> serve_steering(const Call& call) {
  TRY_LET(dry_run, call.is_dry_run());
  TRY(call.target());
  Transaction transaction(call.cluster);
  const auto latest = [&]() -> const Workload& { return *transaction.state().get<Workload>(call.ns, call.name); };
  observe_changes(transaction, latest());
  TRY(steer_as_asked(transaction, call, latest()));
  Admitted changed{&latest()};
  if (call.subresource == "undo") TRY(accept_change(transaction, call.caller, changed));
  if (call.subresource != "remove") TRY(check_reach(transaction.state(), call.caller, latest()));
  if (!dry_run) TRY(transaction.commit());
  return json_response(object_text(latest()));
}

Result<HttpResponse> serve_restart(const Call& call) {
  TRY(call.allow_only({"dryRun"}));
  TRY_LET(dry_run, call.is_dry_run());
  TRY_LET(target, call.target());
  Transaction transaction(call.cluster);
  const State& state = transaction.state();
  Strings names{call.name};
  if (const auto* stack = target->as<Stack>()) {
    TRY_LET(members, restart_stack(transaction, *stack));
    names = std::move(members);
  } else {
    TRY(restart_workload(transaction, *target->as<Workload>()));
  }
  for (const std::string& name : names) TRY(check_reach(state, call.caller, *state.get<Workload>(call.ns, name)));
  TRY(check_footprint(transaction, call.caller));
  json::array restarted;
  for (const std::string& name : with_restarting_dependents(state, call.ns, std::move(names)))
    restarted.push_back(
        json::object{{"name", name}, {"generation", state.get<Workload>(call.ns, name)->meta.generation}});
  if (!dry_run) TRY(transaction.commit());
  return json_response(to_json(json::object{{"workloads", std::move(restarted)}}));
}

}  // namespace drover
