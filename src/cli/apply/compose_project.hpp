#pragma once

#include "agent/runtime/docker/docker_api.hpp"
#include "cli/client/client.hpp"
#include "formats/conversion.hpp"

namespace drover {

/// A project that `docker compose` has made on a node's engine, while Drover takes its place.
class ComposeProject {
 public:
  /// Finds the project by asking the engine of each ready node.
  static Task<Result<std::unique_ptr<ComposeProject>>> find(Client& client, std::string name);
  ComposeProject(Client& client, std::string name, Peek node);

  const std::string& node() const { return node_; }
  /// Whether any of its containers ran when it was found.
  bool is_running() const;
  /// Tells the readers where the project's data is.
  Result<> add_data_to(ReadOptions& options) const;
  /// Refuses if something runs that the files have nothing in place of.
  Result<> check_covered_by(const Conversion& conversion) const;
  /// One of the service's containers, as the engine describes it. It is empty if the service has none.
  Peek container_of(const std::string& service) const;
  /// Query parameters for the dry run, so that the server does not object to containers that are about to be stopped.
  Pairs trial_query() const;
  /// Prints which containers a takeover would stop.
  void print_dry_run() const;

  /// Stops the containers, frees the names of the networks that Drover needs, and waits until the server knows.
  Task<Result<>> stop_containers(const Conversion& conversion);
  /// Undoes as much of `stop_containers` as was done. Drover's own containers must be gone by then.
  Task<Result<>> resume();
  /// Removes the containers, which their restart policies would otherwise bring back, and the networks. Volumes and
  /// images stay.
  Task<Result<>> retire();

 private:
  Task<Result<>> inspect_all();
  Task<Result<>> free_network(const json::value& network);
  Task<Result<>> put_back_network(const json::value& network);
  Task<Result<>> until_node_sees_none();
  std::vector<Peek> running_in_start_order() const;

  Client& client_;
  std::string name_;
  std::string node_;
  bool is_node_routed_ = false;
  DockerApi engine_;
  /// The containers and networks as the engine described them before anything was stopped.
  std::vector<json::value> containers_;
  std::vector<json::value> networks_;
  std::vector<json::value> removed_networks_;
};

}  // namespace drover
