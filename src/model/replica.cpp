#include "model/replica.hpp"

#include "base/encoding.hpp"
#include "model/batch.hpp"
#include "model/rollout.hpp"

namespace drover {
namespace {

struct ReplicaReasonType final : ScalarType<ReplicaReason, ReplicaReasonType> {
  void read(const json::value& given, void* value, ValidationErrors& faults) const override {
    std::string word;
    type_of<std::string>().read(given, &word, faults);
    constexpr auto names = names_of(ReplicaReason::none);
    const auto* known = std::ranges::find(names, word);
    in(value) = known == names.end() ? ReplicaReason::none : static_cast<ReplicaReason>(known - names.begin());
  }
  void write(const void* value, JsonWriter& out) const override { out.string(name_of(in(value))); }
  json::object schema() const override { return type_of<std::string>().schema(); }
};

}  // namespace

const Type& TypeOf<ReplicaReason>::get() { return ReplicaReasonType::get(); }

StopCause stop_cause(ReplacementCause cause) {
  constexpr std::array causes{StopCause::update, StopCause::node_lost, StopCause::drain, StopCause::placement,
                              StopCause::rebalance};
  return causes.at(static_cast<std::size_t>(cause));
}

void Stop::describe(Fields<Stop>& fields) {
  fields.add("reason", &Stop::reason, "Why it stops.");
  fields.add("step", &Stop::step, "How far it has come.").always();
  fields.add("until", &Stop::until, "When the wait ends. It begins anew when the hook has taken PRE_STOP.");
  fields.add("policy", &Stop::policy,
             "As it was when the stop began. The hook is taken out once it has been told all.");
  fields.add("replace", &Stop::replace, "A successor takes its seat once it has exited.");
  fields.add("remains", &Stop::remains, "Whether its containers are then removed, or kept stopped.");
  fields.add("hasExited", &Stop::has_exited, "It holds no room any more.");
}

Time Stop::latest_exit() const {
  const bool has_to_announce = step <= StopStep::announcing && !policy.hook.empty();
  return until + (has_to_announce ? hook_patience : 0s) + (step == StopStep::leaving_traffic ? policy.wait : 0s) +
         policy.timeout;
}

StopStep Stop::step_after_traffic() const {
  if (!policy.hook.empty()) return StopStep::announcing;
  return policy.wait > 0s ? StopStep::waiting : StopStep::terminating;
}

const NetworkAttachments& Replica::network_attachments() const {
  static const NetworkAttachments usual{{default_network, {}}};
  return spec.networks ? *spec.networks : usual;
}

void Manual::describe(Fields<Manual>& fields) {
  fields.add("name", &Manual::name, "As Docker's clients know it, unique in the cluster.");
  fields.add("origin", &Manual::origin, "The name of the container that it is a copy of.");
  fields.add("platform", &Manual::platform, "From `--platform`.");
}

void Start::describe(Fields<Start>& fields) {
  fields.add("number", &Start::number, "It is done once `status.starts` has reached this.");
  fields.add("after", &Start::after, "When the container last started. If it has started since, this is done.");
}

void Reservation::describe(Fields<Reservation>& fields) {
  fields.add("awaits", &Reservation::awaits, "The replicas that must exit first, each as namespace/name.");
  fields.add("until", &Reservation::until, "When it gives up on them, and tries another node.");
}

void Run::describe(Fields<Run>& fields) {
  fields.add("index", &Run::index, "Which of the Job's completions it is for, from 0.").always();
  fields.add("outcome", &Run::outcome, "Set once the Job has counted it. One that was cut short has none.");
  fields.add("message", &Run::message, "Why it ended.");
  fields.add("startedAt", &Run::started, "When its room became its own. Its time limit counts from then.");
  fields.add("restarts", &Run::restarts, "How many replicas were started for its index before it.");
  fields.add("master", &Run::master, "In a gang: the address of rank 0.");
}

bool Replica::is_busy() const {
  const std::string* mark = lookup(*meta.labels, busy_label);
  return mark != nullptr && *mark == "true";
}

std::int64_t Replica::ordinal() const { return parse_integer(split(meta.name, '-').back()).value_or(0); }

std::string_view Replica::batch() const {
  return spec.share.starts_with(batch_prefix) ? std::string_view(spec.share).substr(batch_prefix.size()) : "";
}

std::string Replica::docker_name(std::string_view container) const {
  return spec.manual ? spec.manual->name : engine_name_of(meta.ns, meta.name, container);
}

std::string Replica::docker_id(std::string_view container) const {
  const auto known = std::ranges::find(status.containers, container, &ContainerStatus::name);
  return known != status.containers.end() && !known->id.empty() ? known->id
                                                                : short_hash(qualified(meta.uid, container), 64);
}

void ReplicaSpec::describe(Fields<ReplicaSpec>& fields) {
  fields.add("revision", &ReplicaSpec::revision, "The Revision that it runs.").always();
  fields.add("number", &ReplicaSpec::number,
             "On Docker networks: the number in its name there, as in `shop-web-1`. A successor has the same.");
  fields.add("seat", &ReplicaSpec::identity_slot,
             "What its data is kept under. A successor in the same seat gets that data.");
  fields.add("node", &ReplicaSpec::node, "Empty while it waits for room.");
  fields.add("share", &ReplicaSpec::share,
             "The node or the group that it was made for, under such a `per`, or `batch/NAME`.");
  fields.add("gpus", &ReplicaSpec::gpus, "The GPUs that it has, as its node's `status.gpus` names them.");
  fields.add(
      "memoryCap", &ReplicaSpec::memory_cap,
      "Set under a Quota on `memory`. A container with no limit is held to its request, or else to these bytes.");
  fields.add("state", &ReplicaSpec::state, "One that is stopped keeps its containers, and holds nothing.").always();
  fields.add("replaces", &ReplicaSpec::replaces, "The replica that stops once this one is ready.");
  fields.add("cause", &ReplicaSpec::cause, "Why it replaces that.");
  fields.add("standby", &ReplicaSpec::standby, "It is of the set that has no traffic in a `blueGreen` rollout.");
  fields.add("run", &ReplicaSpec::run, "Set for a replica of a Job.");
  fields.add("user", &ReplicaSpec::user, "The user of its Job, whose usage it counts as.");
  fields.add("done", &ReplicaSpec::is_done, "All its containers have exited 0 by themselves, and it is not replaced.");
  fields.add("stop", &ReplicaSpec::stop, "Set once it is on its way out.");
  fields.add("claim", &ReplicaSpec::reservation, "Set while it waits for the room that it has seized.");
  fields.add("manual", &ReplicaSpec::manual, "Set for a container from `docker run`.");
  fields.add("start", &ReplicaSpec::start, "Set while such a container is to be started.");
  fields.add("sliceEnds", &ReplicaSpec::slice_ends, "When its time slice ends.");
  fields.add("address", &ReplicaSpec::address, "Its own in the cluster's network, from its node's subnet.");
  fields.add(
      "networks", &ReplicaSpec::networks,
      "The Networks that it is on with that address, and its aliases in each. Default: its namespace's, `bridge`.");
}

void ContainerStatus::describe(Fields<ContainerStatus>& fields) {
  fields.add("name", &ContainerStatus::name, "As in the template.").always();
  fields.add("id", &ContainerStatus::id, "The engine's id for it.");
  fields.add("running", &ContainerStatus::running, "Whether it runs.").always();
  fields.add("ready", &ContainerStatus::ready, "Whether its checks pass.").always();
  fields.add("restarts", &ContainerStatus::restarts, "How often it was started again.").always();
  fields.add("exitCode", &ContainerStatus::exit_code, "Of its last run that ended.");
  fields.add("startedAt", &ContainerStatus::started, "When it last started.");
  fields.add("ended", &ContainerStatus::has_ended, "It has exited by itself, and its `restartPolicy` leaves it so.");
  fields.add("retries", &ContainerStatus::retries, "How many of its restarts count toward `maxRestarts`.");
  fields.add("logStartsAt", &ContainerStatus::log_start,
             "Set once it has been restarted. Lines of its log from before this time are of earlier runs.");
  fields.add("previousLogStartsAt", &ContainerStatus::previous_log_start, "The same for the run before.");
  fields.add("listening", &ContainerStatus::listening,
             "For a Compose service with no health check: its TCP ports, which a new replica must open to be ready.");
}

void ReplicaStatus::clear_reason() {
  reason = ReplicaReason::none;
  message.clear();
}

bool ReplicaStatus::is_troubled() const {
  if (phase == Phase::lost) return false;
  return phase == Phase::failed || reason == ReplicaReason::crash_loop || reason == ReplicaReason::stop_failed ||
         reason == ReplicaReason::node_not_ready || has_failed_container();
}

bool ReplicaStatus::has_failed_container() const {
  return std::ranges::any_of(containers, &ContainerStatus::has_failed);
}

ReplicaStatus ReplicaStatus::out_of_sight(std::string_view cause) const {
  return {phase,      false, ReplicaReason::node_not_ready, fmt::format("its node is not ready: {}", cause), address,
          containers, starts};
}

std::string ReplicaStatus::ailing_container() const {
  std::string found;
  for (const ContainerStatus& container : containers) {
    if (container.id.empty() || container.ready) continue;
    found = container.name;
    // One that has exited 0 is most likely an init container.
    if (container.running || container.exit_code != 0) break;
  }
  return found;
}

std::int64_t ReplicaStatus::restarts() const {
  std::int64_t total = 0;
  for (const ContainerStatus& container : containers) total += container.restarts;
  return total;
}

void ReplicaStatus::describe(Fields<ReplicaStatus>& fields) {
  fields
      .add("phase", &ReplicaStatus::phase,
           "Failed: its node cannot start it, and goes on trying, or its run has failed. Lost: its node is silent, and "
           "it may be running.")
      .always();
  fields.add("ready", &ReplicaStatus::ready, "All its containers run and pass their checks.").always();
  fields.add("reason", &ReplicaStatus::reason,
             "Pulling, PullFailed, StartFailed, StopFailed, Initializing, Restarting, CrashLoop, NotReady, "
             "NodeNotReady, Removed, Exited or NameInUse.");
  fields.add("message", &ReplicaStatus::message, "The reason, for people.");
  fields.add("address", &ReplicaStatus::address, "Its IP address on its node.");
  fields.add("containers", &ReplicaStatus::containers, "Init containers first.");
  fields.add("starts", &ReplicaStatus::starts,
             "It rises when it is started again after a stop. For `docker run`, the last `spec.start` that its node "
             "has dealt with.");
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
