#pragma once

#include "agent/runtime/native/container.hpp"
#include "agent/runtime/native/native_volumes.hpp"
#include "io/confined_transfers.hpp"

namespace drover {

/// Confines a thread to the container's files, with its volumes and host paths in place, whether or not it runs.
Confine confined_to_container(const NativeFolders& folders, const NativeVolumes& volumes,
                              const NativeContainer& container);

}  // namespace drover
