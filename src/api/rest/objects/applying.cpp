#include "api/rest/objects/applying.hpp"

#include "api/common/audit_notes.hpp"
#include "api/common/snapshots.hpp"
#include "api/common/status.hpp"
#include "api/rest/actions/takeover.hpp"
#include "api/rest/auditing.hpp"
#include "api/rest/objects/differences.hpp"
#include "api/rest/objects/waiting_applies.hpp"
#include "api/rest/objects/writes.hpp"
#include "base/encoding.hpp"
#include "cluster/apply.hpp"
#include "cluster/audit/log.hpp"
#include "controllers/catalogs/applications.hpp"
#include "controllers/images/applying.hpp"
#include "controllers/workloads/restarts.hpp"
#include "controllers/workloads/rollouts.hpp"
#include "model/network_policy.hpp"
#include "model/one_change.hpp"
#include "state/stacks.hpp"

namespace drover {
namespace {

/// The body and the query of an apply.
struct ApplyRequest {
  std::vector<json::object> documents;
  std::vector<StackRequest> claims;
  std::string ns;
  Pruning pruning = Pruning::off;
  bool is_dry_run = false;
  bool wants_changes = false;
  NameMap<RunningContainer> running_images;
};

Result<std::vector<StackRequest>> take_claims(json::object& body) {
  std::vector<StackRequest> claims;
  ValidationErrors faults("stacks", Source::user);
  if (Peek(body)["stacks"].exists()) type_of<std::vector<StackRequest>>().read(body["stacks"], &claims, faults);
  body.erase("stacks");
  if (const Result<> good = faults.result(); !good) return fail(Code::bad_request, "{}", good.error().message);
  return claims;
}

/// For a take-over: by image, a container on a node whose image that name is to mean, whatever its tag means by now.
Result<NameMap<RunningContainer>> take_running_images(const Call& call, json::object& body) {
  NameMap<RunningContainer> running;
  for (const auto& member : Peek(body)["runningImages"].members()) {
    TRY(require_admin(call.caller, "run the image of any container on a node"));
    running[member.key()] = {Peek(member.value())["node"].text(), Peek(member.value())["container"].text()};
  }
  body.erase("runningImages");
  return running;
}

Result<ApplyRequest> read_apply_request(const Call& call) {
  TRY_LET(dry_run, call.is_dry_run());
  TRY_LET(body, call.body());
  TRY_LET(prunes, call.flag("prune"));
  TRY_LET(wants_changes, call.flag("changes"));
  if (wants_changes && !dry_run) return fail(Code::bad_request, "changes needs dryRun");
  TRY_LET(claims, take_claims(body));
  TRY_LET(running_images, take_running_images(call, body));
  if (body.size() != 1 || !body["items"].is_array())
    return fail(Code::bad_request, R"(send {{"items": [DOCUMENT, ...]}})");
  if (const std::size_t count = body["items"].get_array().size(); count > most_documents_in_one_apply)
    return fail(Code::too_large, "one apply may have at most {} documents, and this has {}; apply them in parts",
                most_documents_in_one_apply, count);
  const std::string ns = call.request.query.get("namespace");
  ApplyRequest request{.claims = std::move(claims),
                       .ns = ns.empty() ? std::string(default_namespace) : ns,
                       .pruning = prunes ? Pruning::on : Pruning::off,
                       .is_dry_run = dry_run,
                       .wants_changes = wants_changes,
                       .running_images = std::move(running_images)};
  for (json::value& item : body["items"].get_array()) {
    if (!item.is_object())
      return fail(Code::bad_request, "items[{}] is {}, not a document", request.documents.size(), type_in_words(item));
    request.documents.push_back(std::move(item.get_object()));
  }
  return request;
}

/// What the documents of an apply are about.
struct ApplyScope {
  bool is_large = true;
  /// Not known of a large one.
  std::set<std::string> namespaces;
};

Result<ApplyScope> scope_of_apply(const Call& call) {
  // Rolling a workload that reads an applied Secret, or pruning a Stack's member, costs as much as this many bytes do.
  constexpr std::size_t bytes_for_a_dependent = 256;
  constexpr std::size_t bytes_for_a_selected_replica = 64;
  const State& state = call.cluster.state();
  if (is_large_change(state, call.request.body.size(), 0)) return ApplyScope();
  TRY_LET(request, read_apply_request(call));
  ApplyScope scope;
  std::size_t stored = 0;
  std::set<const Stack*> stacks;
  for (const json::object& document : request.documents) {
    const Kind* kind = call.cluster.kinds().of_document(document).value_or(nullptr);
    if (kind == nullptr) continue;
    const Peek metadata = Peek(document)["metadata"];
    std::string ns = metadata["namespace"].exists() ? metadata["namespace"].text() : request.ns;
    if (const ObjectPtr current = state.find(*kind, kind->namespaced ? ns : "", metadata["name"].text())) {
      stored += current->stored_size() + state.readers_of(*current).size() * bytes_for_a_dependent;
      if (const auto* stack = state.get<Stack>(ns, stack_of(*current))) stacks.insert(stack);
    }
    if (kind == &NetworkPolicy::info()) stored += state.count(Replica::info()) * bytes_for_a_selected_replica;
    scope.namespaces.insert(std::move(ns));
  }
  for (const Stack* stack : stacks) stored += state.members_of(*stack).size() * bytes_for_a_dependent;
  scope.is_large = is_large_change(state, call.request.body.size(), stored);
  return scope;
}

/// Applies the documents and commits nothing. The first line of the reply is their `WaitingApplies::Digests`, and the
/// rest is for `AppliedImages::take_uses`.
Result<HttpResponse> apply_on_trial(const Call& call) {
  TRY_LET(request, read_apply_request(call));
  Strings hashes;
  for (const json::object& document : request.documents) hashes.push_back(short_hash(to_json(document), 16));
  Transaction never_committed(call.cluster);
  TRY(suppose_taken_over(never_committed, call));
  for (const StackRequest& claim : request.claims) TRY(check_not_run_by_compose(never_committed.state(), claim));
  TRY_LET(applied, apply_documents(never_committed, std::move(request.documents), request.ns, call.caller));
  json::object digests;
  for (std::size_t i = 0; i < applied.size(); ++i) {
    const Object& object = *applied[i].object;
    digests[object.title() + (object.meta.ns.empty() ? "" : " in " + object.meta.ns)] = hashes[i];
  }
  const std::string uses = AppliedImages::describe_uses(never_committed.state(), applied, request.running_images);
  return HttpResponse{200, {}, to_json(digests) + '\n' + uses};
}

ObjectPtr same_object_in(const State& state, const Object& object) {
  return state.find(object.kind(), object.meta.ns, object.meta.name);
}

json::object names_json(const Object& object) {
  return {{"kind", object.kind().name}, {"namespace", object.meta.ns}, {"name", object.meta.name}};
}

/// Begins the rollouts that others restart after, so that the reply can name those others.
json::array restart_dependents_of(Transaction& transaction, const std::vector<Admitted>& applied) {
  const State& state = transaction.state();
  const auto restarts_of = [&](const Workload& workload) {
    const auto* revision = state.get<Revision>(workload.meta.ns, workload.status.revision);
    return revision == nullptr ? 0 : revision->spec.restarts;
  };
  NameMap<std::pair<const Workload*, std::int64_t>> dependents;
  std::vector<const Object*> dependencies;
  for (const Admitted& one : applied) {
    const Metadata& meta = one.object->meta;
    if (one.object->as<Workload>() == nullptr || one.outcome == Outcome::unchanged) continue;
    const Strings names = with_restarting_dependents(state, meta.ns, {meta.name});
    if (names.size() > 1) dependencies.push_back(one.object);
    for (const std::string& name : std::span(names).subspan(1)) {
      const auto* dependent = state.get<Workload>(meta.ns, name);
      dependents.try_emplace(qualified(meta.ns, name), dependent, restarts_of(*dependent));
    }
  }
  for (const Object* dependency : dependencies)
    observe_changes(transaction, *same_object_in(state, *dependency)->as<Workload>());
  json::array restarted;
  for (const auto& [key, before] : dependents) {
    const Workload& after = *same_object_in(state, *before.first)->as<Workload>();
    if (restarts_of(after) == before.second) continue;
    restarted.emplace_back(names_json(after)).as_object()["generation"] = after.meta.generation;
  }
  return restarted;
}

/// By `NAMESPACE/NAME`, the Revisions that the applied workloads should run, if the documents are of a commit.
NameMap<std::string> revisions_before_commit(const std::vector<StackRequest>& claims,
                                             const std::vector<Admitted>& applied) {
  NameMap<std::string> revisions;
  if (claims.empty() || claims.front().commit.empty()) return revisions;
  for (const Admitted& one : applied) {
    if (const auto* workload = one.object->as<Workload>())
      revisions[qualified(workload->meta.ns, workload->meta.name)] = workload->status.revision;
  }
  return revisions;
}

/// Begins the rollouts, and writes the commit on each Revision that it has led to.
void stamp_revisions(Transaction& transaction, const NameMap<std::string>& before, const std::string& commit) {
  const State& state = transaction.state();
  for (const auto& [key, earlier] : before) {
    const auto [ns, name] = cut(key, '/').value_or(std::pair("", ""));
    observe_changes(transaction, *state.get<Workload>(ns, name));
    if (const auto* revision = state.get<Revision>(ns, state.get<Workload>(ns, name)->status.revision);
        revision != nullptr && revision->meta.name != earlier)
      transaction.edit(*revision, [&](Revision& next) { next.meta.annotations[commit_annotation] = commit; });
  }
}

/// What sets the objects that a dry run would leave apart from the cluster's, as the cluster is again by now.
json::array changes_against(const State& state, const std::vector<ObjectPtr>& would_be) {
  json::array all;
  std::set<const Object*> seen;
  for (const ObjectPtr& after : would_be) {
    if (!seen.insert(after.get()).second) continue;
    const ObjectPtr before = same_object_in(state, *after);
    json::object change = names_json(*after);
    change["created"] = !before;
    const json::array fields =
        changed_fields(after->kind(), before ? users_part_of(*before) : json::object(), users_part_of(*after));
    const auto* workload = before ? before->as<Workload>() : nullptr;
    const auto* job = before ? before->as<Job>() : nullptr;
    const bool rolls = workload != nullptr && workload->status.revision != after->as<Workload>()->status.revision;
    const bool runs_again = job != nullptr && job->status.phase != after->as<Job>()->status.phase;
    if (before && fields.empty() && !rolls && !runs_again) continue;
    change["fields"] = fields;
    change["rolls"] = rolls;
    change["runsAgain"] = runs_again;
    all.emplace_back(std::move(change));
  }
  return all;
}

Result<HttpResponse> apply_resolved(const Call& call, const AppliedImages& images) {
  TRY_LET(request, read_apply_request(call));
  json::object reply;
  std::vector<ObjectPtr> would_be;
  {
    Transaction transaction(call.cluster);
    TRY(suppose_taken_over(transaction, call));
    TRY_LET(applied, apply_documents(transaction, std::move(request.documents), request.ns, call.caller));
    TRY(oam::admit(transaction, applied));
    images.hand_over(transaction, applied);
    TRY_LET(stacked, form_stacks(transaction, request.claims, applied, request.pruning, call.caller));
    const NameMap<std::string> revisions = revisions_before_commit(request.claims, applied);
    json::array restarts = restart_dependents_of(transaction, applied);
    reply = finish_applying(transaction, applied, stacked, call.caller, request.is_dry_run);
    reply["restarts"] = std::move(restarts);
    if (!revisions.empty()) stamp_revisions(transaction, revisions, request.claims.front().commit);
    images.report(reply);
    for (const Admitted& one : applied) {
      if (request.wants_changes) would_be.push_back(same_object_in(transaction.state(), *one.object));
    }
    if (!request.is_dry_run) TRY(transaction.commit());
  }
  std::erase(would_be, nullptr);
  if (request.wants_changes) reply["changes"] = changes_against(call.cluster.state(), would_be);
  HttpResponse response = json_response(to_json(reply));
  attach_audit_notes(response, actions_of_apply(reply));
  return response;
}

Task<Result<HttpResponse>> store_apply(const Call& call, const ApplyScope& scope, const SnapshotJob& job) {
  if (scope.is_large) {
    CO_TRY_LET(outcome, co_await write_on_snapshot(call.cluster, call.caller, call.request.body.size(), job));
    co_return std::move(outcome.response);
  }
  for (const std::string& ns : scope.namespaces) CO_TRY(co_await until_free_to_write(call.cluster, call.caller, ns));
  co_return job();
}

}  // namespace

Task<Result<HttpResponse>> serve_apply(const Call& call) {
  CO_TRY(authorize(call.caller, Verb::write, Workload::info(), call.caller.ns, ""));
  CO_TRY(call.allow_only({"dryRun", "namespace", "prune", "pull", "changes", "takeOver", "stopping"}));
  CO_TRY_LET(is_dry_run, call.is_dry_run());
  CO_TRY_LET(scope, scope_of_apply(call));
  CO_TRY_LET(images, AppliedImages::with_policy(call.request.query.get("pull")));
  const std::size_t size = call.request.body.size();

  // Simulated nodes have no images. With no node at all, images are resolved when the first replica gets one.
  const bool resolves_images = !call.backends.nodes.engines().empty();
  std::optional<WaitingApplies::Ticket> ticket;
  if (resolves_images || !call.backends.applies.empty()) {
    const SnapshotJob trial = [&] { return apply_on_trial(call); };
    CO_TRY_LET(found, scope.is_large ? co_await read_on_snapshot(call.cluster, call.caller, size, trial) : trial());
    if (found.status != 200) co_return std::move(found);
    const auto [digest_line, uses] = cut(found.body, '\n').value_or(std::pair("", ""));
    CO_TRY_LET(digests, parse_json(digest_line));
    if (!is_dry_run) ticket.emplace(call.backends.applies, Peek(digests).texts());
    if (resolves_images) {
      CO_TRY(co_await images.take_uses(uses));
      CO_TRY(co_await images.resolve(call.cluster, call.backends.nodes, is_dry_run));
    }
  }

  const SnapshotJob job = [&]() -> Result<HttpResponse> {
    if (ticket) TRY(ticket->check_not_superseded());
    return apply_resolved(call, images);
  };
  if (is_dry_run) co_return co_await read_on_snapshot(call.cluster, call.caller, size, job);
  CO_TRY_LET(response, co_await store_apply(call, scope, job));
  if (ticket && response.status == 200) ticket->supersede_earlier();
  co_return std::move(response);
}

Task<Result<json::object>> apply_for_sync(Cluster& cluster, const Backends& backends, Caller caller, std::string ns,
                                          std::string body, ApplyMode mode) {
  Call call{cluster,
            backends,
            {"POST", "", {{"namespace", ns}, {"prune", "true"}}, {}, std::move(body)},
            {},
            std::move(caller)};
  Result<HttpResponse> response;
  if (mode == ApplyMode::dry_run) {
    call.request.query.insert(call.request.query.end(), {{"dryRun", "All"}, {"changes", "true"}});
    const SnapshotJob job = [&] { return apply_resolved(call, AppliedImages()); };
    response = co_await read_on_snapshot(cluster, call.caller, call.request.body.size(), job);
  } else {
    response = co_await serve_apply(call);
  }
  if (!response) co_return Failure(response.error());
  const std::optional<std::vector<AuditAction>> actions = take_audit_notes(*response);
  CO_TRY_LET(reply, parse_json_object(response->body));
  if (response->status != 200) co_return Failure(error_from_status(reply));
  if (actions && !actions->empty() && mode == ApplyMode::in_earnest)
    backends.audit.record(AuditActor::of(cluster.state(), call.caller), *actions, 200);
  co_return std::move(reply);
}

}  // namespace drover
