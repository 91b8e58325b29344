#pragma once

#include <optional>

#include "state/state.hpp"

// What a Job may ask of its Quota and of the nodes. Only a new request is checked, so a stored Job is never refused for
// what has changed around it, and can still be labelled, suspended and applied again.

namespace drover {

/// The limit of a Job that asks for `asked`: that, or else the Quota's `defaultTime`, and at most its `maxTime`.
std::optional<Duration> time_limit_under(const QuotaSpec& quota, std::optional<Duration> asked);

/// Gives the Job the Quota's time limit if it has none, and refuses one above `maxTime`. `current` is null for a new
/// Job.
void admit_time_limit(const State& state, Job& next, const Job* current, ValidationErrors& faults);

/// Refuses more time to a Job that was let into reserved room as backfill, if it would then delay the reservation.
void check_longer_run(const State& state, const Job& current, const Job& next, ValidationErrors& faults);

/// Whether the Job now asks for other room than before, so that `check_could_ever_run` applies again.
bool asks_for_other_room(const JobSpec& current, const JobSpec& next);

/// Refuses a Job that its Quota, or the cluster's nodes, could not run even if nothing else ran. Nodes that are down
/// or cordoned count, since they may come back.
void check_could_ever_run(const State& state, const Job& job, ValidationErrors& faults);

}  // namespace drover
