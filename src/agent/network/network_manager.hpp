#pragma once

#include "agent/network/host_network.hpp"
#include "agent/network/router.hpp"

namespace drover {

/// The real network of a node. It brings its backend up to date with each change of the directory, one pass at a time,
/// and now and then looks whether anything has been undone.
class NetworkManager final : public HostNetwork {
 public:
  /// The directory is kept in `checkpoint`.
  NetworkManager(Host& host, RoutingOptions options, Checkpoint& checkpoint, OnChange on_change)
      : host_(host),
        options_(std::move(options)),
        checkpoint_(checkpoint),
        on_change_(std::move(on_change)),
        watchers_(host.loop),
        tasks_(host.loop) {}

  void begin() override;
  NodeNetwork status() const override { return status_; }
  void start_from_saved() override;
  void note_container_event() override;
  void note_lost_network() override { begin(); }
  Task<Result<>> prepare(const AssignmentContext& context) override;
  Result<> join(const AssignmentContext& context, SandboxSpec& sandbox) override;
  Result<std::optional<std::string>> cluster_resolv_conf(const AssignmentContext& context) override;
  Result<std::optional<std::string>> default_resolv_conf(bool is_on_host_network) override {
    return backend_->default_resolv_conf(is_on_host_network);
  }
  Task<bool> mend(std::string container) override;
  bool is_awaited(const std::string& uid) const override;
  Task<> until_request_waits() override { return backend_ ? backend_->until_request_waits() : forever(); }
  Task<Result<ProxyCounts>> count_requests() override {
    return backend_ ? backend_->count_requests() : HostNetwork::count_requests();
  }

 private:
  void act_on(wire::Directory delta) override;
  void call_for_pass();
  Task<> run();
  Task<> pass(std::int64_t receipt);
  Task<> watch(int pid);
  Task<> save();
  const wire::Member* member_for(const AssignmentContext& context) const;

  Host& host_;
  RoutingOptions options_;
  Checkpoint& checkpoint_;
  OnChange on_change_;
  /// Null until the engine has answered.
  std::unique_ptr<Backend> backend_;
  NodeNetwork status_;
  /// Why the node does not route.
  Strings limits_;

  /// Changed only between passes.
  wire::Directory directory_;
  std::vector<wire::Directory> deltas_;
  /// The node's own members as of the last pass that worked, by uid.
  NameMap<wire::Member> in_place_;
  bool is_due_ = false;
  std::int64_t passes_ = 0;
  Signal called_;
  Signal passed_;
  Scope watchers_;
  Scope tasks_;
};

}  // namespace drover
