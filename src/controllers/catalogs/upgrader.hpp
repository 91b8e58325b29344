#pragma once

#include "catalog/installer.hpp"
#include "cluster/audit/log.hpp"
#include "controllers/catalogs/upgrade_checks.hpp"
#include "controllers/object_loops.hpp"

namespace drover::catalog {

/// Upgrades the Stacks that have `autoUpgrade`: it backs up, upgrades, and watches until all is ready or takes all
/// back. Each step is in the Stack's status, so a new leader goes on from there.
class Upgrader final : public Observer {
 public:
  Upgrader(Cluster& cluster, AuditLog& audit, Installer::AskNodes ask_nodes);

  void changed(const Change& change) override;
  void reloaded() override {}

 private:
  using StackPtr = std::shared_ptr<const Stack>;

  Task<> follow(ObjectPtr object);
  /// Each of these takes the step that is due in its phase.
  void consider(const Stack& stack, const AutoUpgrade& policy);
  Task<> await_backups(StackPtr stack, AutoUpgrade policy);
  void judge(const Stack& stack, const AutoUpgrade& policy);

  Task<Result<>> upgrade(StackPtr stack, UpgradeOffer offer);
  Result<Caller> caller_of(const Stack& stack, const UpgradeOffer& offer) const;
  /// Ends the upgrade. With `rejects`, the same entries are not tried again.
  static void give_up(Transaction& transaction, const Stack& stack, const std::string& why, bool rejects);
  void set_status(const Stack& stack, const AutoUpgradeStatus& status);

  Cluster& cluster_;
  AuditLog& audit_;
  Installer::AskNodes ask_nodes_;
  Signal has_news_;
  ObjectLoops loops_;
};

}  // namespace drover::catalog
