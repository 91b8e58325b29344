#pragma once

#include "state/state.hpp"

namespace drover {

/// The variables by which Kubernetes tells a container of its namespace's Services: `DB_SERVICE_HOST`, `DB_PORT` and so
/// on. Empty unless the replica's workload asks for them.
NameMap<std::string> service_variables_for(const State& state, const Replica& replica);

}  // namespace drover
