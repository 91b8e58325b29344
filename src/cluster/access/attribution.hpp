#pragma once

#include "cluster/access/access.hpp"

// Keeps a Job's `spec.user`, a template's `runAs` and a Sync's `author`, which only the server sets.

namespace drover {

/// Records a new Job or Workload as the caller's, and keeps a changed one its user's. An admin may name another user in
/// a new one. `current` is null for a new object, and `caller` for a change that Drover words itself.
Result<> attribute_to_user(const State& state, const Caller* caller, Object& next, const Object* current);

/// The same for the template of a container from `docker run`.
Result<> attribute_to_user(const Caller& caller, Template& pod);

/// Why a process may not run as `asked` in a container that runs as `run_as`.
FieldError check_asked_user(const RunAs& run_as, std::string_view asked);

}  // namespace drover
