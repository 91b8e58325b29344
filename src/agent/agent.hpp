#pragma once

#include <functional>
#include <set>

#include "agent/runner.hpp"
#include "wire/channel.hpp"

namespace drover {

/// Makes one node match its assignments. It goes on doing so while the server is away, touches nothing in the engine
/// before the server has been heard once, and leaves the containers running when it is destroyed.
class Agent {
 public:
  using Dialer = std::function<Task<Result<StreamPtr>>()>;

  Agent(Loop& loop, Engine& engine, AgentSettings settings, Dialer dial);

 private:
  Task<> stay_connected(Dialer dial);
  Task<> receive(wire::Channel& channel);
  Task<> send_reports(wire::Channel& channel);
  Result<> take(wire::Assignments assignments);
  Runner& add_runner(wire::Assignment assignment, std::shared_ptr<const wire::Bundle> bundle,
                     const ReplicaStatus& last = {});
  Task<> destroy_volume(std::string uid, std::string name);

  Task<> watch_engine();
  Task<Result<>> follow_engine();
  Task<Result<>> follow_events(EventFeed& feed);
  Task<Result<>> keep_listing();
  Task<Result<>> compare_with_engine();
  void set_status(const Result<EngineFacts>& engine);

  Host host_;
  NameMap<std::unique_ptr<Runner>> runners_;
  std::optional<NodeStatus> status_;
  std::set<std::string> being_destroyed_;

  /// What the server has not been told.
  std::set<std::string> untold_runners_;
  bool status_is_untold_ = false;
  NameMap<std::string> untold_destroyed_;
  Signal news_;
  Signal fully_assigned_;
  Scope tasks_;
};

}  // namespace drover
