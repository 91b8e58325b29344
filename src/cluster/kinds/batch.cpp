#include "cluster/access/hidden_variables.hpp"
#include "cluster/kinds/registry.hpp"
#include "model/selector.hpp"

namespace drover {
namespace {

class BatchStrategy final : public StrategyFor<Batch> {
 public:
  KindTraits traits() const override {
    return {.is_user_made = false, .spec_changes = SpecChanges::by_drover, .owners = Owners::set_by_drover};
  }

  ObjectPtr redacted(const Batch& batch) const override { return with_variables_hidden(batch); }

  void on_orphaned(Transaction& transaction, const Batch& batch) const override { finish_deletion(transaction, batch); }

  Result<> remove(Transaction& transaction, const Batch& batch, DeleteOptions /*options*/) const override {
    if (batch.meta.owners->empty()) {
      finish_deletion(transaction, batch);
    } else {
      mark_deleted(transaction, transaction.edit(batch, [](Batch& emptied) { emptied.spec.replicas = 0; }));
    }
    return {};
  }

  Cells cells(const Batch& batch, const RowContext& context) const override {
    const std::vector<SliceDeadline>& clocks = batch.status.clocks;
    return {{"Workload", batch.spec.workload},
            {"Replicas", std::to_string(batch.spec.replicas)},
            {"Time-Left", time_left(clocks.empty() ? Time() : clocks.front().ends, context.now)},
            {"Labels", format_labels(batch.spec.labels)}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<Batch> /*unused*/) { return instance_of<BatchStrategy>(); }

}  // namespace drover
