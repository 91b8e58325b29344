#include "cluster/access/attribution.hpp"

#include "cluster/access/principals.hpp"
#include "cluster/access/reach.hpp"
#include "model/job.hpp"
#include "model/sync.hpp"

namespace drover {
namespace {

FieldError check_asked_group(const RunAs& run_as, std::string_view asked) {
  if (asked == std::to_string(run_as.gid)) return std::nullopt;
  return fmt::format("the containers of the user {} have only the gid {}, and cannot be in the group {}", run_as.user,
                     run_as.gid, quote(asked));
}

void check_container_keeps_ids(const RunAs& run_as, const Container& container, ValidationErrors& faults) {
  if (const FieldError objection = check_asked_user(run_as, container.docker.options().user))
    faults.add("docker.User", *objection);
  for (const Peek group : container.docker.host_config()["GroupAdd"].items()) {
    if (const FieldError objection = check_asked_group(run_as, group.text()))
      faults.add("docker.HostConfig.GroupAdd", *objection);
  }
  const auto check_command = [&](std::string_view field, const std::optional<ExecCheck>& exec) {
    // With a uid alone, the container's own /etc/passwd and /etc/group would choose the groups.
    if (exec && !exec->user.empty() && exec->user != run_as.ids())
      faults.add(field, fmt::format("the commands of the user {} run as {}; leave it out", run_as.user, run_as.ids()));
  };
  if (container.readiness) check_command("readinessProbe.exec.user", container.readiness->exec);
  if (container.liveness) check_command("livenessProbe.exec.user", container.liveness->exec);
  if (container.startup) check_command("startupProbe.exec.user", container.startup->exec);
  for (const LifecycleHook& hook : container.post_start) check_command("postStart", hook.exec);
  for (const LifecycleHook& hook : container.pre_stop) check_command("preStop", hook.exec);
}

void check_template_keeps_ids(const Template& pod, ValidationErrors& faults) {
  if (!pod.run_as) return;
  const RunAs& run_as = *pod.run_as;
  if (pod.volume_group) {
    if (const FieldError objection = check_asked_group(run_as, std::to_string(*pod.volume_group)))
      faults.add("fsGroup", *objection);
  }
  for (const auto& [field, containers] :
       {std::pair("initContainers", &pod.init_containers), std::pair("containers", &pod.containers)}) {
    for (std::size_t i = 0; i < containers->size(); ++i) {
      const ValidationErrors::Inside inside(faults, fmt::format("{}[{}]", field, i));
      check_container_keeps_ids(run_as, (*containers)[i], faults);
    }
  }
}

/// A template that stays the same keeps its ids, so that a new uid replaces nothing that runs.
std::optional<RunAs> ids_for(const State& state, std::string_view user, Template pod, const Template* before) {
  const auto* known = state.get<User>("", user);
  if (before != nullptr) pod.run_as = before->run_as;
  if (known == nullptr || (before != nullptr && same(pod, *before))) return pod.run_as;
  return known->run_as();
}

/// `pod` may repeat what the server has set, as a document from `get` does.
void settle_ids(const State& state, std::string_view user, bool is_trusted, Template& pod, const Template* before,
                ValidationErrors& faults) {
  const ValidationErrors::Inside inside(faults, "spec.template");
  const std::optional<RunAs> given = is_trusted ? pod.run_as : std::exchange(pod.run_as, std::nullopt);
  pod.run_as = ids_for(state, user, pod, before);
  const bool is_repeated = given == pod.run_as || (before != nullptr && given == before->run_as);
  if (given && !is_repeated) faults.add("runAs", "the server sets this from the user's uid; leave it out");
  check_template_keeps_ids(pod, faults);
}

void attribute_job(const State& state, const Caller* caller, Job& job, const Job* current, ValidationErrors& faults) {
  const bool is_admins_new = current == nullptr && (caller == nullptr || caller->role == Role::admin);
  std::string user = caller == nullptr ? "" : caller->user;
  if (current != nullptr) user = current->spec.user;
  if (job.spec.user.empty()) job.spec.user = user;
  if (job.spec.user != user && !is_admins_new) {
    return faults.add("spec.user", current != nullptr ? "it cannot be changed"
                                                      : "the server sets this to whoever makes the Job; leave it out");
  }
  settle_ids(state, job.spec.user, is_admins_new, job.spec.replica_template,
             current == nullptr ? nullptr : &current->spec.replica_template, faults);
}

void attribute_workload(const State& state, const Caller* caller, Template& pod, const Workload* current,
                        ValidationErrors& faults) {
  const Template* before = current == nullptr ? nullptr : &current->spec.replica_template;
  const bool is_admins_new = current == nullptr && (caller == nullptr || caller->role == Role::admin);
  std::string user;
  if (before != nullptr) {
    if (before->run_as) user = before->run_as->user;
  } else if (!is_admins_new) {
    user = caller->user;
  }
  settle_ids(state, user, is_admins_new, pod, before, faults);
}

/// Whoever changes what a Sync follows becomes its author, so that nobody steers another's rights. An admin does not,
/// or a small edit would give a project's repository an admin's.
Result<> attribute_sync(const State& state, const Caller* caller, Sync& sync, const Sync* current) {
  if (caller == nullptr) return {};
  if (current != nullptr) {
    SyncSpec followed = sync.spec;
    followed.is_paused = current->spec.is_paused;
    if (caller->role == Role::admin || same(followed, current->spec)) return {};
  }
  TRY_LET(author, principal_of(state, *caller));
  sync.status.author = author;
  return {};
}

}  // namespace

FieldError check_asked_user(const RunAs& run_as, std::string_view asked) {
  if (run_as.agrees_with(asked)) return std::nullopt;
  return fmt::format("the containers of the user {} run as {}, and cannot run as {}", run_as.user, run_as.ids(),
                     quote(asked));
}

Result<> attribute_to_user(const State& state, const Caller* caller, Object& next, const Object* current) {
  if (next.as<Sync>() != nullptr)
    return attribute_sync(state, caller, static_cast<Sync&>(next), current == nullptr ? nullptr : current->as<Sync>());
  ValidationErrors faults(next.kind().name, Source::user);
  if (next.as<Job>() != nullptr) {
    attribute_job(state, caller, static_cast<Job&>(next), current == nullptr ? nullptr : current->as<Job>(), faults);
  } else if (next.as<Workload>() != nullptr) {
    attribute_workload(state, caller, static_cast<Workload&>(next).spec.replica_template,
                       current == nullptr ? nullptr : current->as<Workload>(), faults);
  }
  return forbid_if_any(faults);
}

Result<> attribute_to_user(const Caller& caller, Template& pod) {
  if (caller.role == Role::admin || !caller.run_as) return {};
  pod.run_as = caller.run_as;
  ValidationErrors faults("container", Source::user);
  check_container_keeps_ids(*caller.run_as, pod.containers.front(), faults);
  return forbid_if_any(faults);
}

}  // namespace drover
