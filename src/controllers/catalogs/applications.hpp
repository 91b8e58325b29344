#pragma once

#include "catalog/installer.hpp"
#include "cluster/admission.hpp"

namespace drover::oam {

/// For objects that a user has just written: makes at once what they stand for, so that an invalid one can be refused
/// with nothing made. A cause says which of them it is about.
Result<> admit(Transaction& transaction, std::span<Admitted> written);

/// Keeps applications, their workloads, scopes and claims in step with whatever they are made from.
class ApplicationController final : public Observer {
 public:
  ApplicationController(Cluster& cluster, catalog::Installer::AskNodes ask_nodes);

  void changed(const Change& change) override;
  void reloaded() override;

 private:
  /// A kind, a namespace and a name.
  using Key = std::tuple<const Kind*, std::string, std::string>;
  /// In the order in which they were marked, so that a run can be repeated.
  struct Queue {
    std::deque<Key> order;
    std::set<Key> members;
    Signal filled;
  };

  void mark(const Kind& kind, const std::string& ns, const std::string& name);
  void mark_all(const Kind& kind, const std::string& ns);
  void mark_everything_in(const std::string& ns);
  void mark_related(const Object& object);
  Task<> work_on(Queue& queue);

  Cluster& cluster_;
  catalog::Installer::AskNodes ask_nodes_;
  /// Claims may wait for a registry, and must not hold up the rest.
  Queue claims_;
  Queue others_;
  /// Those that met an error, which any change of a spec may mend.
  std::vector<Key> troubled_;
  Scope tasks_;
};

}  // namespace drover::oam
