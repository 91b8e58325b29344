#pragma once

#include "formats/commands/run_flags.hpp"
#include "model/job.hpp"

namespace drover {

/// What `drover run --from` copies.
struct OneOffOrigin {
  std::string workload;
  Template replica_template;
  /// The Revision or the Job that has the pins of the template's images, as `KIND/NAME`.
  std::string images_of;
  Placement placement;
  bool has_service_variables = false;
  /// The container to copy. Empty means the first.
  std::string container;
  /// As with `docker compose run`, a command goes to the entrypoint. Otherwise it replaces the container's `command`.
  bool keeps_entrypoint = false;
  /// The identity slot of the replica whose `perReplica` volumes it gets. Empty if there is no one such replica.
  std::string identity_slot;
  /// The node of a replica, whose host paths and host network it gets. Empty if there is none.
  std::string node;
};

/// The document of a Job that runs one container of `origin` with its environment, mounts and networks. It has none of
/// the labels, names, addresses and ports by which traffic reaches the workload, and none of its checks. `flags.words`
/// is only the command, and the other flags are laid over what is copied.
Result<json::object> one_off_document(const OneOffOrigin& origin, RunFlags flags);

}  // namespace drover
