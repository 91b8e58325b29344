#pragma once

#include <set>

#include "agent/saved_assignments.hpp"
#include "agent/server_connection.hpp"
#include "agent/volumes/transfers.hpp"
#include "agent/workers/replica_worker.hpp"

namespace drover {

/// Makes one node match its assignments. It goes on doing so while the server is away, touches nothing in the runtime
/// before it has heard a server or read what it saved, and leaves the containers running when it is destroyed.
class Agent final : ServerConnection::Owner {
 public:
  using Dialer = ServerConnection::Dialer;

  Agent(Loop& loop, Runtime& runtime, AgentSettings settings, Dialer dial, Provenance provenance = {});

  /// Ends with a server's words once it has said that the node is no longer in the cluster (`expired`), or that
  /// another machine is the node (`conflict`).
  Task<Error> until_dismissed() { return server_.until_dismissed(); }

 private:
  Task<Result<>> receive(wire::Assignments assignments) override;
  void receive(const wire::Attach& request, StreamPtr tunnel, Scope& connection) override;
  void receive(wire::Directory delta) override;
  std::optional<wire::Report> take_report() override;
  void mark_all_unreported() override;
  Task<> stand_down() override;

  Task<> start_from_saved();
  Result<> take(wire::Assignments assignments);
  ReplicaWorker& add_worker(wire::Assignment assignment, std::shared_ptr<const wire::Bundle> bundle,
                            const ReplicaStatus& last = {});
  Task<> refresh(std::string uid, StreamPtr tunnel);
  Result<ContainerFacts> container_of(std::string_view uid, std::string_view container) const;
  Task<> remove_network(std::string name, std::string uid);
  Task<> destroy_volume(std::string uid, std::string name);

  Task<> watch_runtime_for_freezes();
  Task<> watch_runtime();
  Task<Result<>> follow_runtime(const RuntimeFacts& facts);
  Task<> follow_gpus();
  Task<> check_gpus();
  void note_gpus(const GpuFacts& facts);
  Task<Result<>> follow_events(EventFeed& feed);
  Task<Result<>> keep_listing(const RuntimeFacts& facts);
  Task<Result<>> compare_with_runtime();
  void note_unsaved_containers(const std::vector<ContainerFacts>& containers);
  Task<Result<>> refresh_inventory(const RuntimeFacts& facts);
  Task<> note_images(const Inventory& inventory, Time listed);
  void request_inventory();
  void note_network(std::int64_t receipt);
  void set_status(NodeStatus status);

  Host host_;
  std::unique_ptr<HostNetwork> network_;
  /// By uid, which the worker holds.
  std::map<std::string_view, std::unique_ptr<ReplicaWorker>> workers_;
  std::unique_ptr<SavedAssignments> saved_;
  bool has_heard_server_ = false;
  std::optional<NodeStatus> status_;
  /// As of the last inventory. Unset if that did not look for any.
  std::optional<std::vector<GpuClaim>> gpu_claims_;
  Strings images_;
  wire::CollectableImages collectable_;
  NameMap<std::string> networks_;
  bool has_cluster_network_ = false;
  std::set<std::string> being_destroyed_;
  /// What the server has not been told.
  std::set<std::string_view> unreported_replicas_;
  bool status_is_unreported_ = false;
  bool images_are_unreported_ = false;
  bool networks_are_unreported_ = false;
  NameMap<std::string> unreported_destroyed_;
  std::int64_t unreported_receipt_ = 0;
  bool listing_is_due_ = false;
  bool has_to_compare_ = false;
  /// No server has been heard, and a container may be running that the saved assignments do not name. The last agent
  /// may have been stopping it for a successor. It is left alone, since a data folder can be older than its containers.
  bool has_unsaved_containers_ = false;
  /// How many inventories have begun, which of them ended last, and which one somebody waits for.
  std::int64_t inventories_begun_ = 0;
  std::int64_t last_inventory_ = 0;
  std::int64_t awaited_inventory_ = 0;
  Signal listing_;
  ServerConnection server_;
  Scope tasks_;
};

}  // namespace drover
