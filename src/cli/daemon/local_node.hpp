#pragma once

#include "agent/agent.hpp"
#include "agent/logs/log_archive.hpp"
#include "agent/network/router.hpp"
#include "cli/commands.hpp"
#include "server/data_folder.hpp"

namespace drover {

/// This host as a node, for `server` and for `join`.
class LocalNode {
 public:
  /// Checks the flags, and touches nothing.
  static Result<std::unique_ptr<LocalNode>> from(const NodeOptions& options);

  /// Takes its name and its key from the folder, or makes them, and opens its runtime. The folder must outlive the
  /// agent.
  Result<> settle_in(Loop& loop, const DataFolder& folder);
  /// For a server with the store in its folder: a copy of that is a cluster of its own, and no rival of the original.
  void accept_copied_folder() {
    provenance_.is_copy = [] { return false; };
  }

  /// It holds unless `--address` was given. With none, the likeliest of this host's does.
  void suggest_address(Ipv4 address);
  void note_servers_with(std::function<Task<Result<>>(wire::Servers)> note) {
    settings_.note_servers = std::move(note);
  }
  void start(Loop& loop, Agent::Dialer dial) {
    agent_ = std::make_unique<Agent>(loop, *runtime_, settings_, std::move(dial), provenance_);
  }
  void stop() { agent_.reset(); }
  Task<Error> until_dismissed() { return agent_->until_dismissed(); }
  /// As `evict_local_node`, once the agent has been stopped.
  Task<Result<std::int64_t>> evict(const DataFolder& folder);

  const std::string& name() const { return settings_.node; }
  const std::string& key() const { return key_; }

  LocalNode(NodeOptions options, AgentSettings settings, std::int64_t log_limit)
      : options_(std::move(options)), settings_(std::move(settings)), log_limit_(log_limit) {}

 private:
  NodeOptions options_;
  std::unique_ptr<Runtime> runtime_;
  RoutingOptions routing_;
  AgentSettings settings_;
  Provenance provenance_;
  std::int64_t log_limit_;
  std::string key_;
  std::unique_ptr<LogArchive> logs_;
  std::unique_ptr<Checkpoint> checkpoint_;
  std::unique_ptr<Checkpoint> directory_;
  std::unique_ptr<Checkpoint> images_;
  std::unique_ptr<Agent> agent_;
};

/// Removes the containers and the network of the node whose folder this is, and gives the number of containers.
/// `docker` may be empty.
Task<Result<std::int64_t>> evict_local_node(const DataFolder& folder, std::string docker);

/// For a node on another host: whether `LocalNode::from` would take them there.
Result<> check_node_options(const NodeOptions& options);

}  // namespace drover
