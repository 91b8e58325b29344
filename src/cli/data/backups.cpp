#include "cli/data/backups.hpp"

#include "base/waiting.hpp"
#include "cli/data/transfers.hpp"
#include "cli/output.hpp"
#include "model/backup_target.hpp"
#include "model/volume.hpp"

namespace drover {
namespace {

/// Gives whether it went well.
bool tell_of_backup(std::string_view subject, std::string_view target, const BackupRecord& record) {
  if (!record.failure.empty()) {
    say_to_stderr(fmt::format("{} was not backed up to {}: {}", subject, target, record.failure));
    return false;
  }
  say(fmt::format("{} is backed up to {}, as {}", subject, target, record.snapshot));
  if (record.consistency == Consistency::live)
    say_to_stderr(fmt::format(
        "warning: {} was in use, so the backup is of no one moment; for a database, give its workload a backup.dump",
        subject));
  return true;
}

/// Until the round is complete.
Task<Result<bool>> back_up_all_to(Client& client, Target target) {
  CO_TRY_LET(reply, co_await client.send("POST", target.path() + "/backup", {}));
  CO_TRY_LET(requested, parse_time(Peek(reply)["requested"].text()));
  ObjectWatcher watcher(client, target);
  std::shared_ptr<const BackupTarget> now;
  while (!now || now->status.completed < requested) {
    CO_TRY_LET(document, co_await watcher.next());
    CO_TRY_LET(read, typed_unless_deleted<BackupTarget>(target, std::move(document)));
    now = read;
    if (now->spec.is_suspended) co_return fail(Code::conflict, "{} has been suspended", target.title());
    if (!now->status.failure.empty() && now->status.cluster_state.tried >= requested)
      co_return fail(Code::failed, "{}: {}", target.title(), now->status.failure);
  }
  bool is_all_well = true;
  CO_TRY_LET(volumes, co_await client.get({&Volume::info()}));
  for (const Peek item : Peek(volumes)["items"].items()) {
    CO_TRY_LET(volume, typed<Volume>(item.members()));
    const BackupRecord* record = lookup(volume->status.backups, target.name);
    if (record != nullptr && record->tried >= requested)
      is_all_well &= tell_of_backup(fmt::format("{} in {}", volume->title(), volume->meta.ns), target.name, *record);
  }
  if (now->spec.has_cluster_state)
    is_all_well &= tell_of_backup("the cluster's state", target.name, now->status.cluster_state);
  co_return is_all_well;
}

}  // namespace

Exit run_volume_backup(Client& client, std::string name) {
  CO_TRY_LET(target, volume_called(client, name));
  CO_TRY_LET(reply, co_await client.send("POST", target.path() + "/backup", {}));
  CO_TRY_LET(requested, parse_time(Peek(reply)["requested"].text()));
  std::set<std::string> awaited;
  for (const Peek one : Peek(reply)["targets"].items()) awaited.insert(one.text());
  bool is_all_well = true;
  for (ObjectWatcher watcher(client, target); !awaited.empty();) {
    CO_TRY_LET(document, co_await watcher.next());
    CO_TRY_LET(volume, typed_unless_deleted<Volume>(target, std::move(document)));
    for (const auto& [backup_target, record] : volume->status.backups) {
      if (record.tried >= requested && awaited.erase(backup_target) > 0)
        is_all_well &= tell_of_backup(target.title(), backup_target, record);
    }
  }
  co_return is_all_well ? exit_code::done : exit_code::failed;
}

Exit run_backup_now(Client& client) {
  CO_TRY_LET(list, co_await client.get({&BackupTarget::info()}));
  std::int64_t asked = 0;
  bool is_all_well = true;
  for (const Peek item : Peek(list)["items"].items()) {
    if (item["spec"]["suspend"].is_true()) continue;
    ++asked;
    const Result<bool> done =
        co_await back_up_all_to(client, {&BackupTarget::info(), "", item["metadata"]["name"].text()});
    if (!done) say_to_stderr(done.error().message);
    is_all_well &= done.value_or(false);
  }
  if (asked == 0) co_return fail(Code::conflict, "the cluster has no BackupTarget that is not suspended");
  co_return is_all_well ? exit_code::done : exit_code::failed;
}

Exit run_volume_backups(Client& client, std::string name, bool as_json) {
  CO_TRY_LET(target, volume_called(client, name));
  CO_TRY_LET(reply, co_await client.call({"GET", target.path() + "/backups"}));
  std::vector<Strings> rows{{"SNAPSHOT", "TAKEN", "CONSISTENCY", "TARGET"}};
  for (const Peek item : Peek(reply)["items"].items())
    rows.push_back({item["snapshot"].text(), item["taken"].text(), item["consistency"].text(), item["target"].text()});
  if (as_json) {
    print(to_indented_json(reply));
  } else if (rows.size() > 1) {
    print_rows(rows);
  } else {
    say_to_stderr(target.title() + " has no backups.");
  }
  for (const Peek failure : Peek(reply)["failures"].items())
    say_to_stderr("cannot list the backups in " + failure.text());
  co_return Peek(reply)["failures"].items().empty() ? exit_code::done : exit_code::done_in_part;
}

}  // namespace drover
