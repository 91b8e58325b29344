#include "model/workload.hpp"

#include "model/selector.hpp"

namespace drover {
namespace {

void check_bounds(const WorkloadSpec& spec, Faults& faults) {
  if (spec.at_least && spec.at_most && *spec.at_least > *spec.at_most) {
    faults.add("atLeast", fmt::format("{} is above atMost, which is {}", *spec.at_least, *spec.at_most));
  } else if (spec.at_most && spec.floor > *spec.at_most) {
    faults.add("floor", fmt::format("{} is above atMost, which is {}", spec.floor, *spec.at_most));
  } else if (spec.replicas && spec.desired(0) != *spec.replicas) {
    faults.warn("replicas", fmt::format("{} holds the count at {}",
                                        spec.desired(0) > *spec.replicas ? "atLeast" : "atMost", spec.desired(0)));
  }
}

void check_workload(const Workload& workload, Faults& faults) {
  // Replicas take this name and six more characters, and use it as their host name.
  constexpr std::size_t longest_name = 57;
  if (const Objection objection = check_short_name(workload.meta.name)) return faults.add("metadata.name", *objection);
  if (workload.meta.name.size() > longest_name) {
    faults.add("metadata.name", fmt::format("longer than the limit of {} characters", longest_name));
  }
  if (!has_labels(workload.full_template().labels, workload.spec.selector)) {
    faults.add("spec.selector", "it does not match the template's labels, so it would own none of its replicas");
  }
}

}  // namespace

void StopPolicy::describe(Fields<StopPolicy>& fields) {
  fields.add("wait", &StopPolicy::wait, "How long a replica runs on, no longer counted as ready, before SIGTERM.");
  fields.add("timeout", &StopPolicy::timeout, "From SIGTERM to SIGKILL, rounded up to seconds.");
}

std::int64_t WorkloadSpec::desired(std::int64_t present) const {
  const std::int64_t asked = replicas.value_or(at_least || at_most ? present : 1);
  return std::clamp(asked, at_least.value_or(0), at_most.value_or(most_replicas));
}

void WorkloadSpec::describe(Fields<WorkloadSpec>& fields) {
  fields.add("replicas", &WorkloadSpec::replicas, "How many to keep. Default: 1, or with a bound, any count inside it.")
      .range(0, most_replicas);
  fields.add("atLeast", &WorkloadSpec::at_least, "The count is never set below this.").range(0, most_replicas);
  fields.add("atMost", &WorkloadSpec::at_most, "Never more at once, those starting and stopping included.")
      .range(0, most_replicas);
  fields.add("floor", &WorkloadSpec::floor, "Ready replicas that scaling down and updates must leave. It creates none.")
      .range(0, most_replicas);
  fields
      .add("priority", &WorkloadSpec::priority,
           "Of the workloads that wait for room, the lowest number is served first.")
      .range(0, 1000);
  fields
      .add("selector", &WorkloadSpec::selector,
           "Own replicas by these labels: adopt strays, release what stops matching.")
      .check(check_labels);
  fields.add("stop", &WorkloadSpec::stop, "How its replicas are stopped, whatever the reason.");
  fields
      .add("template", &WorkloadSpec::replica_template, "What each replica runs. A change replaces them one at a time.")
      .required();
  fields.rule(check_bounds);
}

void Condition::describe(Fields<Condition>& fields) {
  fields.add("type", &Condition::type, "`Ready`: all is as the spec says. `Stalled`: something is in the way.")
      .always();
  fields.add("status", &Condition::status, "Whether it holds.").always();
  fields.add("reason", &Condition::reason, "One word, for programs.");
  fields.add("message", &Condition::message, "For people.");
  fields.add("lastTransitionTime", &Condition::since, "Since when it has had this status.");
}

void NodeFailure::describe(Fields<NodeFailure>& fields) {
  fields.add("node", &NodeFailure::node, "Its name.");
  fields.add("count", &NodeFailure::count, "How often replicas were moved off it.");
  fields.add("last", &NodeFailure::last, "When that last happened.");
  fields.add("message", &NodeFailure::message, "What the node reported.");
}

const Condition* WorkloadStatus::holds(std::string_view type) const {
  const auto found = std::ranges::find(conditions, type, &Condition::type);
  return found != conditions.end() && found->status == Truth::yes ? &*found : nullptr;
}

void WorkloadStatus::describe(Fields<WorkloadStatus>& fields) {
  fields.add("observedGeneration", &WorkloadStatus::observed_generation, "The generation that this status is about.");
  fields.add("revision", &WorkloadStatus::revision, "The Revision of the present template.");
  fields.add("desired", &WorkloadStatus::desired, "`replicas`, held within the bounds.").always();
  fields.add("placed", &WorkloadStatus::placed, "Replicas that have a node and are not stopping.").always();
  fields.add("running", &WorkloadStatus::running, "Of those, the ones whose containers all run.").always();
  fields.add("ready", &WorkloadStatus::ready, "Of those, the ones whose checks pass.").always();
  fields.add("updated", &WorkloadStatus::updated, "Replicas of the present template.").always();
  fields.add("stopping", &WorkloadStatus::stopping, "Replicas on their way out.").always();
  fields.add("conditions", &WorkloadStatus::conditions, "Whether it is done, or stuck.");
  fields.add("failures", &WorkloadStatus::failures,
             "Up to 16 nodes that lately failed to start a replica. They come last.");
}

Template Workload::full_template() const {
  Template full = spec.replica_template;
  full.labels.emplace("app", meta.name);
  return full;
}

const Kind& Workload::info() {
  static const Kind kind{
      "drover.dev", "v1", "Workload", "workloads", {"wl"}, true, "Keeps a number of replicas of one template running.",
      make};
  return kind;
}

void Workload::describe(Fields<Workload>& fields) {
  fields.add("spec", &Workload::spec, "What you want.").required();
  fields.add("status", &Workload::status, "Written by Drover.").always();
  fields.rule(check_workload);
}

void RevisionSpec::describe(Fields<RevisionSpec>& fields) {
  fields.add("number", &RevisionSpec::number, "Counts the workload's templates from 1.").always();
  fields.add("template", &RevisionSpec::replica_template, "As in the Workload.").always();
}

const Kind& Revision::info() {
  static const Kind kind{"drover.dev",
                         "v1",
                         "Revision",
                         "revisions",
                         {"rev"},
                         true,
                         "One template of a workload, which never changes. Ten unused ones are kept.",
                         make};
  return kind;
}

void Revision::describe(Fields<Revision>& fields) {
  fields.add("spec", &Revision::spec, "Written by Drover.").always();
}

}  // namespace drover
