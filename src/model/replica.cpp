#include "model/replica.hpp"

namespace drover {

void Stop::describe(Fields<Stop>& fields) {
  fields.add("reason", &Stop::reason, "Why it stops.");
  fields.add("step", &Stop::step, "How far it has come.").always();
  fields.add("until", &Stop::until, "When the wait ends.");
  fields.add("timeout", &Stop::timeout, "From SIGTERM to SIGKILL.").always();
  fields.add("replace", &Stop::replace, "A successor takes its seat once it has exited.");
}

void ReplicaSpec::describe(Fields<ReplicaSpec>& fields) {
  fields.add("revision", &ReplicaSpec::revision, "The Revision that it runs.").always();
  fields.add("seat", &ReplicaSpec::seat, "What its data is kept under. A successor in the same seat gets that data.");
  fields.add("node", &ReplicaSpec::node, "Empty while it waits for room.");
  fields.add("share", &ReplicaSpec::share, "The node or the group that it was made for, under such a `per`.");
  fields.add("gpus", &ReplicaSpec::gpus, "The numbers of the GPUs that are its own.");
  fields.add("state", &ReplicaSpec::state, "What it should be doing.").always();
  fields.add("replaces", &ReplicaSpec::replaces, "The replica that stops once this one is ready.");
  fields.add("cause", &ReplicaSpec::cause, "Why it replaces that.");
  fields.add("stop", &ReplicaSpec::stop, "Set once it is on its way out.");
}

void ContainerStatus::describe(Fields<ContainerStatus>& fields) {
  fields.add("name", &ContainerStatus::name, "As in the template.").always();
  fields.add("id", &ContainerStatus::id, "The engine's id for it.");
  fields.add("running", &ContainerStatus::running, "Whether it runs.").always();
  fields.add("ready", &ContainerStatus::ready, "Whether its checks pass.").always();
  fields.add("restarts", &ContainerStatus::restarts, "How often it was started again.").always();
  fields.add("exitCode", &ContainerStatus::exit_code, "Of its last run that ended.");
  fields.add("startedAt", &ContainerStatus::started, "When it last started.");
}

bool ReplicaStatus::is_troubled() const {
  if (phase == Phase::lost) return false;
  return phase == Phase::failed || reason == reasons::crash_loop || reason == reasons::stop_failed ||
         reason == reasons::node_not_ready;
}

ReplicaStatus ReplicaStatus::out_of_sight(std::string_view cause) const {
  return {phase,   false,     std::string(reasons::node_not_ready), fmt::format("its node is not ready: {}", cause),
          address, containers};
}

std::int64_t ReplicaStatus::restarts() const {
  std::int64_t total = 0;
  for (const ContainerStatus& container : containers) total += container.restarts;
  return total;
}

void ReplicaStatus::describe(Fields<ReplicaStatus>& fields) {
  fields
      .add("phase", &ReplicaStatus::phase,
           "Failed: its node cannot start it, and goes on trying. Lost: its node is silent, and it may be running.")
      .always();
  fields.add("ready", &ReplicaStatus::ready, "All its containers run and pass their checks.").always();
  fields.add(
      "reason", &ReplicaStatus::reason,
      "Pulling, PullFailed, StartFailed, StopFailed, Initializing, Restarting, CrashLoop, NotReady or NodeNotReady.");
  fields.add("message", &ReplicaStatus::message, "The reason, for people.");
  fields.add("address", &ReplicaStatus::address, "Its IP address on its node.");
  fields.add("containers", &ReplicaStatus::containers, "Init containers first.");
}

const Kind& Replica::info() {
  static const Kind kind{"drover.dev",
                         "v1",
                         "Replica",
                         "replicas",
                         {"rep"},
                         true,
                         "One running copy of a template. Its workload makes it; you can label or delete it.",
                         make};
  return kind;
}

void Replica::describe(Fields<Replica>& fields) {
  fields.add("spec", &Replica::spec, "Written by Drover.").always();
  fields.add("status", &Replica::status, "What its node reports.").always();
}

}  // namespace drover
