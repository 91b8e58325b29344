#pragma once

#include "model/scale_request.hpp"
#include "state/state.hpp"

namespace drover {

/// The key of the filter that names one workload, whatever its labels.
inline constexpr std::string_view workload_filter = "drover.dev/workload";

bool matches(const State& state, const std::vector<Rule>& filters, const Replica& replica);
bool matches_template(const std::vector<Rule>& filters, const Workload& workload);

/// The workloads that match by a replica or by their template, the most important first. Each entry is one name, but
/// for the containers that stand alone, which share one. It is an error if there are none.
Result<std::vector<Strings>> find_matches(const State& state, const std::string& ns, const std::vector<Rule>& filters);

}  // namespace drover
