#include "api/rest/actions/volume_transfers.hpp"

#include "api/common/status.hpp"
#include "cluster/admission.hpp"
#include "controllers/backups/repositories.hpp"
#include "controllers/backups/tags.hpp"
#include "controllers/volumes/beginning.hpp"
#include "model/backup_target.hpp"
#include "model/config.hpp"
#include "state/volume_location.hpp"

namespace drover {
namespace {

/// A transfer stops the group's replicas and changes what they read, so the caller must be allowed all of that.
Result<> check_may_transfer(const Call& call, const Volume& volume) {
  const State& state = call.cluster.state();
  const DataGroup group = DataGroup::of(state, volume);
  for (const Volume* member : group.volumes) TRY(check_reach(state, call.caller, *member));
  for (const Object* owner : group.owners) TRY(check_reach(state, call.caller, *owner));
  for (const Replica* replica : group.replicas) TRY(check_reach(state, call.caller, *replica));
  return {};
}

Result<HttpResponse> transfer_reply(const Result<TransferPtr>& begun) {
  return begun.map([](const TransferPtr& transfer) { return json_response(object_text(*transfer), 201); });
}

Failure no_backup_target() { return fail(Code::conflict, "the cluster has no BackupTarget; an admin can apply one"); }

struct BackupSearch {
  /// Oldest first.
  std::vector<FoundBackup> found;
  /// Of the targets that could not be read.
  Strings failures;
};

/// The backups of one Volume that the caller may have. With `by_id`, an admin also gets those of other clusters.
Task<Result<BackupSearch>> find_backups(const Call& call, std::string volume, bool by_id = false) {
  if (const FieldError objection = check_name(volume)) co_return fail(Code::bad_request, "{}", *objection);
  const std::string only = call.request.query.get("target");
  Strings targets;
  for (const BackupTarget* target : call.cluster.state().view<BackupTarget>()) {
    if (only.empty() || only == target->meta.name) targets.push_back(target->meta.name);
  }
  if (targets.empty())
    co_return only.empty() ? no_backup_target() : fail(Code::conflict, "there is no BackupTarget {}", quote(only));
  BackupSearch search;
  for (const std::string& target : targets) {
    const Result<std::vector<ResticSnapshot>> listed =
        co_await call.backends.repositories.snapshots(target, {"--host=" + backup_subject_of(call.ns, volume)});
    if (!listed) search.failures.push_back(fmt::format("{}: {}", target, listed.error().message));
    const auto* ns = call.cluster.state().get<Namespace>("", call.ns);
    const bool is_admin = call.caller.role == Role::admin;
    for (const ResticSnapshot& snapshot : listed.value_or(std::vector<ResticSnapshot>())) {
      const bool is_of_cluster =
          call.cluster.identity().has_in_past(snapshot.tag(backup_tags::cluster), snapshot.taken);
      const bool is_of_namespace = ns != nullptr && snapshot.tag(backup_tags::namespace_uid) == ns->meta.uid;
      if (is_admin ? is_of_cluster || by_id : is_of_cluster && is_of_namespace)
        search.found.push_back({target, snapshot});
    }
  }
  std::ranges::stable_sort(search.found, {}, [](const FoundBackup& backup) { return backup.snapshot.taken; });
  co_return search;
}

/// Of the backups up to `at` whose ids begin with `snapshot`, the one nearest to `aim`.
Task<Result<FoundBackup>> choose_backup(const Call& call, std::string volume, Time at, std::string snapshot, Time aim) {
  CO_TRY_LET(search, co_await find_backups(call, volume, !snapshot.empty()));
  // The backup that is meant could be in the target that did not answer.
  if (!search.failures.empty())
    co_return fail(Code::conflict, "cannot list the backups in {}; with several targets, name one with --target",
                   search.failures.front());
  std::erase_if(search.found, [&](const FoundBackup& backup) {
    return backup.snapshot.taken > at || !backup.snapshot.id.starts_with(snapshot);
  });
  if (search.found.empty())
    co_return fail(Code::conflict, "volume/{0} has no {1}backup; see: drover volume backups {0} -n {2}", volume,
                   at == Time::max() && snapshot.empty() ? "" : "such ", call.ns);
  if (!snapshot.empty() && search.found.front().snapshot.id != search.found.back().snapshot.id)
    co_return fail(Code::bad_request, "several backups begin with {}", quote(snapshot));
  co_return std::ranges::min(search.found, {},
                             [&](const FoundBackup& backup) { return std::chrono::abs(aim - backup.snapshot.taken); });
}

/// The other Volumes that have lost their node with this one. Its replicas cannot start without them.
Strings stranded_with(const State& state, const Volume& volume) {
  Strings names;
  const auto* node = state.get<Node>("", volume.status.node);
  if (node != nullptr && node->is_ready()) return names;
  for (const Volume* member : DataGroup::of(state, volume).volumes) {
    if (member != &volume && member->status.seen && why_not_backed_up(state, *member).empty())
      names.push_back(member->meta.name);
  }
  return names;
}

}  // namespace

Result<HttpResponse> serve_volume_move(const Call& call) {
  TRY(call.allow_only({"node", "dryRun"}));
  TRY_LET(dry_run, call.is_dry_run());
  TRY_LET(volume, call.target());
  TRY(check_may_transfer(call, *volume->as<Volume>()));
  return transfer_reply(begin_move(call.cluster, *volume->as<Volume>(), call.request.query.get("node"), dry_run));
}

Result<HttpResponse> serve_volume_failover(const Call& call) {
  TRY(call.allow_only({}));
  TRY_LET(volume, call.target());
  TRY(check_may_transfer(call, *volume->as<Volume>()));
  return transfer_reply(begin_failover(call.cluster, *volume->as<Volume>(), Decider::person));
}

Task<Result<HttpResponse>> serve_volume_restore(const Call& call) {
  CO_TRY(call.allow_only({"as", "at", "snapshot", "node", "target"}));
  const State& state = call.cluster.state();
  const std::string as = call.request.query.get("as");
  const std::string name = as.empty() ? call.name : as;
  if (const FieldError objection = check_name(name)) co_return fail(Code::bad_request, "{}", *objection);
  const std::string time = call.request.query.get("at");
  const std::string snapshot = call.request.query.get("snapshot");
  CO_TRY_LET(at, time.empty() ? Time::max() : parse_time(time));
  NameMap<FoundBackup> backups;
  CO_TRY_LET(chosen, co_await choose_backup(call, call.name, at, snapshot, at));
  backups[name] = chosen;
  const auto* present = as.empty() ? state.get<Volume>(call.ns, name) : nullptr;
  for (const std::string& other : present == nullptr ? Strings() : stranded_with(state, *present)) {
    CO_TRY_LET(its_own, co_await choose_backup(call, other, at, "", snapshot.empty() ? at : chosen.snapshot.taken));
    backups[other] = its_own;
  }
  co_await call.cluster.until_writable();
  CO_TRY(authenticate_again(state, call.caller, call.cluster.loop().now()));
  if (const auto* ns = state.get<Namespace>("", call.ns); ns == nullptr || ns->meta.is_being_deleted())
    co_return fail(Code::conflict, "the namespace {} does not exist; create it first", quote(call.ns));
  const auto* volume = state.get<Volume>(call.ns, name);
  if (volume != nullptr && !as.empty() && !volume->status.node.empty() && !is_missing_from_its_node(state, *volume))
    co_return fail(Code::conflict, "{} exists and may have data; give --as a new name", volume->title());
  Volume unmade;
  unmade.meta = {name, call.ns};
  CO_TRY(check_may_transfer(call, volume != nullptr ? *volume : unmade));
  co_return transfer_reply(begin_restore(call.cluster, call.caller, call.ns, backups, call.request.query.get("node")));
}

Task<Result<HttpResponse>> serve_volume_backups(const Call& call) {
  CO_TRY(call.allow_only({"target"}));
  CO_TRY_LET(search, co_await find_backups(call, call.name));
  json::array items;
  for (const FoundBackup& backup : search.found)
    items.emplace_back(json::object{{"snapshot", backup.snapshot.id.substr(0, 8)},
                                    {"taken", format_time(backup.snapshot.taken)},
                                    {"consistency", backup.snapshot.tag(backup_tags::consistency)},
                                    {"target", backup.target}});
  co_return json_response(to_json(json::object{{"items", items}, {"failures", string_list(search.failures)}}));
}

Result<HttpResponse> serve_volume_backup(const Call& call) {
  TRY(call.allow_only({}));
  TRY_LET(object, call.target());
  const Volume& volume = *object->as<Volume>();
  const State& state = call.cluster.state();
  json::array targets;
  for (const BackupTarget* target : state.view<BackupTarget>()) {
    if (target->spec.is_suspended) continue;
    if (!target->status.failure.empty())
      return fail(Code::conflict, "the BackupTarget {} is failing: {}", target->meta.name, target->status.failure);
    targets.emplace_back(target->meta.name);
  }
  if (targets.empty()) return no_backup_target();
  if (const std::string_view why = why_not_backed_up(state, volume); !why.empty())
    return fail(Code::conflict, "{} is not backed up: {}", volume.title(), why);
  if (!volume.status.seen) return fail(Code::conflict, "{} has not been made on any node yet", volume.title());
  Transaction transaction(call.cluster);
  transaction.edit(volume, [&](Volume& next) { next.status.backup_requested = transaction.now(); });
  TRY(transaction.commit());
  return json_response(to_json(json::object{{"requested", format_time(transaction.now())}, {"targets", targets}}));
}

Result<HttpResponse> serve_target_backup(const Call& call) {
  TRY(call.allow_only({}));
  TRY_LET(object, call.target());
  const BackupTarget& target = *object->as<BackupTarget>();
  if (target.spec.is_suspended) return fail(Code::conflict, "{} is suspended", target.title());
  Transaction transaction(call.cluster);
  transaction.edit(target, [&](BackupTarget& next) { next.status.round = next.status.requested = transaction.now(); });
  TRY(transaction.commit());
  return json_response(to_json(json::object{{"requested", format_time(transaction.now())}}));
}

}  // namespace drover
