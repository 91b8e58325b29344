#include "formats/compose/reader.hpp"

#include "formats/compose/parts.hpp"
#include "model/annotations.hpp"
#include "model/job.hpp"

namespace drover::compose {
namespace {

constexpr std::string_view until_completed = "service_completed_successfully";

struct Need {
  std::string service;
  std::string condition;
  Given origin;
  bool is_required = true;
  bool restarts = false;
};

std::vector<Need> needs_in(const Given& service) {
  std::vector<Need> needs;
  for (const auto& [name, given] : service["depends_on"].members()) {
    needs.push_back({name, given["condition"].choice("service_started service_healthy service_completed_successfully"),
                     given, given["required"].flag() != false, given["restart"].is_true()});
  }
  // Compose restarts a service with those that it links to.
  for (const Given& link : service["links"].items())
    needs.push_back({std::string(split(link.text(), ':').front()), "", link, true, true});
  return needs;
}

class ProjectReader {
 public:
  ProjectReader(Conversion& conversion, const Project& project)
      : conversion_(conversion),
        project_(project),
        root_(conversion.diagnostics, project.root, ""),
        services_(root_["services"]),
        project_resources_(conversion, project, root_),
        binds_{project.name, project.folder} {}

  StackRequest read() {
    root_.pass_over("name version volumes networks secrets configs");
    root_["models"].drop("Drover runs no models");
    StackRequest claim{tidy_name(project_.name), Format::compose, project_.name};
    choose_services(claim.kept);
    for (const auto& [key, service] : active_) {
      for (const Need& need : needs_in(service)) conditions_[need.service].insert(need.condition);
      // The service whose network it has must be there for as long as it is.
      if (host_of(key) != key) conditions_[host_of(key)].insert("service_started");
    }
    for (const auto& [key, service] : active_) {
      if (host_of(key) == key) convert_group(key);
    }
    if (!conversion_.options.skips_binds) mount_binds(conversion_, binds_);
    if (!claim.kept.empty()) std::ranges::copy(project_resources_.all_names(), std::back_inserter(claim.kept));
    return claim;
  }

 private:
  const std::string& name_of_service(const std::string& key) {
    return names_(fmt::format("{}-{}", project_.name, key));
  }

  void choose_services(Strings& idle) {
    Given::Members all = services_.members();
    // So that a name is the same whatever the order in the file, and one that needs no tidying is never changed.
    std::ranges::sort(all, {}, [](const auto& service) {
      return std::pair(tidy_name(service.first) != service.first, service.first);
    });
    for (const auto& [key, service] : all) {
      if (check_data_key(key)) service.refuse("a service's name may have only letters, digits and - _ .");
      const std::string& name = name_of_service(key);
      const YamlNode* listed = service.node()->find("profiles");
      const auto is_chosen = [&](const YamlNode::Ptr& profile) {
        return std::ranges::any_of(project_.profiles,
                                   [&](const std::string& chosen) { return chosen == "*" || chosen == profile->text; });
      };
      if (listed != nullptr && !listed->items.empty() && std::ranges::none_of(listed->items, is_chosen)) {
        idle.push_back(name);
      } else if (service["provider"]) {
        service["provider"].refuse("a service must be a container");
      } else {
        (void)service["profiles"].items();
        active_.emplace(key, service);
      }
    }
    if (all.empty()) services_.refuse("the project has none");
    if (active_.empty() && !idle.empty()) services_.refuse("each has a profile, and none is chosen; give --profile");
  }

  /// The service whose network it has. Those that share one are the containers of one replica.
  std::string host_of(std::string key) const {
    for (std::size_t steps = 0; steps <= active_.size(); ++steps) {
      const Given mode = active_.at(key)["network_mode"];
      if (!mode.text().starts_with("service:")) return key;
      if (!active_.contains(mode.text().substr(8))) {
        mode.refuse("there is no such service, or its profile is not chosen");
        return key;
      }
      key = mode.text().substr(8);
    }
    active_.at(key)["network_mode"].refuse("it leads back to itself");
    return key;
  }

  /// Whether it is a task that ends.
  bool is_job(const std::string& key) const {
    const Given& service = active_.at(key);
    const std::set<std::string>* awaited = lookup(conditions_, key);
    if (service["deploy"]["mode"].text().ends_with("-job") ||
        (awaited != nullptr && awaited->contains(std::string(until_completed))))
      return true;
    const bool stays_down = service["restart"].text() == "no" || service["restart"].text() == "false" ||
                            service["deploy"]["restart_policy"]["condition"].text() == "none";
    return stays_down && awaited == nullptr && service["ports"].is_blank() && service["expose"].is_blank() &&
           !service["healthcheck"];
  }

  void add_dependencies(Document& owner, const std::string& key, const std::string& host) {
    NameMap<std::string> conditions;
    std::set<std::string> restarting;
    for (const Need& need : needs_in(active_.at(key))) {
      if (!active_.contains(need.service)) {
        if (need.is_required)
          need.origin.refuse(services_[need.service] ? "that service's profile is not chosen"
                                                     : "there is no such service");
        continue;
      }
      const std::string target = host_of(need.service);
      if (target == host) {
        if (need.service == key) need.origin.refuse("it would wait for itself");
        continue;
      }
      if (need.condition == until_completed && !is_job(target))
        need.origin.refuse(
            fmt::format("{} shares the network of {}, so only the services that do so too can wait for it to end",
                        need.service, target));
      conditions.emplace(name_of_service(target), is_job(target)                        ? "succeeded"
                                                  : need.condition == "service_healthy" ? "ready"
                                                                                        : "started");
      if (need.restarts) restarting.insert(name_of_service(target));
      owner.origins["spec.dependsOn"] = need.origin.node();
    }
    for (const auto& [name, condition] : conditions) {
      json::object dependency{{"name", name}, {"condition", condition}};
      if (restarting.contains(name)) dependency["restart"] = true;
      append_at(owner.body, "spec.dependsOn", std::move(dependency));
    }
  }

  /// What a service waits for among those that share its network, which are the other containers of its replica.
  void order_container(Part& part, const std::string& host, UniqueNames& container_names) const {
    for (const Need& need : needs_in(part.service)) {
      if (need.service == part.key || !active_.contains(need.service) || host_of(need.service) != host) continue;
      DependencyCondition milestone =
          need.condition == "service_healthy" ? DependencyCondition::ready : DependencyCondition::started;
      if (need.condition == until_completed) milestone = DependencyCondition::succeeded;
      append_at(part.container, "dependsOn",
                json::object{{"name", container_names(need.service)}, {"condition", name_of(milestone)}});
    }
  }

  void convert_group(const std::string& host) {
    Document& owner =
        conversion_.emit(is_job(host) ? Job::info() : Workload::info(), name_of_service(host), "", active_.at(host));
    if (is_job(host)) owner.spec()["rerun"] = true;
    Strings keys{host};
    for (const auto& [key, service] : active_) {
      if (key != host && host_of(key) == host) keys.push_back(key);
    }
    Mounter mounter(owner);
    UniqueNames container_names;
    json::array containers;
    for (const std::string& key : keys) {
      const Given& service = active_.at(key);
      Part part{conversion_,
                project_,
                project_resources_,
                mounter,
                binds_.binds,
                services_,
                key,
                service,
                owner,
                name_of_service(key),
                {{"name", container_names(key)}}};
      if (key == host) read_deploy(part);
      if (key != host) leave_to_host(service);
      add_dependencies(owner, key, host);
      order_container(part, host, container_names);
      read_container(part);
      read_resources(part);
      read_networks(part);
      read_mounts(part);
      read_ports(part);
      if (key == host) read_extension(part);
      owner.origins[fmt::format("spec.template.containers[{}]", containers.size())] = service.node();
      conversion_.services[key] = {&owner, container_names(key)};
      containers.emplace_back(std::move(part.container));
    }
    json::object replica_template = object_in(owner.body, "spec.template");
    owner.spec().stable_erase("template");
    slot_at(owner.body, "spec.template.containers") = std::move(containers);
    object_in(owner.body, "spec.template").insert(replica_template.begin(), replica_template.end());
    keep_app_label(owner);
    record_service_names(owner, keys, container_names);
  }

  /// `docker compose` asks for a service by its name in the file, which its container may not be able to have.
  static void record_service_names(Document& owner, const Strings& keys, UniqueNames& container_names) {
    Strings renamed;
    for (const std::string& key : keys) {
      if (container_names(key) != key) renamed.push_back(fmt::format("{}={}", container_names(key), key));
    }
    if (!renamed.empty())
      object_in(owner.body, "metadata.annotations")[compose_services_annotation] = join(renamed, ",");
  }

  static void leave_to_host(const Given& service) {
    const char* why = "it shares another service's network, so it is a container of that one's replicas";
    service.drop_each("scale stop_grace_period x-drover", why);
    service["deploy"].drop_each("mode replicas labels endpoint_mode placement update_config rollback_config", why);
  }

  /// The Service selects by `app`, so an `app` label from the file goes on the container alone.
  static void keep_app_label(Document& owner) {
    json::object& replica_template = object_in(owner.body, "spec.template");
    if (!Peek(replica_template)["labels"]["app"].exists()) return;
    json::object& labels = object_at(replica_template, "labels");
    const json::value own = labels["app"];
    labels.stable_erase("app");
    object_in(array_at(replica_template, "containers").front().as_object(), "docker.Labels")["app"] = own;
  }

  Conversion& conversion_;
  const Project& project_;
  Given root_;
  Given services_;
  ProjectResources project_resources_;
  ProjectBinds binds_;
  UniqueNames names_;
  NameMap<Given> active_;
  /// By service, what others wait for it to do.
  NameMap<std::set<std::string>> conditions_;
};

}  // namespace

StackRequest convert(Conversion& conversion, const std::vector<File>& files) {
  const std::optional<Project> project = load_project(conversion, files);
  return project ? ProjectReader(conversion, *project).read() : StackRequest();
}

}  // namespace drover::compose
