#pragma once

#include "agent/agent.hpp"
#include "agent/docker_engine.hpp"
#include "cli/commands.hpp"
#include "cli/data_folder.hpp"

namespace drover {

/// This host as a node, for `server` and for `join`.
class LocalNode {
 public:
  /// Checks the flags, and touches nothing.
  static Result<std::unique_ptr<LocalNode>> from(const NodeOptions& options);

  /// Takes its name and its key from the folder, or makes them.
  Result<> settle_in(const DataFolder& folder);

  void start(Loop& loop, Agent::Dialer dial) {
    agent_ = std::make_unique<Agent>(loop, engine_, settings_, std::move(dial));
  }
  void stop() { agent_.reset(); }
  Task<Error> until_removed() { return agent_->until_removed(); }

  const std::string& name() const { return settings_.node; }
  const std::string& key() const { return key_; }

  LocalNode(std::string docker, const std::string& socket, AgentSettings settings)
      : docker_(std::move(docker)), engine_(socket), settings_(std::move(settings)) {}

 private:
  std::string docker_;
  DockerEngine engine_;
  AgentSettings settings_;
  std::string key_;
  std::unique_ptr<Notebook> notebook_;
  std::unique_ptr<Agent> agent_;
};

/// Removes the containers of the node whose folder this is, and gives their number. `docker` may be empty.
Task<Result<std::int64_t>> evict_local_node(const DataFolder& folder, std::string docker);

}  // namespace drover
