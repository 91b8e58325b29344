#pragma once

#include "agent/engine.hpp"
#include "base/waiting.hpp"

namespace drover {

/// The engine of one simulated node. Its containers are records that run nothing: every image is there, every probe
/// passes, and an init container has exited 0 as soon as it has started.
class PretendEngine : public Engine {
 public:
  explicit PretendEngine(Loop& loop) : loop_(loop) {}

  Task<Result<>> ping() override { co_return {}; }
  Task<Result<EngineFacts>> describe() override;
  Task<Result<std::unique_ptr<EventFeed>>> subscribe() override;
  Task<Result<Inventory>> take_inventory(bool with_gpu_claims) override;
  Task<Result<EngineDefaults>> defaults(std::string /*probe_name*/, ImageSource /*probe_image*/) override {
    co_return EngineDefaults();
  }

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
  Task<Result<Strings>> image_ids() override { co_return Strings(); }
  Task<Result<>> remove_image(std::string /*name*/) override { co_return {}; }

  Task<Result<std::string>> create_volume(VolumeSpec spec, Labels labels) override;
  Task<Result<std::vector<VolumeFacts>>> list_volumes(Labels having) override;
  Task<Result<>> remove_volume(std::string name) override;
  Task<Result<json::object>> mount_sub_path(SubPath part) override {
    co_return json::object{{"Type", "volume"}, {"Source", part.volume}};
  }
  Task<Result<>> restore_sub_path(std::string /*id*/, SubPath /*part*/) override { co_return {}; }
  Task<Result<Strings>> confine_host_paths(ConfinedPaths paths) override;
  Task<Result<bool>> restore_host_paths(std::string /*id*/, ConfinedPaths /*paths*/) override { co_return false; }
  Result<> release_sub_paths(std::string_view /*uid*/) override { return {}; }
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

 protected:
  /// No more than it has to be, since there may be 100,000.
  struct Pretended {
    std::string uid;
    std::uint32_t number = 0;
    std::int16_t exit_code = 0;
    RunState state = RunState::created;
    bool is_init = false;
    Time started;
    Time finished;
    Boxed<std::string> network_mode;
  };

  static ContainerFacts facts_of(std::string_view name, const Pretended& container);

  /// An id is the container's name, a dot and a number.
  Pretended* find_by_id(std::string_view id);
  void finish(Pretended& container, std::int16_t code);

  Loop& loop_;
  NameMap<Pretended> containers_;
  NameMap<Labels> volumes_;

 private:
  std::uint32_t made_ = 0;
};

}  // namespace drover
