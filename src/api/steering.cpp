#include "api/steering.hpp"

#include "api/status.hpp"
#include "cluster/relations.hpp"
#include "control/removal.hpp"
#include "control/rollouts.hpp"

namespace drover {
namespace {

Result<> steer_as_asked(Transaction& transaction, const Call& call, const Workload& workload) {
  if (call.subresource == "undo") {
    TRY(call.allow_only({"dryRun", "to"}));
    TRY_LET(number, call.count("to"));
    return undo_rollout(transaction, workload, number);
  }
  if (call.subresource == "promote") {
    TRY(call.allow_only({"dryRun", "all"}));
    TRY_LET(all, call.flag("all"));
    return promote_rollout(transaction, workload, all ? Promotion::all_steps : Promotion::one_step);
  }
  if (call.subresource == "remove") {
    TRY(call.allow_only({"dryRun", "replica"}));
    const Strings names = call.request.query.all("replica");
    if (names.empty()) return fail(Code::bad_request, "name each replica in a `replica` parameter");
    return remove_replicas(transaction, workload, names);
  }
  TRY(call.allow_only({"dryRun"}));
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
  if (call.subresource == "undo") TRY(check_against_others(transaction.state(), call.caller, changed));
  if (call.subresource != "remove") TRY(check_reach(transaction.state(), call.caller, latest()));
  if (!dry_run) TRY(transaction.commit());
  return json_response(object_text(latest()));
}

}  // namespace drover
