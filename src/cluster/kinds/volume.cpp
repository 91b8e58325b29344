#include "cluster/access/hidden_variables.hpp"
#include "cluster/access/reach.hpp"
#include "cluster/kinds/registry.hpp"
#include "cluster/volumes/left_answers.hpp"
#include "cluster/volumes/stale_copies.hpp"

namespace drover {
namespace {

class VolumeStrategy final : public StrategyFor<Volume> {
 public:
  KindTraits traits() const override { return {.may_be_restated = true, .has_data = true}; }

  Result<> validate_update(const State& /*state*/, const Update<Volume>& update,
                           ValidationErrors& faults) const override {
    if (const std::string& node = update.current.status.node; update.changes_spec && !node.empty())
      faults.add("spec", fmt::format("it cannot be changed, since the volume is on {} already", node));
    return {};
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
  bool affects_checks(const Volume& /*before*/, const Volume& /*after*/) const override { return true; }

  Cells cells(const Volume& volume, const RowContext& context) const override {
    const VolumeStatus& status = volume.status;
    const Replica* user = context.state.user_of(volume);
    return {{"Node", status.node},
            {"Used by", user == nullptr ? "" : user->meta.name},
            {"Holds", status.host_paths.empty() ? status.image_path : join(status.host_paths, ",")},
            {"Engine name", status.host_paths.empty() ? volume.on_engine().engine_name : "", true}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<Volume> /*unused*/) { return instance_of<VolumeStrategy>(); }

}  // namespace drover
