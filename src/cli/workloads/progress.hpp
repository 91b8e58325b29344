#pragma once

#include "cli/client/client.hpp"
#include "cli/commands.hpp"
#include "controllers/workloads/summary.hpp"

namespace drover {

/// What the workload is about to do; with `replicas`, if it were scaled to that.
Task<Result<Summary>> fetch_plan(Client& client, Target workload, std::optional<std::int64_t> replicas = {});
/// Its counts and what is in its way, then what would help.
Strings plan_status_lines(const Client& client, const Summary& plan);

/// A line for each kind of action, and one for what is then in the way.
void print_plan(const Summary& plan);
/// How far a workload or a replica has come, and what holds it back.
Task<Result<Strings>> explain(Client& client, Target target);

}  // namespace drover
