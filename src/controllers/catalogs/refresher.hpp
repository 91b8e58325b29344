#pragma once

#include "catalog/vetting.hpp"
#include "cluster/cluster.hpp"

namespace drover::catalog {

/// Keeps each Catalog's entries as its source has them. A source that is slow or down holds up no other.
class Refresher final : public Observer {
 public:
  explicit Refresher(Cluster& cluster);

  /// Waits for a refresh that begins now. Its outcome is in the Catalog's status.
  Task<> refresh(const Catalog& catalog);

  void changed(const Change& change) override;
  void reloaded() override;

 private:
  struct Watch {
    explicit Watch(Loop& loop) : tasks(loop) {}

    std::string revision;
    std::int64_t generation = 0;
    RegistryMemory memory;
    /// Refreshes that were asked for, and how many of those are answered.
    std::int64_t asked = 0;
    std::int64_t answered = 0;
    Signal wanted;
    Scope tasks;
  };

  Task<> run();
  Task<> keep_fresh(Watch& watch, std::string ns, std::string name);
  Task<> refresh_once(Watch& watch, std::shared_ptr<const Catalog> catalog);
  Task<Result<Vetted>> fetch_and_vet(Watch& watch, std::shared_ptr<const Catalog> catalog);
  Result<> keep(const Catalog& catalog, const Result<Vetted>& fetched);

  Cluster& cluster_;
  /// Made when it is first needed, since most servers have no catalog.
  std::optional<Worker> worker_;
  bool is_due_ = true;
  Signal work_;
  Signal answered_;
  /// By the Catalogs' uids.
  NameMap<Watch> watches_;
  Scope tasks_;
};

}  // namespace drover::catalog
