#include "formats/kubernetes/parts.hpp"

namespace drover::kubernetes {
namespace {

void add_option(json::object& container, std::string_view option) {
  append_at(container, "docker.HostConfig.SecurityOpt", json::string(option));
}

void read_user(const Given& user, const Given& group, const Given& non_root, json::object& container) {
  const std::optional<std::int64_t> user_id = user.integer();
  const std::optional<std::int64_t> group_id = group.integer();
  if (user_id)
    slot_at(container, "docker.User") = group_id ? fmt::format("{}:{}", *user_id, *group_id) : std::to_string(*user_id);
  if (group_id && !user_id) {
    append_at(container, "docker.HostConfig.GroupAdd", json::string(std::to_string(*group_id)));
    group.warn("without runAsUser it is a further group, beside the image's own");
  }
  if (!non_root.is_true()) return;
  if (user_id == 0) non_root.refuse("runAsUser is 0");
  if (!user_id) container["runAsNonRoot"] = true;
}

void read_profiles(const Given& seccomp, const Given& apparmor, const Given& selinux, json::object& container) {
  constexpr std::string_view types = "RuntimeDefault Unconfined Localhost";
  if (seccomp.guarded()["type"].choice(types) == "Unconfined") add_option(container, "seccomp=unconfined");
  seccomp["localhostProfile"].forbid(
      "a profile cannot be read from a node; give its text in docker.HostConfig.SecurityOpt of a Workload");
  if (apparmor.guarded()["type"].choice(types) == "Unconfined") add_option(container, "apparmor=unconfined");
  if (const Given profile = apparmor["localhostProfile"]) add_option(container, "apparmor=" + profile.text());
  for (const char* key : {"user", "role", "type", "level"}) {
    if (const Given label = selinux.guarded()[key]; !label.is_blank())
      add_option(container, fmt::format("label={}:{}", key, label.text()));
  }
}

}  // namespace

void read_security(const Pod& pod, const Given& given, json::object& container) {
  const Given all = pod.spec["securityContext"];
  const Given own = given["securityContext"];
  const auto nearest = [&](std::string_view key) {
    const Given general = all.guarded()[key];
    return own.guarded()[key] ? own[key] : general;
  };
  read_user(nearest("runAsUser"), nearest("runAsGroup"), nearest("runAsNonRoot"), container);
  for (const std::string& group : all["supplementalGroups"].texts())
    append_at(container, "docker.HostConfig.GroupAdd", json::string(group));
  if (own["privileged"].is_true()) slot_at(container, "docker.HostConfig.Privileged") = true;
  if (own["readOnlyRootFilesystem"].is_true()) slot_at(container, "docker.HostConfig.ReadonlyRootfs") = true;
  if (own["allowPrivilegeEscalation"].flag() == false) add_option(container, "no-new-privileges");
  for (const auto& [key, field] :
       {std::pair("add", "docker.HostConfig.CapAdd"), std::pair("drop", "docker.HostConfig.CapDrop")}) {
    if (const Given listed = own["capabilities"].guarded()[key]; !listed.is_blank())
      slot_at(container, field) = string_list(listed.texts());
  }
  read_profiles(nearest("seccompProfile"), nearest("appArmorProfile"), nearest("seLinuxOptions"), container);
  if (const std::string* profile =
          lookup(pod.annotations, "container.apparmor.security.beta.kubernetes.io/" + given["name"].text());
      profile != nullptr && *profile != "runtime/default")
    add_option(container, fmt::format("apparmor={}", split(*profile, '/').back()));

  if (pod.spec["hostPID"].is_true()) slot_at(container, "docker.HostConfig.PidMode") = "host";
  if (pod.spec["hostIPC"].is_true()) slot_at(container, "docker.HostConfig.IpcMode") = "host";
  // A node that lacks the runtime refuses the container, so a sandbox is never quietly done without.
  if (const std::string runtime = pod.spec["runtimeClassName"].text(); !runtime.empty() && runtime != "nvidia")
    slot_at(container, "docker.HostConfig.Runtime") = runtime == "gvisor" ? "runsc" : runtime;

  if (own["procMount"].text() != "Default") own["procMount"].drop("parts of /proc stay masked");
  nearest("windowsOptions").drop("every node runs Linux");
  if (all["supplementalGroupsPolicy"].text() == "Strict")
    all["supplementalGroupsPolicy"].refuse("an engine always adds the groups that the image gives the user");
  // A volume gets its group once, when it is made.
  all.pass_over("fsGroupChangePolicy seLinuxChangePolicy");
}

}  // namespace drover::kubernetes
