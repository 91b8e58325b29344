#include "api/rest/objects/writes.hpp"

#include "api/common/audit_notes.hpp"
#include "api/common/help.hpp"
#include "api/common/status.hpp"
#include "api/rest/actions/volume_data.hpp"
#include "api/rest/auditing.hpp"
#include "api/rest/objects/submissions.hpp"
#include "cluster/access/footprint.hpp"
#include "cluster/access/tokens.hpp"
#include "cluster/relations.hpp"
#include "cluster/stacks.hpp"
#include "controllers/catalogs/applications.hpp"
#include "controllers/scaling/scale_requests.hpp"
#include "controllers/workloads/foresight.hpp"
#include "controllers/workloads/reconcile.hpp"
#include "controllers/workloads/rollouts.hpp"

namespace drover {
namespace {

json::object result_json(const State& state, const Admitted& admitted) {
  const Object& object = *admitted.object;
  const auto* service = object.as<Service>();
  return {
      {"apiVersion", object.kind().api_version()},
      {"kind", object.kind().name},
      {"namespace", object.meta.ns},
      {"name", object.meta.name},
      {"generation", object.meta.generation},
      {"outcome", name_of(admitted.outcome)},
      {"addresses", string_list(service == nullptr ? Strings() : service->addresses(state.network_settings().proxy))},
      {"warnings", causes_json(admitted.warnings)}};
}

json::array members_json(const std::vector<const Object*>& members) {
  json::array all;
  for (const Object* member : members) {
    json::object one{{"kind", member->kind().name}, {"namespace", member->meta.ns}, {"name", member->meta.name}};
    if (const auto* volume = member->as<Volume>(); volume != nullptr && !volume->status.node.empty())
      one["dataOn"] = volume->status.node;
    all.emplace_back(std::move(one));
  }
  return all;
}

/// Begins the rollouts that changed Secrets and ConfigMaps call for, so that whoever waits for them cannot look too
/// soon. Gives those of their workloads that were not applied themselves.
std::vector<Admitted> roll_readers(Transaction& transaction, const std::vector<Admitted>& applied) {
  const State& state = transaction.state();
  std::set<std::pair<std::string, std::string>> readers;
  std::set<std::string_view> applied_uids;
  for (const Admitted& input : applied) {
    applied_uids.insert(input.object->meta.uid);
    for (const Workload* reader : state.readers_of(*input.object)) readers.emplace(reader->meta.ns, reader->meta.name);
  }
  std::vector<Admitted> others;
  for (const auto& [ns, name] : readers) {
    const Workload& before = *state.get<Workload>(ns, name);
    take_up_live_values(transaction, before);
    const auto* after = state.get<Workload>(ns, name);
    if (after->status.revision != before.status.revision && !after->spec.is_job() &&
        !applied_uids.contains(after->meta.uid))
      others.push_back({after, Outcome::configured});
  }
  return others;
}

/// In the order in which the control loop would take them.
std::vector<Summary> plans_for(Transaction& transaction, const std::vector<Admitted>& applied, const Caller& reader) {
  std::vector<const Workload*> workloads;
  for (const Admitted& admitted : applied) {
    if (const auto* workload = admitted.object->as<Workload>()) workloads.push_back(workload);
  }
  std::ranges::sort(workloads, {}, [&](const Workload* workload) {
    return std::tuple(transaction.state().priority_of(*workload), workload->meta.ns, workload->meta.name);
  });
  std::vector<Summary> plans;
  plans.reserve(workloads.size());
  for (const Workload* workload : workloads)
    plans.push_back(reconcile(transaction, workload->meta.ns, workload->meta.name).summary);
  add_later_seizures(transaction, plans);
  for (Summary& plan : plans) add_help(transaction, reader, plan);
  return plans;
}

Result<> check_expected_plan(Transaction& transaction, const Call& call, const Object& changed) {
  const Strings digests = call.request.query.all("ifPlan");
  if (digests.empty()) return {};
  if (changed.as<Workload>() == nullptr || call.name.empty() || digests.front().empty())
    return fail(Code::bad_request, "ifPlan takes the digest of a workload's plan, for a change to that workload");
  return check_plan_holds(transaction, *changed.as<Workload>(), digests.front());
}

/// Changes the count as the caller's own request would, since who wrote a workload bears on its plan.
Result<> suppose_count(Transaction& transaction, const Call& call, const Object& workload, std::int64_t count) {
  TRY_LET(admitted, patch_object(transaction, workload, {{"spec", json::object{{"replicas", count}}}}));
  const std::size_t mark = transaction.mark();
  // One who may not make the change may still ask what it would do.
  if (!authorize(call.caller, Verb::write, Workload::info(), call.ns, call.name) ||
      !accept_change(transaction, call.caller, admitted))
    transaction.roll_back_to(mark);
  return {};
}

}  // namespace

Result<HttpResponse> serve_write(const Call& call) {
  TRY(call.allow_only({"dryRun", "ifPlan", "force"}));
  TRY_LET(dry_run, call.is_dry_run());
  Transaction transaction(call.cluster);
  TRY_LET(admitted, take_submission(transaction, call));
  // Whoever writes an object's status has no say in its terms.
  TRY(call.subresource == "status" ? check_footprint_in(transaction, call.caller, call.ns)
                                   : accept_change(transaction, call.caller, admitted));
  TRY(oam::admit(transaction, {&admitted, 1}));
  TRY(check_expected_plan(transaction, call, *admitted.object));
  const bool is_new = admitted.outcome == Outcome::created;
  std::optional<Token> token;
  if (is_new && call.kind == &Token::info()) {
    TRY_LET(issued, issue_token(transaction, *admitted.object->as<Token>(), call.cluster.identity().pin));
    token.emplace(std::move(issued));
  }
  if (const auto* request = is_new ? admitted.object->as<ScaleRequest>() : nullptr) {
    TRY(begin_scale(transaction, *request, call.caller));
    if (dry_run) rehearse_scale(transaction, *request);
    admitted.object = transaction.state().get<ScaleRequest>(request->meta.ns, request->meta.name);
  }
  if (!dry_run) TRY(transaction.commit());
  HttpResponse response = json_response(text_of_view(call, token ? *token : *admitted.object), is_new ? 201 : 200);
  if (is_new) attach_audit_notes(response, actions_of_creation(*admitted.object));
  for (const Cause& warning : admitted.warnings)
    response.headers.emplace_back("warning", "299 - " + to_json(json::string(warning.message)));
  return response;
}

json::object finish_applying(Transaction& transaction, std::vector<Admitted> applied, const Stacked& stacked,
                             const Caller& caller, bool dry_run) {
  const auto results_of = [&](const std::vector<Admitted>& all) {
    json::array results;
    for (const Admitted& admitted : all) results.push_back(result_json(transaction.state(), admitted));
    return results;
  };
  json::object reply{{"results", results_of(applied)}};
  const std::vector<Admitted> readers = roll_readers(transaction, applied);
  reply["rollouts"] = results_of(readers);
  std::ranges::copy(readers, std::back_inserter(applied));
  reply["plans"] =
      parse_json(encode(dry_run ? plans_for(transaction, applied, caller) : std::vector<Summary>())).value();
  if (dry_run) reply["volumes"] = volume_places(transaction.state(), applied);
  reply["stacks"] = results_of(stacked.stacks);
  reply["pruned"] = members_json(stacked.pruned);
  reply["left"] = members_json(stacked.left);
  return reply;
}

Result<HttpResponse> serve_plan(const Call& call) {
  TRY(call.allow_only({"replicas"}));
  TRY_LET(replicas, call.count("replicas"));
  TRY_LET(workload, call.target());
  Transaction never_committed(call.cluster);
  if (replicas) TRY(suppose_count(never_committed, call, *workload, *replicas));
  Summary plan = foresee(never_committed, call.ns, call.name);
  add_help(never_committed, call.caller, plan);
  return json_response(encode(plan));
}

}  // namespace drover
