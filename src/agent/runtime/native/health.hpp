#pragma once

#include "agent/runtime/native/sessions.hpp"

namespace drover {

/// The result so far of the run's HEALTHCHECK, which an earlier agent may have noted. `unchecked` if it has none.
Health known_health_of(const NativeContainer& container);

/// Runs the HEALTHCHECK of the container's present run as a Docker Engine does, until the task is cancelled.
Task<> keep_checking_health(NativeContext& context, Sessions& sessions, OciPrograms programs,
                            NativeContainerPtr container);

std::string_view word_for(Health health);

}  // namespace drover
