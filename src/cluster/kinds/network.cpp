#include "cluster/access/reach.hpp"
#include "cluster/kinds/registry.hpp"
#include "state/indexes/networks.hpp"

namespace drover {
namespace {

class NetworkStrategy final : public StrategyFor<Network> {
 public:
  KindTraits traits() const override { return {.spec_changes = SpecChanges::never}; }

  void validate_relations(const State& state, const Caller& /*caller*/, const Network& network,
                          ValidationErrors& faults) const override {
    if (state.index<NetworkIndex>().all_called(network.spec.engine_name).size() > 1)
      faults.add("spec.engineName", "another Network has this name already");
  }

  Result<> authorize_reach(const State& state, const Caller& /*caller*/, const Network& network) const override {
    ValidationErrors faults(Network::info().name, Source::user);
    const ValidationErrors::Inside inside(faults, "spec");
    check_privileges(network.spec, state.limits_of(network.meta.ns).allow, faults);
    return forbid_if_any(faults);
  }

  Result<> remove(Transaction& transaction, const Network& network, DeleteOptions options) const override {
    const std::vector<const Replica*> users = transaction.state().users_of(network);
    if (!users.empty() && !options.force)
      return fail(Code::conflict, "{} is in use by {}", network.title(), users.front()->title());
    // Otherwise its members would be on whichever Network takes that name next.
    for (const Replica* member : snapshot_of(transaction.state().plugged_into(network.spec.engine_name)))
      transaction.edit(*member, [&](Replica& next) { next.spec.networks->erase(network.spec.engine_name); });
    finish_deletion(transaction, network);
    return {};
  }

  bool claims_across_namespaces(const Network& /*network*/) const override { return true; }

  Cells cells(const Network& network, const RowContext& /*context*/) const override {
    return {{"Engine name", network.spec.engine_name}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<Network> /*unused*/) { return instance_of<NetworkStrategy>(); }

}  // namespace drover
