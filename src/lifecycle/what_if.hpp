#pragma once

#include "model/replica.hpp"

// A trial asks what would follow if a replica were further along. These edits skip the steps in between, so they are
// only for changes that are rolled back.

namespace drover::lifecycle {

/// A stopping replica has exited, and its hook has been told.
void suppose_exited(Replica& replica);
/// A placed replica has its room, runs and is ready.
void suppose_ready(Replica& replica);
/// A container from `docker run` holds its room, or holds none.
void suppose_started(Replica& replica);
void suppose_stopped(Replica& replica);

}  // namespace drover::lifecycle
