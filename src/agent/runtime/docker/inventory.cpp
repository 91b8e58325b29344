#include <set>

#include "agent/runtime/docker/docker_runtime.hpp"
#include "agent/runtime/docker/gpu_requests.hpp"
#include "io/file_trees.hpp"
#include "wire/labels.hpp"

namespace drover {
namespace {

Labels labels_of_engine(Peek info) {
  Labels all{{"runtime", "docker"},
             {"storagedriver", info["Driver"].text()},
             {"kernelversion", info["KernelVersion"].text()},
             {"operatingsystem", info["OperatingSystem"].text()},
             {"architecture", info["Architecture"].text()}};
  for (const Peek label : info["Labels"].items()) {
    const std::string text = label.text();
    if (const auto halves = cut(text, '=')) all.emplace(halves->first, halves->second);
  }
  return all;
}

ListedContainer listed_container(Peek listed) {
  ListedContainer container{listed["Id"].text(), own_name(listed), listed["Labels"].texts(),
                            run_state(listed["State"].text())};
  for (const Peek mount : listed["Mounts"].items()) {
    if (mount["Type"].text() == "volume") container.volumes.push_back(mount["Name"].text());
  }
  return container;
}

Strings image_folders_of(Peek info) {
  Strings folders{info["DockerRootDir"].text()};
  // The engine does not say where containerd's image store is, so this is its default.
  if (info["Driver"].text() == "overlayfs") folders.emplace_back("/var/lib/containerd");
  return folders;
}

void note_setup(Peek info, RuntimeCapabilities& capabilities) {
  // A snap's engine reports the system that the snap is built on, whatever the host runs.
  const bool is_snap = info["OperatingSystem"].text().starts_with("Ubuntu Core") ||
                       info["DockerRootDir"].text().starts_with("/var/snap/");
  capabilities.uses_own_nftables = info["FirewallBackend"]["Driver"].text().starts_with("nftables");
  capabilities.snap_folder = is_snap ? info["DockerRootDir"].text() : "";
}

std::vector<VolumeLease> transfer_leases_in(const Inventory& inventory) {
  std::vector<VolumeLease> leases;
  for (const ListedContainer& container : inventory.containers) {
    if (container.labels.contains(labels::transfer))
      leases.push_back({container.name, container.labels, container.volumes.empty() ? "" : container.volumes.front()});
  }
  return leases;
}

Strings compose_projects_in(const Inventory& inventory) {
  std::set<std::string> projects;
  for (const ListedContainer& container : inventory.containers) {
    const std::string* project = lookup(container.labels, "com.docker.compose.project");
    // An image that Compose has built has the project's label too, but only its containers have the second one.
    if (project != nullptr && container.labels.contains("com.docker.compose.config-hash") && !container.is_replica &&
        (container.state == RunState::running || container.state == RunState::busy))
      projects.insert(*project);
  }
  return {projects.begin(), projects.end()};
}

ImageFacts names_of_image(Peek listed) {
  ImageFacts image{.id = listed["Id"].text()};
  for (const auto& [field, names] : {std::pair("RepoTags", &image.tags), std::pair("RepoDigests", &image.digests)}) {
    for (const Peek name : listed[field].items()) {
      if (!name.text().starts_with("<none>")) names->push_back(name.text());
    }
  }
  return image;
}

}  // namespace

Task<Result<EngineDefaults>> DockerRuntime::defaults(std::string node) {
  Semaphore::Turn turn(probing_defaults_);
  co_await turn.wait();
  if (defaults_) co_return *defaults_;
  CO_TRY_LET(image, co_await images_.pause_image());
  const std::string probe_name = "drover_probe_" + node;
  // An agent that was killed here may have left one.
  CO_TRY(co_await remove(probe_name));
  json::object body{{"Image", image}, {"NetworkDisabled", true}};
  array_at(body, "Entrypoint").emplace_back("/pause");
  CO_TRY_LET(id, co_await create_helper(probe_name, std::move(body)));
  const Result<json::value> probe = co_await api_.call({.path = container_path(id, "/json")});
  CO_TRY(co_await remove(id));
  if (!probe) co_return Failure(probe.error());

  const Peek given = Peek(*probe)["HostConfig"];
  EngineDefaults found{given["LogConfig"]["Type"].text(), given["LogConfig"]["Config"].texts(), 0,
                       can_limit_processes_};
  for (const Peek limit : given["Ulimits"].items()) {
    if (limit["Name"].text() == "nproc") found.processes = limit["Hard"].integer();
  }
  co_return defaults_.emplace(std::move(found));
}

Task<Result<RuntimeFacts>> DockerRuntime::describe() {
  CO_TRY(co_await api_.negotiate());
  CO_TRY_LET(reply, co_await api_.call({.path = "/info"}));
  const Peek info(reply);
  if (info["Driver"].text() == "drover")
    co_return fail(Code::failed, "that is Drover's own Docker API, and not an engine; name the engine with --docker");
  defaults_.reset();
  can_limit_processes_ = info["PidsLimit"].is_true();
  image_folders_ = image_folders_of(info);
  note_setup(info, capabilities_);
  // A snap does not see the data folder.
  gate_.set_up(capabilities_.snap_folder.empty() ? gate_folder_ : "", socket_path_, info);
  co_return RuntimeFacts{info["ServerVersion"].text(),
                         {info["NCPU"].integer() * 1000, info["MemTotal"].integer()},
                         labels_of_engine(info),
                         co_await gpus_.find(gpu_delivery_of(info), cdi_gpus_of(info)),
                         fmt::format("1.{}", api_.version())};
}

Task<Result<Inventory>> DockerRuntime::take_inventory(bool with_gpu_claims) {
  CO_TRY_LET(volumes, co_await volumes_.list_volumes({}));
  CO_TRY_LET(images, co_await api_.call({.path = "/images/json"}));
  CO_TRY_LET(containers, co_await api_.call({.path = "/containers/json", .query = {{"all", "true"}}}));
  CO_TRY_LET(networks, co_await api_.call({.path = "/networks"}));
  Inventory inventory{std::move(volumes)};
  const Loop& loop = co_await CurrentLoop();
  inventory.is_short_of_disk =
      std::ranges::any_of(image_folders_, is_filling_up) || images_.has_run_out_of_space(loop.uptime());
  for (const Peek network : Peek(networks).items())
    inventory.networks[network["Name"].text()] = network["Labels"].texts();
  for (const Peek image : Peek(images).items()) {
    inventory.named_images.push_back(names_of_image(image));
    inventory.images.push_back(image["Id"].text());
    for (const char* field : {"RepoTags", "RepoDigests"}) {
      for (const Peek name : image[field].items()) inventory.images.push_back(name.text());
    }
  }
  NameMap<GpuClaim> known = std::exchange(gpu_claims_, {});
  for (const Peek listed : Peek(containers).items()) {
    ListedContainer& container = inventory.containers.emplace_back(listed_container(listed));
    CO_TRY_LET(uid, co_await uid_if_ours(container.name, listed["Labels"], listed["ImageID"].text()));
    container.is_replica = !uid.empty();
    if (!with_gpu_claims || container.state == RunState::exited) continue;
    if (!known.contains(container.id)) {
      const Result<json::value> details = co_await api_.call({.path = container_path(container.id, "/json")});
      if (!details && details.error().code == Code::unavailable) co_return Failure(details.error());
      if (!details) continue;
      known[container.id] = gpu_claim_of(Peek(*details));
    }
    container.gpus = gpu_claims_[container.id] = known[container.id];
  }
  inventory.transfer_leases = transfer_leases_in(inventory);
  inventory.compose_projects = compose_projects_in(inventory);
  co_return std::move(inventory);
}

}  // namespace drover
