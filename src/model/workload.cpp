#include "model/workload.hpp"

#include "model/needs.hpp"
#include "model/quota.hpp"
#include "model/selector.hpp"

namespace drover {
namespace {

struct CountType final : ScalarType<Count, CountType> {
  void read(const json::value& given, void* value, ValidationErrors& faults) const override {
    in(value) = {.is_auto = given == "auto"};
    if (in(value).is_auto) return;
    if (given.is_uint64()) return faults.add("the number is too large");
    if (!expect(given.is_int64(), "a whole number or auto", given, faults)) return;
    in(value).number = given.get_int64();
    if (faults.checks_rules() && (in(value).number < 0 || in(value).number > most_replicas))
      faults.add(fmt::format("{} is outside the limits of 0 to {}", in(value).number, most_replicas));
  }
  void write(const void* value, JsonWriter& out) const override {
    if (in(value).is_auto) {
      out.string("auto");
    } else {
      out.integer(in(value).number);
    }
  }
  json::object schema() const override { return {{"x-kubernetes-int-or-string", true}, {"format", "count"}}; }
};

void check_per(const WorkloadSpec& spec, ValidationErrors& faults) {
  if (spec.is_auto() && spec.per != Per::cluster) faults.add("replicas", "auto needs per: cluster");
  if (spec.per != Per::cluster || spec.is_auto()) {
    if (spec.on_seize == OnSeize::forget) faults.add("onSeize", "forget needs a number of replicas and per: cluster");
    if (spec.time_slice > 0s) faults.add("timeSlice", "it needs a number of replicas and per: cluster");
  }
  if (spec.time_slice > 0s && spec.at_least > 0)
    faults.add("timeSlice", "atLeast would start others as soon as these had ended");
  if (spec.per == Per::group && spec.placement.groups.empty()) faults.add("per", "name the groups in placement.groups");
  if ((spec.per == Per::node || spec.per == Per::one_node) && spec.placement.slots &&
      *spec.placement.slots < spec.desired(0))
    faults.add("placement.slots",
               fmt::format("{} is below the {} that one node is to have", *spec.placement.slots, spec.desired(0)));
}

void check_bounds(const WorkloadSpec& spec, ValidationErrors& faults) {
  if (spec.at_least && spec.at_most && *spec.at_least > *spec.at_most) {
    faults.add("atLeast", fmt::format("{} is above atMost, which is {}", *spec.at_least, *spec.at_most));
  } else if (!spec.has_many_shares() && spec.at_most && spec.floor > *spec.at_most) {
    faults.add("floor", fmt::format("{} is above atMost, which is {}", spec.floor, *spec.at_most));
  } else if (spec.replicas && !spec.is_auto() && spec.desired(0) != spec.replicas->number) {
    faults.warn("replicas",
                fmt::format("{} holds the count at {}", spec.desired(0) > spec.replicas->number ? "atLeast" : "atMost",
                            spec.desired(0)));
  }
}

/// A workload that is never updated may be anything, so these are only for what its `rollout` asks for.
void check_rollout(const WorkloadSpec& spec, ValidationErrors& faults) {
  const auto refuse = [&](std::string_view why) {
    faults.add("rollout.strategy", fmt::format("{} could never go ahead: {}", name_of(spec.rollout.strategy), why));
  };
  if (spec.rollout.strategy == Strategy::recreate && spec.floor > 0)
    refuse(fmt::format("it stops all at once, and the floor is {}", spec.floor));
  if (spec.rollout.strategy != Strategy::blue_green) return;
  const Needs needs = needs_of(spec.replica_template);
  const std::int64_t count = spec.desired(0);
  const bool stays_on_node = spec.per == Per::node || spec.per == Per::one_node;
  if (needs.writes_data()) refuse("its replicas write to disk, so two sets cannot run at once");
  if (spec.at_most && *spec.at_most < 2 * count)
    refuse(fmt::format("two sets of {} are more than the atMost of {}", count, *spec.at_most));
  if (stays_on_node && spec.placement.slots && *spec.placement.slots < 2 * count)
    refuse(fmt::format("two sets of {} are more than the {} of a node", count, counted(*spec.placement.slots, "slot")));
  if (stays_on_node && !needs.ports.empty()) refuse("two sets on one node cannot share a host port");
}

void check_backup(const WorkloadSpec& spec, ValidationErrors& faults) {
  const BackupPolicy& policy = spec.backup.or_default();
  const Template& pod = spec.replica_template;
  if (!policy.container.empty() && std::ranges::count(pod.containers, policy.container, &Container::name) == 0)
    faults.add("backup.container", fmt::format("the template has no container {}", quote(policy.container)));
  const TemplateVolume* volume = pod.find_volume(policy.volume);
  if (!policy.volume.empty() && (volume == nullptr || (!volume->per_replica && !volume->volume_name())))
    faults.add("backup.volume", fmt::format("the template has no volume {} that keeps data", quote(policy.volume)));
}

void check_identity(const WorkloadSpec& spec, ValidationErrors& faults) {
  if (spec.starts_in_order && (!spec.is_ordinal() || spec.all_or_nothing))
    faults.add("inOrder", "it needs identity: ordinal, and no allOrNothing");
  if (!spec.is_ordinal()) return;
  const auto refuse = [&](bool is_given, std::string_view field) {
    if (is_given)
      faults.add(field, "it cannot go with identity: ordinal, whose replicas are numbered from 0 with no gaps");
  };
  refuse(spec.per != Per::cluster, "per");
  refuse(spec.is_auto(), "replicas");
  refuse(!spec.selector.empty(), "selector");
  refuse(spec.time_slice > 0s, "timeSlice");
  refuse(spec.on_seize == OnSeize::forget, "onSeize");
  refuse(spec.rollout.strategy == Strategy::blue_green, "rollout.strategy");
  refuse(!same(spec.victims, VictimPolicy()), "victims");
}

void check_elastic(const WorkloadSpec& spec, ValidationErrors& faults) {
  if (!spec.is_elastic) {
    if (spec.regrow_after != WorkloadSpec().regrow_after) faults.add("regrowAfter", "it means nothing without elastic");
    return;
  }
  if (!spec.at_most) faults.add("elastic", "it needs atMost, to say how far the workload may grow");
  if (spec.regrow_after < 1s) faults.add("regrowAfter", "it must be 1s or more");
  if (spec.floor > spec.at_least.value_or(0))
    faults.add("floor", "it is above atLeast, and an elastic workload gives back all that is");
  const auto refuse = [&](bool is_given, std::string_view field) {
    if (is_given) faults.add(field, "it cannot go with elastic, where the free room decides the count");
  };
  refuse(spec.replicas.has_value(), "replicas");
  refuse(spec.per != Per::cluster, "per");
  refuse(spec.all_or_nothing, "allOrNothing");
  refuse(spec.is_ordinal(), "identity");
  refuse(spec.time_slice > 0s, "timeSlice");
  refuse(spec.on_seize == OnSeize::forget, "onSeize");
  refuse(spec.rollout.strategy == Strategy::blue_green, "rollout.strategy");
}

void check_workload(const Workload& workload, ValidationErrors& faults) {
  // Replicas take this name and six more characters, and use it as their host name.
  constexpr std::size_t longest_name = 57;
  if (const FieldError objection = check_short_name(workload.meta.name)) return faults.add("metadata.name", *objection);
  if (workload.meta.name.size() > longest_name) {
    faults.add("metadata.name", fmt::format("longer than the limit of {} characters", longest_name));
  }
  if (!has_labels(workload.full_template().labels, workload.spec.selector)) {
    faults.add("spec.selector", "it does not match the template's labels, so it would own none of its replicas");
  }
}

}  // namespace

const Type& TypeOf<Count>::get() { return CountType::get(); }

void NodeLossPolicy::describe(Fields<NodeLossPolicy>& fields) {
  fields.add("action", &NodeLossPolicy::action, "Start others in place of the lost replicas, or wait for their node.");
  fields.add("after", &NodeLossPolicy::after, "How long the node must have been silent.");
  fields.rule([](const NodeLossPolicy& policy, ValidationErrors& faults) {
    if (policy.action == LossAction::wait && policy.after != longest_silence)
      faults.add("after", "it means nothing with the action wait");
    if (policy.after < longest_silence) faults.warn("after", "a node is not lost before it has been silent for 10s");
  });
}

std::int64_t WorkloadSpec::within_bounds(std::int64_t count) const {
  return std::clamp(count, at_least.value_or(0), at_most.value_or(most_replicas));
}

std::int64_t WorkloadSpec::desired(std::int64_t present) const { return within_bounds(unbounded(present)); }

void WorkloadSpec::describe(Fields<WorkloadSpec>& fields) {
  fields.add("replicas", &WorkloadSpec::replicas,
             "How many to keep: up to 100000, or `auto`. Default: 1, or with a bound, any count inside it.");
  fields.add("per", &WorkloadSpec::per, "What `replicas`, `atLeast` and `atMost` count over.");
  fields.add("atLeast", &WorkloadSpec::at_least, "The count is never set below this.").range(0, most_replicas);
  fields.add("atMost", &WorkloadSpec::at_most, "Never more at once, those starting, stopping and lost included.")
      .range(0, most_replicas);
  fields.add("allOrNothing", &WorkloadSpec::all_or_nothing, "Place the waiting replicas only when all of them fit.");
  fields.add("elastic", &WorkloadSpec::is_elastic,
             "Grow toward `atMost` on free room. What is above `atLeast` gives way to any other work.");
  fields.add("regrowAfter", &WorkloadSpec::regrow_after,
             "With `elastic`: how long it does not grow after giving room back.");
  fields.add("onNodeLoss", &WorkloadSpec::on_node_loss, "What becomes of the replicas on a node that falls silent.");
  fields
      .add("selector", &WorkloadSpec::selector,
           "Own replicas by these labels: adopt orphans, release what stops matching.")
      .check(check_labels);
  SchedulingTerms::describe(fields);
  fields.add("identity", &WorkloadSpec::identity,
             "With `ordinal`, replicas are NAME-0, NAME-1 and so on, and keep those names.");
  fields.add("inOrder", &WorkloadSpec::starts_in_order, "With `ordinal`: each is made once those before it are ready.");
  fields.add("dependsOn", &WorkloadSpec::dependencies, "The first replica of each revision waits for these.");
  fields.add(
      "serviceVariables", &WorkloadSpec::has_service_variables,
      "Each new container gets `NAME_SERVICE_HOST` and the like for the namespace's Services, as in Kubernetes.");
  fields.add("rollout", &WorkloadSpec::rollout, "How a changed template, Secret or ConfigMap reaches its replicas.");
  fields.add("backup", &WorkloadSpec::backup, "How its Volumes are backed up. A change restarts nothing.");
  fields.add("victims", &WorkloadSpec::victims, "Which replicas go, where there is a choice.");
  fields.add("mode", &WorkloadSpec::mode,
             "Drover makes `manual` ones for `docker run`, and `job` ones for Jobs. It never rolls their members.");
  fields.add("template", &WorkloadSpec::replica_template, "What each replica runs. A change starts a rollout.")
      .required();
  fields.rule(check_bounds);
  fields.rule(check_per);
  fields.rule(check_rollout);
  fields.rule(check_identity);
  fields.rule(check_elastic);
  fields.rule(check_backup);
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

const VictimChoice* WorkloadStatus::choice_for(VictimOccasion occasion) const {
  if (occasion == VictimOccasion::scale_down) return victims ? &*victims : nullptr;
  const auto found = std::ranges::find(choices, occasion, &VictimChoice::occasion);
  return found == choices.end() ? nullptr : &*found;
}

void WorkloadStatus::set_choice(VictimChoice choice) {
  if (choice.occasion == VictimOccasion::scale_down) {
    victims = std::move(choice);
    return;
  }
  std::erase_if(choices, [&](const VictimChoice& earlier) { return earlier.occasion == choice.occasion; });
  choices.push_back(std::move(choice));
}

void WorkloadStatus::describe(Fields<WorkloadStatus>& fields) {
  fields.add("observedGeneration", &WorkloadStatus::observed_generation, "The generation that this status is about.");
  fields.add("revision", &WorkloadStatus::revision, "The Revision that its replicas should run.");
  fields.add("inputs", &WorkloadStatus::inputs, "The versions of its Secrets and ConfigMaps that it has last seen.");
  fields.add("images", &WorkloadStatus::images, "What the last apply resolved, until a Revision has taken it in.");
  fields.add("rollout", &WorkloadStatus::rollout, "How far the latest rollout has come.").always();
  fields.add("victims", &WorkloadStatus::victims, "Set while `victims.hook` has a say in a scale-down.");
  fields.add("choices", &WorkloadStatus::choices, "What `victims.hook` has lately been asked on other occasions.");
  fields.add("gaveBackAt", &WorkloadStatus::gave_back, "With `elastic`: when it last gave room to other work.");
  fields.add("desired", &WorkloadStatus::desired, "`replicas` within the bounds, summed over `per`, less `done`.")
      .always();
  fields.add("placed", &WorkloadStatus::placed, "Replicas that have a node and are not stopping.").always();
  fields.add("running", &WorkloadStatus::running, "Of those, the ones whose containers all run.").always();
  fields.add("ready", &WorkloadStatus::ready, "Of those, the ones whose checks pass.").always();
  fields.add("updated", &WorkloadStatus::updated, "Replicas of the present template.").always();
  fields.add("stopping", &WorkloadStatus::stopping, "Replicas on their way out.").always();
  fields.add("stopped", &WorkloadStatus::stopped, "Replicas whose containers are kept, and hold nothing.");
  fields.add("done", &WorkloadStatus::done, "Replicas whose containers have all exited 0, and are not run again.");
  fields.add("clocks", &WorkloadStatus::clocks, "The time slices that are running. A replacement takes one over.");
  fields.add("conditions", &WorkloadStatus::conditions, "Whether it is done, or stuck.");
  fields.add("failures", &WorkloadStatus::failures,
             "Up to 16 nodes that lately failed to start a replica. They come last.");
}

Labels Workload::replica_labels() const {
  Labels labels = spec.replica_template.labels;
  labels.emplace("app", meta.name);
  return labels;
}

Template Workload::full_template() const {
  Template full = spec.replica_template;
  full.labels = replica_labels();
  return full;
}

Template Workload::without_defaults(Template full) const {
  if (!spec.replica_template.labels.contains("app") && full.labels["app"] == meta.name) full.labels.erase("app");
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
  fields.add("terms", &RevisionSpec::terms, "For a container from `docker run`: its own, in place of its workload's.");
  fields.add("inputs", &RevisionSpec::inputs, "The versions of the Secrets and ConfigMaps whose values it pins.");
  fields.add("amended", &RevisionSpec::is_amended,
             "It holds what `scale -e` or `-l` said, so further copies are made from another.");
  fields.add("images", &RevisionSpec::images, "What each image's name is pinned to. A pin is set once.");
  fields.add("restarts", &RevisionSpec::restarts, "Counts the workload's restarts, each of which is a new revision.");
}

void RevisionStatus::describe(Fields<RevisionStatus>& fields) {
  fields.add("unresolved", &RevisionStatus::unresolved, "The images that could not be pinned yet, by name.");
}

const Kind& Revision::info() {
  static const Kind kind{
      "drover.dev",
      "v1",
      "Revision",
      "revisions",
      {"rev"},
      true,
      "One template of a workload, with the images and the values that it uses. Ten unused ones are kept.",
      make};
  return kind;
}

void Revision::describe(Fields<Revision>& fields) {
  fields.add("spec", &Revision::spec, "Written by Drover.").always();
  fields.add("status", &Revision::status, "Written by Drover.");
}

}  // namespace drover
