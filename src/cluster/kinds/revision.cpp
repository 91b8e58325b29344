#include "cluster/access/hidden_variables.hpp"
#include "cluster/access/reach.hpp"
#include "cluster/kinds/registry.hpp"
#include "model/image_list.hpp"

namespace drover {
namespace {

class RevisionStrategy final : public StrategyFor<Revision> {
 public:
  KindTraits traits() const override {
    return {.is_user_made = false, .spec_changes = SpecChanges::by_drover, .owners = Owners::set_by_drover};
  }

  Result<> authorize_reach(const State& state, const Caller& caller, const Revision& revision) const override {
    return check_revision_reach(state, caller, state.revision(revision.meta.ns, revision.meta.name), "run this");
  }

  const Template* template_of(const Revision& revision) const override { return &revision.spec.replica_template; }
  ObjectPtr redacted(const Revision& revision) const override { return with_variables_hidden(revision); }

  /// A Revision is kept for its workload or its replicas, and for nothing else.
  void on_orphaned(Transaction& transaction, const Revision& revision) const override {
    if (!transaction.state().is_in_use(revision)) finish_deletion(transaction, revision);
  }

  Result<> remove(Transaction& transaction, const Revision& revision, DeleteOptions /*options*/) const override {
    if (transaction.state().is_in_use(revision)) return fail(Code::conflict, "{} is in use", revision.title());
    finish_deletion(transaction, revision);
    return {};
  }

  Cells cells(const Revision& revision, const RowContext& /*context*/) const override {
    return {{"Number", std::to_string(revision.spec.number)}, {"Images", image_list(revision.spec.replica_template)}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<Revision> /*unused*/) { return instance_of<RevisionStrategy>(); }

}  // namespace drover
