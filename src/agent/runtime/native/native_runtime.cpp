#include "agent/runtime/native/native_runtime.hpp"

#include <sched.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <thread>

#include "agent/runtime/container_process.hpp"
#include "agent/runtime/docker/create_body.hpp"
#include "agent/runtime/docker/default_limits.hpp"
#include "agent/runtime/native/api/native_api.hpp"
#include "agent/runtime/native/cgroups.hpp"
#include "agent/runtime/native/container_files.hpp"
#include "agent/runtime/native/devices.hpp"
#include "agent/runtime/native/images/layers.hpp"
#include "agent/runtime/native/log_reader.hpp"
#include "base/relay.hpp"
#include "io/child.hpp"
#include "io/file_trees.hpp"
#include "io/process.hpp"
#include "model/selector.hpp"

namespace drover {
namespace {

std::string operating_system_name() {
  constexpr std::string_view key = "PRETTY_NAME=";
  const std::string release = read_file("/etc/os-release", 1U << 16U).value_or("");
  for (const std::string_view line : split(release, '\n')) {
    std::string name(line.starts_with(key) ? line.substr(key.size()) : "");
    std::erase(name, '"');
    if (!name.empty()) return name;
  }
  return "Linux";
}

Resources capacity_of_host() {
  struct sysinfo memory{};
  ::sysinfo(&memory);
  return {::get_nprocs() * std::int64_t{1000}, static_cast<std::int64_t>(memory.totalram * memory.mem_unit)};
}

Result<> choose_network(ContainerRecord& record, const SandboxSpec& sandbox) {
  for (const auto& [network, aliases] : network_attachments_in(record.config())) {
    if (!sandbox.interface || !sandbox.interface->wiring)
      return fail(
          Code::failed,
          "its node does not route, and the native runtime has no network of its own; drover describe node says why");
    if (network != sandbox.interface->network)
      return fail(Code::failed, "the network {} needs a Docker node", quote(network));
    record.wiring = sandbox.interface->wiring;
  }
  return {};
}

}  // namespace

NativeRuntime::NativeRuntime(Loop& loop, NativeOptions options, FileDescriptor lock)
    : capabilities_{.name = "the native runtime",
                    .lacks = {DockerFeature::docker_run, DockerFeature::builds, DockerFeature::engine_fields,
                              DockerFeature::engine_networks, DockerFeature::volume_drivers},
                    .has_engine = false,
                    // A start waits for the kernel about as long as it computes.
                    .parallel_changes =
                        std::clamp<std::size_t>(4 * std::size_t{std::thread::hardware_concurrency()}, 8, 32),
                    .uses_own_nftables = true},
      needed_programs_(std::move(options.needed_programs)),
      lock_(std::move(lock)),
      context_{loop, {std::move(options.folder)}},
      images_(context_, std::move(options.registries),
              [this](const std::string& image) {
                const auto user = std::ranges::find(containers_.all(), image,
                                                    [](const auto& entry) { return entry.second->record->image_id; });
                return user == containers_.all().end() ? "" : user->second->record->name;
              }),
      volumes_(context_, containers_),
      containers_(context_, volumes_),
      tasks_(loop) {}

Result<std::unique_ptr<NativeRuntime>> NativeRuntime::open(Loop& loop, NativeOptions options) {
  if (::geteuid() != 0) return fail(Code::bad_request, "the native runtime needs root");
  const NativeFolders folders{options.folder};
  for (const std::string& folder : {folders.top, folders.containers(), folders.layers(), folders.images(),
                                    folders.incoming(), folders.volumes(), folders.state(), folders.scratch()})
    TRY(make_private_folder(folder));
  TRY_LET(lock, lock_file(folders.top + "/lock", "agent"));
  auto runtime = std::make_unique<NativeRuntime>(loop, std::move(options), std::move(lock));
  TRY_LET(debris, names_in_folder(folders.scratch()));
  for (const std::string& name : debris)
    runtime->context_.threads.start([path = qualified(folders.scratch(), name)] { remove_folder(path); });
  TRY(runtime->images_.load());
  TRY(runtime->volumes_.load());
  TRY(runtime->containers_.load());
  return runtime;
}

Task<> NativeRuntime::keep_loading_incoming() {
  while (true) {
    co_await incoming_->next();
    co_await images_.load_incoming();
  }
}

Task<Result<RuntimeFacts>> NativeRuntime::describe() {
  CO_TRY(co_await containers_.prepare());
  Strings missing = needed_programs_;
  std::erase_if(missing, has_program);
  if (!missing.empty())
    co_return fail(Code::failed, "the native runtime's network lacks {}; drover doctor says what to install",
                   join(missing, ", "));
  if (!incoming_) {
    CO_TRY_LET(watch, FolderWatch::open(context_.loop));
    CO_TRY(watch->add(context_.folders.incoming()));
    co_await images_.load_incoming();
    incoming_ = std::move(watch);
    tasks_.spawn(keep_loading_incoming());
  }
  // Its first line is such as "crun version 1.8.1".
  CO_TRY_LET(about, co_await run_program({containers_.oci_runtime(), "--version"}));
  const std::vector<std::string_view> words = split(split(about, '\n').front(), ' ');
  Strings gpus;
  for (const std::string& device : cdi_devices_in(cdi_folders)) {
    if (device.starts_with(cdi_gpu_prefix)) gpus.push_back(device.substr(cdi_gpu_prefix.size()));
  }
  // NVIDIA's toolkit may write its specification after the agent has started.
  const GpuDelivery delivery = !gpus.empty() || has_program("nvidia-cdi-hook") ? GpuDelivery::cdi : GpuDelivery::none;
  utsname host{};
  ::uname(&host);
  const Labels labels{{"runtime", "native"},
                      {"storagedriver", "overlay2"},
                      {"kernelversion", host.release},
                      {"operatingsystem", operating_system_name()},
                      {"architecture", host.machine}};
  co_return RuntimeFacts{fmt::format("{} {}", words.front(), words.back()), capacity_of_host(), labels,
                         co_await gpus_.find(delivery, gpus), NativeApi::version};
}

Task<Result<Inventory>> NativeRuntime::take_inventory(bool /*with_gpu_claims*/) {
  // Every container here is a replica's, so no other has a claim on a GPU or a volume.
  CO_TRY_LET(volumes, co_await volumes_.list_volumes({}));
  Inventory inventory{.volumes = std::move(volumes),
                      .transfer_leases = volumes_.stored_leases(),
                      .is_short_of_disk = is_filling_up(context_.folders.top) || images_.has_run_out_of_space()};
  for (const auto& [id, image] : images_.index().images()) {
    const ImageFacts& named = inventory.named_images.emplace_back(
        ImageFacts{.id = id, .tags = images_.index().tags_of(id), .digests = images_.index().digests_of(id)});
    inventory.images.push_back(id);
    for (const Strings* names : {&named.tags, &named.digests})
      std::ranges::copy(*names, std::back_inserter(inventory.images));
  }
  co_return std::move(inventory);
}

Task<Result<std::vector<ContainerFacts>>> NativeRuntime::list(Labels having) {
  std::vector<ContainerFacts> found;
  for (const auto& [id, container] : containers_.all()) {
    if (has_labels(container->record->labels, having)) found.push_back(container->facts());
  }
  co_return found;
}

Task<Result<std::optional<ContainerFacts>>> NativeRuntime::inspect(std::string name) {
  const Result<NativeContainerPtr> container = containers_.find(name);
  co_return container ? std::optional((*container)->facts()) : std::nullopt;
}

Task<Result<Labels>> NativeRuntime::labels_of(std::string id) {
  CO_TRY_LET(container, containers_.find(id));
  co_return container->record->labels;
}

Task<Result<Created>> NativeRuntime::create(ContainerRecord record, const SandboxSpec* sandbox) {
  record.id = new_native_id();
  record.created = context_.loop.now();
  add_default_limits({.log_driver = "json-file"}, record.body);
  if (record.command().empty()) co_return fail(Code::bad_request, "no command specified: its image has none");
  if (sandbox != nullptr) CO_TRY(choose_network(record, *sandbox));
  if (record.config()["Hostname"].text().empty())
    record.body["Hostname"] = record.is_on_host_network() || record.host_config()["UTSMode"].text() == "host"
                                  ? host_name()
                                  : record.id.substr(0, 12);
  for (const ContainerMount& mount : record.mounts()) {
    if (mount.type == DockerMount::Type::other || mount.target == "/")
      co_return fail(Code::invalid, "nothing can be mounted so at {}", quote(mount.target));
    // Once a container exists, its replica is tied to the node.
    if (mount.type == DockerMount::Type::bind && !mount.creates_source && !exists(mount.source))
      co_return fail(Code::bad_request, "bind source path does not exist: {}", printable(mount.source));
    if (mount.type != DockerMount::Type::volume || volumes_.all().contains(mount.source)) continue;
    CO_TRY(co_await volumes_.create_volume({mount.source, mount.volume_driver, mount.volume_options},
                                           Peek(mount.given)["VolumeOptions"]["Labels"].texts()));
  }
  const std::string id = record.id;
  CO_TRY(containers_.add(std::move(record)));
  co_return Created{id};
}

Task<Result<Created>> NativeRuntime::create_sandbox(SandboxSpec spec) {
  co_return co_await create({.name = spec.name,
                             .layers = Strings(1, containers_.pause_layer()),
                             .body = sandbox_body(spec, "drover-pause"),
                             .labels = spec.labels},
                            &spec);
}

Task<Result<Created>> NativeRuntime::create_container(ContainerSpec spec) {
  if (spec.is_from_docker_client) co_return fail(Code::failed, "docker run needs a Docker node");
  const StoredImage* image = images_.index().find(spec.image);
  if (image == nullptr) co_return fail(Code::not_found, "No such image: {}", printable(spec.image));
  ContainerRecord record{.name = spec.name, .image_id = image->id, .body = container_body(spec)};
  record.labels = record.config()["Labels"].texts();
  add_image_defaults(record.body, Peek(image->config)["config"]);
  for (const std::string& layer : image->layers) record.layers.push_back(layer_name(layer) + "/fs");
  // overlayfs needs a layer.
  if (record.layers.empty()) record.layers.push_back(containers_.pause_layer());
  co_return co_await create(std::move(record), std::get_if<SandboxSpec>(&spec.sandbox));
}

Task<Result<>> NativeRuntime::start(std::string id) {
  CO_TRY_LET(container, containers_.find(id));
  co_return co_await containers_.start(container);
}

Task<Result<>> NativeRuntime::stop(std::string id, Duration timeout) {
  const Result<NativeContainerPtr> container = containers_.find(id);
  co_return container ? co_await containers_.stop(*container, timeout) : Result<>();
}

Task<Result<bool>> NativeRuntime::was_stopped(ContainerFacts exited) {
  CO_TRY_LET(container, containers_.find(exited.id));
  co_return container->run.is_from_earlier_boot || exists(container->run_file("signalled"));
}

Task<Result<>> NativeRuntime::remove(std::string id) {
  const Result<NativeContainerPtr> container = containers_.find(id);
  co_return container ? co_await containers_.remove(*container) : Result<>();
}

Task<Result<Consumption>> NativeRuntime::consumption(std::string id) {
  CO_TRY_LET(container, containers_.find(id));
  co_return Cgroup(container->run_id()).consumption();
}

Task<Result<StreamPtr>> NativeRuntime::dial(ContainerFacts sandbox, std::uint16_t port, DialTarget target) {
  return dial_sandbox(std::move(sandbox), port, target);
}

Task<Result<StreamPtr>> NativeRuntime::logs(ContainerFacts container, wire::LogOptions options) {
  CO_TRY_LET(found, containers_.find(container.id));
  const LogFormat format = [has_stamps = options.timestamps](std::string_view stamp, bool /*is_error*/,
                                                             std::string_view line) {
    return has_stamps ? fmt::format("{} {}{}", stamp, line, line.ends_with('\n') ? "" : "\n") : std::string(line);
  };
  co_return log_stream(context_.loop, found, options, format);
}

Task<Result<Execution>> NativeRuntime::exec(std::string id, wire::ExecOptions options) {
  CO_TRY_LET(container, containers_.find(id));
  co_return co_await containers_.exec(container, {std::move(options)});
}

Task<Result<>> NativeRuntime::resize(std::string session, std::int64_t rows, std::int64_t columns) {
  co_return containers_.sessions().resize(session, rows, columns);
}

Task<Result<StreamPtr>> NativeRuntime::attach(std::string id) {
  CO_TRY_LET(container, containers_.find(id));
  co_return containers_.attach(*container);
}

Task<Result<>> NativeRuntime::resize_container(std::string id, std::int64_t rows, std::int64_t columns) {
  CO_TRY_LET(container, containers_.find(id));
  co_return resize_terminal_in(container->run_folder(container->run.number), rows, columns);
}

Task<Result<std::string>> NativeRuntime::read_container_file(std::string id, std::string path) {
  CO_TRY_LET(container, containers_.find(id));
  CO_TRY_LET(tar, co_await read_confined_tar(
                      context_.threads, confined_to_container(context_.folders, volumes_, *container), path, "file"));
  CO_TRY_LET(entry, co_await read_first_entry(*tar, 1 << 20));
  co_return std::move(entry.contents);
}

Task<Result<StreamPtr>> NativeRuntime::connect_to_docker_api() {
  if (!api_) api_ = std::make_shared<NativeApi>(*this);
  auto [ours, theirs] = make_pipe();
  tasks_.spawn(api_->serve(std::move(ours)));
  co_return std::move(theirs);
}

Task<Result<>> NativeRuntime::create_network(wire::NetworkOrders network, Labels /*labels*/) {
  co_return fail(Code::failed, "the network {} lives in an engine, so it needs a Docker node",
                 quote(network.spec.engine_name));
}

Task<Result<>> NativeRuntime::ensure_bridge(BridgeSpec /*bridge*/) {
  CO_TRY(write_setting("/proc/sys/net/ipv4/ip_forward", "1"));
  co_return co_await containers_.restore_host_ports();
}

}  // namespace drover
