#include "cluster/kinds/registry.hpp"
#include "io/restic.hpp"

namespace drover {
namespace {

class BackupTargetStrategy final : public StrategyFor<BackupTarget> {
 public:
  KindTraits traits() const override { return {.owners = Owners::none, .readers = Readers::admins}; }

  void complete(const Transaction& transaction, BackupTarget& next, const BackupTarget* current,
                ValidationErrors& faults) const override {
    if (const Result<RepositoryType> type = type_of_repository(next.spec.repository); !type)
      faults.add("spec.repository", type.error().message);
    // Nothing that is known of one repository holds for another.
    if (current == nullptr || current->spec.repository != next.spec.repository)
      next.status = {.round = transaction.now()};
  }

  Cells cells(const BackupTarget& target, const RowContext& context) const override {
    const auto age_of = [&](Time time) {
      return time == Time() ? "never" : format_age(std::max(context.now - time, 0ms));
    };
    std::string standing = target.status.repository_id.empty() ? "Opening" : "Ready";
    if (!target.trouble().empty()) standing = "Failing";
    return {{"Repository", target.spec.repository},
            {"Status", target.spec.is_suspended ? "Suspended" : standing},
            {"State saved", target.spec.has_cluster_state ? age_of(target.status.cluster_state.taken) : "off"},
            {"Verified", age_of(target.status.verified)},
            {"Message", std::string(target.trouble())}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<BackupTarget> /*unused*/) {
  return instance_of<BackupTargetStrategy>();
}

}  // namespace drover
