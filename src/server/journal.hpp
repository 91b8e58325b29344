#pragma once

#include "cluster/cluster.hpp"
#include "model/event.hpp"

namespace drover {

/// Logs and counts each Event, once it is durable.
class Journal final : public Observer {
 public:
  explicit Journal(Cluster& cluster);

  const std::map<std::pair<Severity, std::string>, std::int64_t>& counts_by_reason() const { return counts_; }

  void changed(const Change& change) override;
  void reloaded() override {}

 private:
  Task<> run();

  Cluster& cluster_;
  std::vector<ObjectPtr> unwritten_;
  std::map<std::pair<Severity, std::string>, std::int64_t> counts_;
  Signal has_events_;
  Scope tasks_;
};

}  // namespace drover
