#pragma once

#include "agent/runtime/docker/docker_api.hpp"
#include "cli/client.hpp"
#include "formats/conversion.hpp"

namespace drover {

/// A project that `docker compose` has made on a node's engine, while Drover takes its place.
class ComposeProject {
 public:
  /// Asks the engine of each ready node.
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
  /// For a trial apply, so that it does not object to what is about to be stopped.
  Pairs trial_query() const;
  /// For a dry run.
  void tell_plan() const;

  /// Stops the containers, frees the names of the networks that Drover needs, and waits until the server knows.
  Task<Result<>> step_aside(const Conversion& conversion);
  /// Undoes as much of `step_aside` as was done. Drover's own containers must be gone by then.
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
  /// As the engine described them before anything was stopped.
  std::vector<json::value> containers_;
  std::vector<json::value> networks_;
  std::vector<json::value> removed_networks_;
};

}  // namespace drover
