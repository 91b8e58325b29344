#include "cluster/access/hidden_variables.hpp"
#include "cluster/access/reach.hpp"
#include "cluster/kinds/registry.hpp"
#include "cluster/volumes/left_answers.hpp"
#include "cluster/volumes/stale_copies.hpp"
#include "model/backup_target.hpp"
#include "state/data_group.hpp"
#include "state/indexes/transfers.hpp"

namespace drover {
namespace {

bool changes_fixed_part(const Volume& before, const Volume& after) {
  VolumeSpec spec = after.spec;
  spec.is_backed_up = before.spec.is_backed_up;
  spec.standby = before.spec.standby;
  return !same(spec, before.spec);
}

std::string age_of_copy(Time taken, Consistency consistency, Time now) {
  return format_age(std::max(now - taken, 0ms)) + (consistency == Consistency::live ? " (live)" : "");
}

/// The age of the newest good backup in any target.
std::string backup_cell(const Volume& volume, const RowContext& context) {
  const std::vector<const BackupTarget*> targets = context.state.view<BackupTarget>();
  if (targets.empty()) return "";
  if (const std::string_view why = why_not_backed_up(context.state, volume); !why.empty())
    return fmt::format("no: {}", why);
  BackupRecord newest;
  bool is_failing = false;
  for (const BackupTarget* target : targets) {
    const BackupRecord* record = lookup(volume.status.backups, target->meta.name);
    is_failing |= !target->status.failure.empty() || (record != nullptr && !record->failure.empty());
    if (record != nullptr && record->taken > newest.taken) newest = *record;
  }
  return (newest.taken == Time() ? "never" : age_of_copy(newest.taken, newest.consistency, context.now)) +
         (is_failing ? ", failing" : "");
}

std::string standby_cell(const Volume& volume, Time now) {
  if (!volume.status.standby) return volume.spec.standby ? "none yet" : "";
  const StandbyStatus& standby = *volume.status.standby;
  const std::string copy =
      standby.node.empty()
          ? "none yet"
          : fmt::format("{} on {}", age_of_copy(standby.taken, standby.consistency, now), standby.node);
  return copy + (standby.failure.empty() ? "" : ", failing");
}

class VolumeStrategy final : public StrategyFor<Volume> {
 public:
  KindTraits traits() const override { return {.may_be_restated = true, .has_data = true}; }

  Result<> validate_update(const State& /*state*/, const Update<Volume>& update,
                           ValidationErrors& faults) const override {
    if (const std::string& node = update.current.status.node;
        changes_fixed_part(update.current, update.next) && !node.empty())
      faults.add("spec", fmt::format("it cannot be changed, since the volume is on {} already", node));
    return {};
  }

  void complete(const Transaction& /*transaction*/, Volume& next, const Volume* /*current*/,
                ValidationErrors& faults) const override {
    if (next.spec.engine_name.starts_with(copy_volume_prefix))
      faults.add("spec.engineName", fmt::format("names that begin with {} are Drover's own", copy_volume_prefix));
    if (next.spec.standby && !next.is_on_one_disk())
      faults.add("spec.standby",
                 "the data of a host path, or of a volume with a driver or options, is not Drover's to copy");
  }

  Result<> authorize_reach(const State& state, const Caller& /*caller*/, const Volume& volume) const override {
    ValidationErrors faults(Volume::info().name, Source::user);
    const ValidationErrors::Inside inside(faults, "spec");
    check_privileges(volume.spec, state.limits_of(volume.meta.ns).allow, faults);
    return forbid_if_any(faults);
  }

  /// A Volume keeps the options of the Stacks that have used it.
  ObjectPtr redacted(const Volume& volume) const override {
    auto shown = std::make_shared<Volume>(volume);
    for (auto& [key, value] : shown->meta.annotations) {
      if (key.starts_with(answers_annotations)) value = hidden_value;
    }
    return shown;
  }

  Result<> remove(Transaction& transaction, const Volume& volume, DeleteOptions options) const override {
    if (const Replica* user = transaction.state().user_of(volume)) {
      return fail(Code::conflict, "{} is in use by {}; delete that, or its workload, first", volume.title(),
                  user->title());
    }
    if (options.data && !volume.status.host_paths.empty()) {
      return fail(Code::forbidden, "{} stands for {} on {}, which Drover did not make and will not destroy",
                  volume.title(), join_some(volume.status.host_paths), volume.status.node);
    }
    if (options.data && options.force)
      return fail(Code::bad_request, "only its node can destroy a volume's data, so that cannot be forced");
    const bool waits_for_node =
        !volume.status.node.empty() && !options.force && (options.data || volume.meta.is_being_deleted());
    if (waits_for_node) {
      mark_deleted(transaction, volume);
    } else {
      finish_deletion(transaction, volume);
    }
    return {};
  }

  void before_erase(Transaction& transaction, const Volume& volume) const override {
    if (volume.status.seen) supersede_copies(transaction, volume);
  }

  /// The status says where the data is, and workloads are checked against that.
  bool affects_checks(const Volume& before, const Volume& after) const override {
    VolumeStatus status = after.status;
    status.backups = before.status.backups;
    status.standby = before.status.standby;
    return !same(status, before.status) || same(after.status, before.status);
  }

  Cells cells(const Volume& volume, const RowContext& context) const override {
    const VolumeStatus& status = volume.status;
    const Replica* user = context.state.user_of(volume);
    const VolumeTransfer* transfer = context.state.index<TransferIndex>().of(volume.meta.ns, volume.meta.name);
    const bool is_leaving = transfer != nullptr && transfer->status.to != status.node;
    return {{"Node", is_leaving ? fmt::format("{}->{}", status.node, transfer->status.to) : status.node},
            {"Used by", user == nullptr ? "" : user->meta.name},
            {"Holds", status.host_paths.empty() ? status.image_path : join(status.host_paths, ",")},
            {"Backup", backup_cell(volume, context)},
            {"Standby", standby_cell(volume, context.now)},
            {"Engine name", status.host_paths.empty() ? volume.on_engine().engine_name : "", true}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<Volume> /*unused*/) { return instance_of<VolumeStrategy>(); }

}  // namespace drover
