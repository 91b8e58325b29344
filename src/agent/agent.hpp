#pragma once

#include <set>

#include "agent/replica_worker.hpp"
#include "agent/saved_assignments.hpp"
#include "agent/transfers.hpp"
#include "agent/uplink.hpp"

namespace drover {

/// Makes one node match its assignments. It goes on doing so while the server is away, touches nothing in the engine
/// before it has heard a server or read what it saved, and leaves the containers running when it is destroyed.
class Agent final : Uplink::Owner {
 public:
  using Dialer = Uplink::Dialer;

  Agent(Loop& loop, Engine& engine, AgentSettings settings, Dialer dial, Provenance provenance = {});

  /// Ends with a server's words once it has said that the node is no longer in the cluster (`expired`), or that
  /// another machine is the node (`conflict`).
  Task<Error> until_dismissed() { return uplink_.until_dismissed(); }

 private:
  Task<Result<>> receive(wire::Assignments assignments) override;
  void receive(const wire::Attach& request, StreamPtr tunnel, Scope& connection) override;
  void receive(wire::Directory news) override;
  std::optional<wire::Report> take_news() override;
  void forget_what_was_told() override;
  Task<> stand_down() override;

  Task<> start_from_saved();
  Result<> take(wire::Assignments assignments);
  ReplicaWorker& add_runner(wire::Assignment assignment, std::shared_ptr<const wire::Bundle> bundle,
                            const ReplicaStatus& last = {});
  Task<> refresh(std::string uid, StreamPtr tunnel);
  Task<> remove_network(std::string name, std::string uid);
  Task<> destroy_volume(std::string uid, std::string name);

  Task<> watch_engine_for_freezes();
  Task<> watch_engine();
  Task<Result<>> follow_engine(const EngineFacts& facts);
  Task<Result<>> follow_events(EventFeed& feed);
  Task<Result<>> keep_listing(const EngineFacts& facts);
  Task<Result<>> compare_with_engine();
  Task<Result<>> survey(const EngineFacts& facts);
  Task<> survey_images(const Inventory& inventory, Time listed);
  void look_around();
  void note_network(std::int64_t receipt);
  void set_status(NodeStatus status);

  Host host_;
  std::unique_ptr<HostNetwork> network_;
  /// By uid, which the runner holds.
  std::map<std::string_view, std::unique_ptr<ReplicaWorker>> runners_;
  std::unique_ptr<SavedAssignments> saved_;
  bool has_heard_server_ = false;
  std::optional<NodeStatus> status_;
  Strings images_;
  wire::CollectableImages collectable_;
  NameMap<std::string> networks_;
  std::set<std::string> being_destroyed_;
  /// What the server has not been told.
  std::set<std::string_view> untold_runners_;
  bool status_is_untold_ = false;
  bool images_are_untold_ = false;
  bool networks_are_untold_ = false;
  NameMap<std::string> untold_destroyed_;
  std::int64_t untold_receipt_ = 0;
  bool listing_is_due_ = false;
  bool has_to_compare_ = false;
  /// How many surveys have begun, which of them ended last, and which one somebody waits for.
  std::int64_t surveys_begun_ = 0;
  std::int64_t last_survey_ = 0;
  std::int64_t awaited_survey_ = 0;
  Signal listing_;
  Uplink uplink_;
  Scope tasks_;
};

}  // namespace drover
