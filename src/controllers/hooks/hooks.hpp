#pragma once

#include "cluster/access/outbound.hpp"
#include "cluster/cluster.hpp"

namespace drover {

enum class HookReply : std::uint8_t { ignored, wanted };

/// POSTs some JSON. It succeeds on a status from 200 to 299, and gives the answer if that is wanted.
using HookSender = std::function<Task<Result<std::string>>(Destination, std::string body, HookReply)>;

/// The real one. It follows no redirect, and dials only what the guard lets through.
Task<Result<std::string>> post_to_hook(Destination url, std::string body, HookReply reply);

/// For a hook that is to answer with a JSON object. An error does not repeat the answer, which may be from anywhere.
Task<Result<json::object>> ask_hook(const HookSender& send, std::string url, AddressGuard guard, std::string body,
                                    Duration timeout);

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
    AddressGuard guard;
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
