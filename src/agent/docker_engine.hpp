#pragma once

#include "agent/docker_api.hpp"
#include "agent/engine.hpp"
#include "agent/gpus.hpp"
#include "base/waiting.hpp"
#include "io/worker.hpp"

namespace drover {

/// From the engine's word for it.
RunState run_state(std::string_view word);
/// Of an entry in the engine's list of containers.
std::string own_name(Peek listed);
/// Where a replica's confined host paths are mounted for the engine to take them from.
std::string host_path_staging_folder(std::string_view uid);

/// How an engine is installed and configured, as far as the node's network depends on that.
struct EngineSetup {
  /// Its rules are in nftables tables of its own, so there is no DOCKER-USER chain in which to overrule them.
  bool uses_nftables = false;
  /// The data root of an engine that is a snap, which sees little else of the host. Empty for any other.
  std::string snap_folder;
};

class DockerEngine final : public Engine {
 public:
  explicit DockerEngine(std::string socket_path) : socket_path_(std::move(socket_path)), api_(socket_path_) {}

  Task<Result<>> ping() override { return api_.ping(); }
  Task<Result<EngineFacts>> describe() override;
  Task<> until_gpus_appear() override { return gpus_.until_found(); }
  Task<Result<std::unique_ptr<EventFeed>>> subscribe() override;
  Task<Result<Inventory>> take_inventory(bool with_gpu_claims) override;
  Task<Result<EngineDefaults>> defaults(std::string probe_name, ImageSource probe_image) override;

  Task<Result<std::vector<ContainerFacts>>> list(Labels having) override;
  Task<Result<std::optional<ContainerFacts>>> inspect(std::string name) override;
  Task<Result<Labels>> labels_of(std::string id) override;
  Task<Result<std::string>> create(std::string name, json::object body) override;
  Task<Result<>> start(std::string id) override;
  Task<Result<>> stop(std::string id, Duration timeout) override;
  Task<Result<bool>> was_stopped(ContainerFacts exited) override;
  Task<Result<>> remove(std::string id) override;
  Task<Result<>> put_files(std::string id, std::string folder, std::string tar) override;
  Task<Result<>> put_files(std::string id, std::string folder, Stream& tar) override;
  Task<Result<StreamPtr>> get_files(std::string id, std::string path) override;

  Task<Result<std::optional<Strings>>> image_volumes(std::string image) override;
  Task<Result<std::string>> image_user(std::string image) override;
  Task<Result<std::optional<ImageFacts>>> inspect_image(std::string image) override;
  Task<Result<>> tag_image(std::string image, std::string tag) override;
  Task<Result<>> pull(std::string image, std::string login, Progress progress) override;
  Task<Result<>> import(std::string image, std::string tar) override;
  Task<Result<StreamPtr>> save_image(std::string image) override;
  Task<Result<>> load_image(Stream& saved) override;
  Task<Result<Strings>> image_ids() override;
  Task<Result<>> remove_image(std::string name) override;

  Task<Result<std::string>> create_volume(VolumeSpec spec, Labels labels) override;
  Task<Result<std::vector<VolumeFacts>>> list_volumes(Labels having) override;
  Task<Result<>> remove_volume(std::string name) override;
  Task<Result<json::object>> mount_sub_path(SubPath part) override;
  Task<Result<>> restore_sub_path(std::string id, SubPath part) override;
  Task<Result<Strings>> confine_host_paths(ConfinedPaths paths) override;
  Task<Result<bool>> restore_host_paths(std::string id, ConfinedPaths paths) override;
  Result<> release_sub_paths(std::string_view uid) override;
  Task<Result<Created>> create_as_given(std::string name, std::string platform, json::object body) override;
  Task<Result<>> create_network(wire::NetworkOrders network, Labels labels) override;
  Task<Result<>> remove_network(std::string name, std::string uid) override;
  Task<Result<StreamPtr>> connect() override;

  Task<Result<>> probe(std::string id, ContainerFacts network, Probe probe, std::uint16_t port) override;
  Task<Result<Consumption>> consumption(std::string id) override;
  Task<Result<std::string>> scrape(ContainerFacts network, std::uint16_t port, std::string path) override;
  Task<Result<StreamPtr>> connect_inside(ContainerFacts network, std::uint16_t port) override;
  Task<Result<StreamPtr>> logs(std::string id, wire::LogOptions options) override;
  Task<Result<Execution>> exec(std::string id, wire::ExecOptions options) override;
  Task<Result<>> resize(std::string execution, std::int64_t rows, std::int64_t columns) override;
  Task<Result<std::int64_t>> exit_code(std::string execution) override;

  /// The number after "1." in the version that is spoken.
  std::int64_t api_version() const { return api_.version(); }
  /// As of the last `describe`.
  const EngineSetup& setup() const { return setup_; }
  /// Like `create_network`, but if the engine's network of that name has `former_uid`, its running containers move to
  /// the new one with their addresses.
  Task<Result<>> replace_network(std::string former_uid, wire::NetworkOrders network, Labels labels);
  /// Gives the container with these labels just these aliases in the network, which means leaving that for a moment if
  /// it has others. False if there is no such container yet.
  Task<Result<bool>> set_aliases(Labels having, std::string network, Strings aliases);

  /// Puts a stopped container on those of Drover's own networks that have been made anew. False if there are none.
  Task<Result<bool>> rejoin_own_networks(std::string id);

 private:
  Task<Result<>> command(HttpRequest request);
  /// Succeeds too if the engine has no such thing.
  Task<Result<>> get_rid_of(HttpRequest request, Duration limit = 2min);

  /// Its replica's uid, or nothing if it only has our labels from an image that was committed from one of ours.
  Task<Result<std::string>> uid_if_ours(std::string name, Peek its_labels, std::string image);

  Task<Result<>> stage(SubPath part);

  std::string socket_path_;
  DockerApi api_;
  EngineSetup setup_;
  GpuFinder gpus_;
  /// By container. They cannot change.
  NameMap<GpuClaim> gpu_claims_;
  /// By image id: the replica whose labels it carries.
  NameMap<std::string> inherited_uids_;
  Semaphore network_changes_{1};
  /// The folders in which the engine keeps images.
  Strings image_folders_;
  bool can_limit_processes_ = true;
  /// Forgotten by `describe`, since the engine may have been restarted with another configuration.
  std::optional<EngineDefaults> defaults_;
  Semaphore probing_defaults_{1};
  /// A host path may be on a network file system that hangs. Null until one is confined.
  std::unique_ptr<Worker> host_path_worker_;
};

}  // namespace drover
