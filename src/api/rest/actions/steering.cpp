#include "api/rest/actions/steering.hpp"

#include "api/common/snapshots.hpp"
#include "api/common/status.hpp"
#include "cluster/access/footprint.hpp"
#include "cluster/relations.hpp"
#include "controllers/scaling/removal.hpp"
#include "controllers/workloads/restarts.hpp"
#include "controllers/workloads/rollouts.hpp"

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

using Steer = Result<> (*)(Transaction&, const Call&, const Workload&);

const Workload& workload_named_by(const Call& call) { return *call.cluster.state().get<Workload>(call.ns, call.name); }

Result<HttpResponse> steer_in_place(const Call& call, Steer steer) {
  TRY_LET(dry_run, call.is_dry_run());
  TRY(call.target());
  Transaction transaction(call.cluster);
  observe_changes(transaction, workload_named_by(call));
  TRY(check_is_as_seen(transaction.state(), call, workload_named_by(call)));
  TRY(steer(transaction, call, workload_named_by(call)));
  if (!dry_run) TRY(transaction.commit());
  return json_response(object_text(workload_named_by(call)));
}

Task<Result<HttpResponse>> serve_steering(const Call& call, Steer steer) {
  const SnapshotJob job = [&] { return steer_in_place(call, steer); };
  if (!call.is_dry_run().value_or(false)) co_return job();
  co_return co_await read_on_snapshot(call.cluster, call.caller, call.request.body.size(), job);
}

Result<> undo_as_asked(Transaction& transaction, const Call& call, const Workload& workload) {
  TRY(call.allow_only({"dryRun", "revision", "to", "secrets"}));
  TRY_LET(brings_back_secrets, call.flag("secrets"));
  TRY_LET(number, call.count("to"));
  TRY(undo_rollout(transaction, workload, number,
                   brings_back_secrets ? UndoSecrets::bring_back : UndoSecrets::keep_todays));
  // The earlier template is admitted as any change is, which includes `check_reach`.
  Admitted changed{&workload_named_by(call)};
  return accept_change(transaction, call.caller, changed);
}

Result<> promote_as_asked(Transaction& transaction, const Call& call, const Workload& workload) {
  TRY(call.allow_only({"dryRun", "revision", "step", "all"}));
  TRY_LET(all, call.flag("all"));
  TRY(promote_rollout(transaction, workload, all ? Promotion::all_steps : Promotion::one_step));
  return check_reach(transaction.state(), call.caller, workload_named_by(call));
}

Result<> pause_as_asked(Transaction& transaction, const Call& call, const Workload& workload) {
  TRY(call.allow_only({"dryRun", "revision"}));
  TRY(pause_rollout(transaction, workload));
  return check_reach(transaction.state(), call.caller, workload_named_by(call));
}

Result<> resume_as_asked(Transaction& transaction, const Call& call, const Workload& workload) {
  TRY(call.allow_only({"dryRun", "revision"}));
  TRY(resume_rollout(transaction, workload));
  return check_reach(transaction.state(), call.caller, workload_named_by(call));
}

Result<> remove_as_asked(Transaction& transaction, const Call& call, const Workload& workload) {
  TRY(call.allow_only({"dryRun", "replica"}));
  const Strings names = call.request.query.all("replica");
  if (names.empty()) return fail(Code::bad_request, "name each replica in a `replica` parameter");
  return remove_replicas(transaction, workload, names);
}

}  // namespace

Task<Result<HttpResponse>> serve_undo(const Call& call) { return serve_steering(call, undo_as_asked); }
Task<Result<HttpResponse>> serve_promote(const Call& call) { return serve_steering(call, promote_as_asked); }
Task<Result<HttpResponse>> serve_pause(const Call& call) { return serve_steering(call, pause_as_asked); }
Task<Result<HttpResponse>> serve_resume(const Call& call) { return serve_steering(call, resume_as_asked); }
Task<Result<HttpResponse>> serve_remove(const Call& call) { return serve_steering(call, remove_as_asked); }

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
  TRY(check_footprint_in(transaction, call.caller, call.ns));
  json::array restarted;
  for (const std::string& name : with_restarting_dependents(state, call.ns, std::move(names)))
    restarted.push_back(
        json::object{{"name", name}, {"generation", state.get<Workload>(call.ns, name)->meta.generation}});
  if (!dry_run) TRY(transaction.commit());
  return json_response(to_json(json::object{{"workloads", std::move(restarted)}}));
}

}  // namespace drover
