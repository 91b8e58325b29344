#pragma once

#include "api/docker/call.hpp"

namespace drover::docker {

inline constexpr std::string_view compose_label_prefix = "com.docker.compose.";
inline constexpr const char* compose_project_label = "com.docker.compose.project";
inline constexpr const char* compose_service_label = "com.docker.compose.service";
inline constexpr const char* compose_one_off_label = "com.docker.compose.oneoff";

/// Shows the replicas of an applied Compose project as Compose's own containers, so that `docker compose ps`, `logs`
/// and `exec` find them. The labels exist only in the Docker API's answers. The containers do not carry them, so a
/// Compose that talks to a node's engine never takes a replica for one of its own.
///
/// A view remembers what it has looked up, so use one for no longer than the state stays the same.
class ComposeView {
 public:
  /// `ns` is the namespace that the caller is held to, if any.
  ComposeView(const State& state, std::string ns) : state_(state), ns_(std::move(ns)) {}

  /// Empty unless the workload is of a Compose project and the container is one of its services.
  Labels labels_of(const Workload& workload, std::string_view container);
  /// The same, with the container's number.
  Labels labels_of(const Replica& replica, std::string_view container);

  /// The Stack that the caller knows as this project, or null.
  const Stack* stack_called(std::string_view project);

 private:
  const std::string& project_name_of(const Stack& stack);
  bool has_first_claim_to_name(const Stack& stack) const;

  const State& state_;
  std::string ns_;
  /// By the Stack's uid.
  NameMap<std::string> project_names_;
};

/// The ports that Services publish for the container, as entries of `Ports` in Docker's container list.
json::array published_port_entries(const State& state, const Replica& replica, std::string_view container);

}  // namespace drover::docker
