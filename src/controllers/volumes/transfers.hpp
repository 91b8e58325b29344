#pragma once

#include "dispatcher/dispatcher.hpp"

namespace drover {

class Repositories;

/// Carries out each VolumeTransfer, from whatever step is stored.
class Transfers final : public Observer {
 public:
  Transfers(Cluster& cluster, Dispatcher& nodes, Repositories& repositories);

  void changed(const Change& change) override;
  void reloaded() override;

  /// What the runs of all transfers use.
  struct Shared {
    Cluster& cluster;
    Dispatcher& nodes;
    Repositories& repositories;
    /// Notified of each change that a run may be waiting for.
    Signal changed;
    /// Taken for the long copies, which leave the workload running.
    Semaphore copy_slots{4};
  };

 private:
  Task<> run(std::string ns, std::string name, std::string uid);

  Shared shared_;
  Scope runs_;
};

}  // namespace drover
