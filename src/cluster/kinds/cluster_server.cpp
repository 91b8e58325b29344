#include "cluster/kinds/registry.hpp"

namespace drover {
namespace {

class ClusterServerStrategy final : public StrategyFor<ClusterServer> {
 public:
  KindTraits traits() const override {
    return {.is_user_made = false, .spec_changes = SpecChanges::never, .owners = Owners::none};
  }

  /// The leader then takes its member out of etcd.
  Result<> remove(Transaction& transaction, const ClusterServer& server, DeleteOptions /*options*/) const override {
    if (server.status.phase != ServerPhase::lost)
      return fail(Code::conflict, "{} is running; stop it, and remove it once it is Lost", server.title());
    finish_deletion(transaction, server);
    return {};
  }

  Cells cells(const ClusterServer& server, const RowContext& /*context*/) const override {
    const ClusterServerStatus& status = server.status;
    return {{"Status", fmt::format("{}{}", name_of(status.phase), status.is_leader ? ",Leader" : "")},
            {"Store", std::string(name_of(status.role))},
            {"Address", status.facts.address},
            {"Version", status.facts.version},
            {"Message", status.message}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<ClusterServer> /*unused*/) {
  return instance_of<ClusterServerStrategy>();
}

}  // namespace drover
