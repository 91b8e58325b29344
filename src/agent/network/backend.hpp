#pragma once

#include "agent/host.hpp"
#include "base/waiting.hpp"

namespace drover {

/// One of the two ways in which a node can be on the network.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Sets up all that the node's containers need. Gives warnings.
  virtual Task<Result<Strings>> update(const wire::Directory& directory) = 0;
  /// What can wait until those have been let start. Gives warnings.
  virtual Task<Strings> finish(const wire::Directory& /*directory*/) { co_return Strings(); }
  /// Whether an update is due because a container has started or ended.
  virtual bool note_container_event() = 0;
  /// The next update looks at what is really there.
  virtual void invalidate() = 0;
  /// Adds what it knows of the traffic to other nodes.
  virtual void describe_traffic(NodeNetwork& /*status*/) const {}
  /// An update is due when one of these ends.
  virtual std::vector<int> daemons() const { return {}; }

  virtual Task<Result<ProxyCounts>> count_requests() { co_return fail(Code::failed, "it runs no proxy"); }
  /// Until the proxy holds a request for which a Service has no replica.
  virtual Task<> until_request_waits() { return forever(); }
  /// Whether the replica's containers go through `join`.
  virtual bool is_for(const AssignmentContext& context) const = 0;
  /// These three are as in `HostNetwork`.
  virtual void join(const AssignmentContext& context, const wire::Member& member, SandboxSpec& sandbox) = 0;
  virtual Result<std::optional<std::string>> cluster_resolv_conf(const AssignmentContext& /*context*/,
                                                                 const wire::Member& /*member*/) {
    return std::nullopt;
  }
  virtual Result<std::optional<std::string>> default_resolv_conf(bool /*is_on_host_network*/) { return std::nullopt; }
};

}  // namespace drover
