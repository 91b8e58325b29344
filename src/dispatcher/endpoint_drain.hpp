#pragma once

#include "dispatcher/directory/feed.hpp"

namespace drover {

/// Lets a stopping replica go on as soon as no node leads new connections to it, which is mostly well before the
/// deadline of that step.
class EndpointDrain final : public Observer {
 public:
  EndpointDrain(Cluster& cluster, DirectoryFeed& feed);

  void changed(const Change& change) override;
  void reloaded() override;

 private:
  void enqueue(const ObjectPtr& replica);
  Task<> shorten_waits();

  Cluster& cluster_;
  DirectoryFeed& feed_;
  std::vector<ObjectPtr> waiting_;
  Scope tasks_;
};

}  // namespace drover
