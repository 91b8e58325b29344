#include "base/byte_sizes.hpp"
#include "cluster/kinds/registry.hpp"

namespace drover {
namespace {

class VolumeTransferStrategy final : public StrategyFor<VolumeTransfer> {
 public:
  KindTraits traits() const override {
    return {.is_user_made = false, .spec_changes = SpecChanges::never, .owners = Owners::none};
  }

  /// One that is under way has to undo its part first.
  Result<> remove(Transaction& transaction, const VolumeTransfer& transfer, DeleteOptions options) const override {
    if (transfer.has_ended()) {
      finish_deletion(transaction, transfer);
    } else if (options.force) {
      return fail(Code::bad_request, "that could leave a volume half restored; if its node is dead, fence the node");
    } else {
      mark_deleted(transaction, transfer);
    }
    return {};
  }

  Cells cells(const VolumeTransfer& transfer, const RowContext& /*context*/) const override {
    const VolumeTransferStatus& status = transfer.status;
    const bool shows_bytes = status.step == TransferStep::copying && status.total_bytes > 0;
    return {{"Type", std::string(name_of(status.type))},
            {"Volumes", transfer.volume_names()},
            {"From", status.from},
            {"To", status.to},
            {"Step", std::string(name_of(status.step))},
            {"Copied",
             shows_bytes ? fmt::format("{} of {}", format_bytes(status.copied_bytes), format_bytes(status.total_bytes))
                         : ""},
            {"Message", status.message}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<VolumeTransfer> /*unused*/) {
  return instance_of<VolumeTransferStrategy>();
}

}  // namespace drover
