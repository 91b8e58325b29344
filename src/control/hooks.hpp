#pragma once

#include "cluster/cluster.hpp"
#include "model/hook_url.hpp"

namespace drover {

/// POSTs some JSON. It succeeds on a status from 200 to 299.
using HookSender = std::function<Task<Result<>>(HookUrl, std::string body)>;

/// The real one. It follows no redirect, and dials no link-local address, whatever name leads there.
Task<Result<>> post_to_hook(HookUrl url, std::string body);

/// Takes stopping replicas through the steps that call their hooks, each within `hook_patience` whatever the hook does.
/// A step that a restart cuts off is done again, so a hook may hear a thing twice.
class Hooks final : public Observer {
 public:
  Hooks(Cluster& cluster, HookSender send);

  void changed(const Change& change) override;
  void reloaded() override;

 private:
  /// One request: replicas that reach the same step at the same time share it.
  struct Notice {
    std::string url;
    StopStep step;
    std::vector<ObjectPtr> replicas;
  };

  void enlist(const ObjectPtr& object);
  /// Null if it has gone, or has left that step.
  const Replica* still_at(const Object& replica, StopStep step) const;
  std::string body_of(const Notice& notice) const;
  Task<Result<>> send_with_retries(const Notice& notice);
  Task<> deliver(Notice notice);
  Task<> run();

  Cluster& cluster_;
  HookSender send_;
  std::vector<ObjectPtr> due_;
  Signal work_;
  Scope deliveries_;
  Scope tasks_;
};

}  // namespace drover
