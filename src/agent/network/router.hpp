#pragma once

#include "agent/network/backend.hpp"
#include "agent/network/dns/resolv_files.hpp"
#include "agent/network/dns/resolvers.hpp"
#include "agent/network/firewall/firewall.hpp"
#include "agent/network/firewall/source_guard.hpp"
#include "agent/network/links.hpp"
#include "agent/network/proxy/proxy.hpp"
#include "agent/network/tunnels/peer_monitor.hpp"
#include "agent/network/tunnels/traffic_report.hpp"
#include "io/files.hpp"

namespace drover {

struct RoutingOptions {
  bool routes = true;
  bool serves_dns = true;
  /// Empty on the native runtime.
  std::string engine_socket;
  /// The node's own, which tells it from another on the same host. It has to be absolute.
  std::string data_folder;
};

/// The whole network: routes, Services, DNS and the proxy. One agent on a host can have it.
class Router final : public Backend {
 public:
  /// An error says why this agent cannot route. `ask_for_update` is called when a peer has died or returned.
  static Result<std::unique_ptr<Backend>> open(Host& host, const RoutingOptions& options,
                                               std::function<void()> ask_for_update);
  /// Takes down all that the agent of this data folder has set up outside the engine. That agent must have ended.
  static Task<> dismantle(std::string data_folder);
  /// The `trafficMessage` of the agent that routes for this host. Empty if it has none, or if no agent runs.
  static std::string traffic_fault_on_this_host();

  Router(Host& host, RoutingOptions options, FileDescriptor lock, ResolvFiles resolv_files,
         std::function<void()> ask_for_update);

  Task<Result<Strings>> update(const wire::Directory& directory) override;
  Task<Strings> finish(const wire::Directory& directory) override;
  bool note_container_event() override { return false; }
  void invalidate() override;
  void describe_traffic(NodeNetwork& status) const override;
  Task<Result<ProxyCounts>> count_requests() override { return proxy_.count_requests(); }
  Task<> until_request_waits() override { return waiting_room_.until_arrival(); }
  std::vector<int> daemons() const override;
  bool is_for(const AssignmentContext& context) const override { return static_cast<bool>(context.assignment.address); }
  void join(const AssignmentContext& context, const wire::Member& member, SandboxSpec& sandbox) override;
  Result<std::optional<std::string>> cluster_resolv_conf(const AssignmentContext& context,
                                                         const wire::Member& member) override;
  Result<std::optional<std::string>> default_resolv_conf(bool is_on_host_network) override;

 private:
  /// False for a replica whose own DNS servers are of no use to our resolver, so that it must ask them itself.
  bool resolves_for(const AssignmentContext& context, const wire::Member& member) const;

  Host& host_;
  RoutingOptions options_;
  FileDescriptor lock_;
  ResolvFiles resolv_files_;
  Links links_;
  Resolvers resolvers_;
  Firewall firewall_;
  SourceGuard source_guard_;
  WireGuard wireguard_;
  TrafficReport traffic_;
  PeerMonitor peers_;
  WaitingRoom waiting_room_;
  Proxy proxy_;
  Bridge bridge_;
  /// Those that the cluster's settings put in place of dnsmasq.
  std::vector<Ipv4> other_name_servers_;
};

}  // namespace drover
