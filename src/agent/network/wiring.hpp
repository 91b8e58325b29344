#pragma once

#include "agent/network/host_network.hpp"
#include "agent/network/router.hpp"

namespace drover {

/// The real network of a node. It brings its backend up to date with each change of the directory, one pass at a time,
/// and now and then looks whether anything has been undone.
class Wiring final : public HostNetwork {
 public:
  /// The directory is kept in `checkpoint`.
  Wiring(Host& host, DockerEngine& engine, RoutingOptions options, Checkpoint& checkpoint, Tell tell)
      : host_(host),
        engine_(engine),
        options_(std::move(options)),
        checkpoint_(checkpoint),
        tell_(std::move(tell)),
        watchers_(host.loop),
        tasks_(host.loop) {}

  void begin() override;
  NodeNetwork status() const override { return status_; }
  void take(wire::Directory news) override;
  void start_from_saved() override;
  void note_container_event() override;
  Task<Result<>> prepare(const AssignmentContext& context) override;
  Result<> join(const AssignmentContext& context, json::object& body) override;
  Task<bool> mend(std::string container) override;
  Task<Result<ProxyCounts>> count_requests() override {
    return backend_ ? backend_->count_requests() : HostNetwork::count_requests();
  }

 private:
  void call_for_pass();
  Task<> run();
  Task<> pass(std::int64_t receipt);
  Task<> watch(int pid);
  Task<> save();
  const wire::Member* member_for(const AssignmentContext& context) const;

  Host& host_;
  DockerEngine& engine_;
  RoutingOptions options_;
  Checkpoint& checkpoint_;
  Tell tell_;
  /// Null until the engine has answered.
  std::unique_ptr<Backend> backend_;
  NodeNetwork status_;
  /// Why it does not route.
  Strings limits_;

  /// It changes only between passes.
  wire::Directory directory_;
  std::vector<wire::Directory> news_;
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
