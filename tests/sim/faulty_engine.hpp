#pragma once

#include <deque>
#include <set>

#include "agent/runtime/simulated/simulated_runtime.hpp"
#include "base/random.hpp"
#include "io/http.hpp"

namespace drover::sim {

/// Images with a character of their own. Any other one just runs.
inline constexpr std::string_view missing_image = "missing";
inline constexpr std::string_view image_with_volume = "with-volume";
/// These exit by themselves: at once with 1, and after some seconds with 0.
inline constexpr std::string_view crashing_image = "crashing";
/// Its containers die each time that they have run for a while, long after they were ready.
inline constexpr std::string_view short_lived_image = "short-lived";
inline constexpr std::string_view finishing_image = "finishing";

/// A simulated runtime whose calls take time and outlive their callers, and to which bad things can be done.
class FaultyEngine final : public SimulatedRuntime {
 public:
  /// Told of a call as it takes effect.
  class Witness {
   public:
    virtual ~Witness() = default;
    virtual void creating(const json::object& labels) = 0;
    /// A running container gets SIGTERM, which is as the call begins.
    virtual void stopping(const json::object& labels) = 0;
  };

  struct Sighting {
    std::string uid;
    std::string replica;
    bool is_running = false;
    /// The volumes and host paths that it has mounted.
    Strings sources;
    Labels labels;
    std::string name;
    std::uint32_t number = 0;
  };

  FaultyEngine(Loop& loop, Random& random, Witness& witness);

  Task<Result<>> ping() override;
  Task<Result<RuntimeFacts>> describe() override;
  Task<Result<std::unique_ptr<EventFeed>>> subscribe() override;
  Task<Result<std::vector<ContainerFacts>>> list(Labels having) override;
  Task<Result<std::optional<ContainerFacts>>> inspect(std::string name) override;
  Task<Result<Created>> create_container(ContainerSpec spec) override;
  Task<Result<>> start(std::string id) override;
  Task<Result<>> stop(std::string id, Duration timeout) override;
  Task<Result<bool>> was_stopped(ContainerFacts exited) override;
  Task<Result<>> remove(std::string id) override;
  Task<Result<std::optional<ImageConfig>>> config_of(std::string image) override;
  Task<Result<>> pull(std::string image, std::optional<RegistryLogin> login, Progress progress) override;

  Task<Result<Inventory>> take_inventory(bool with_gpu_claims) override;
  /// It answers what the Docker API passes on of `stop`, `kill` and `rm`.
  Task<Result<StreamPtr>> connect_to_docker_api() override;
  VolumeCopier* copier() override { return disk; }

  void kill_one();
  void remove_one();
  /// While it is down nothing answers, and going down kills every container.
  void set_down(bool down);
  bool is_down() const { return is_down_; }
  /// As SIGSTOP does: its containers run on, and its calls neither end nor take effect until it thaws or goes down.
  void freeze(Duration length);
  void thaw();
  /// The uptime at which it froze, while it is frozen.
  std::optional<Duration> frozen_since() const { return frozen_since_; }

  const std::vector<Sighting>& containers() const;
  const NameMap<Labels>& volume_labels() const { return volumes_; }
  bool stranger_is_untouched() const;
  /// How many containers have started, stopped or gone.
  std::int64_t happenings() const { return happenings_; }

  /// Null if its volumes have no contents.
  VolumeCopier* disk = nullptr;
  bool fails_starts = false;
  /// Off in the calm, so that no check of the final state falls into a restart.
  bool ends_short_lives = true;
  bool loses_events = false;

 private:
  class Feed;

  /// Runs `effect` after about `delay`, even if the caller has gone by then, and answers a little later.
  template <class T>
  Task<Result<T>> slowly(Duration delay, std::function<Task<Result<T>>()> effect);
  Task<> until_thawed();
  Task<> exit_later(std::string id, Duration delay, std::int16_t code);
  Task<HttpResponse> answer(Result<HttpRequest> request);
  SimulatedContainer* pick_ours();
  void announce(const std::string& uid);

  Random& random_;
  Witness& witness_;
  bool is_down_ = false;
  std::optional<Duration> frozen_since_;
  std::optional<Loop::Timer> thaw_;
  Signal thawed_;
  std::int64_t happenings_ = 0;
  /// By id.
  NameMap<ContainerSpec> specs_;
  /// The ids of those whose last run has ended by itself since the engine came up.
  std::set<std::string> own_exits_;
  /// By the container's name. It is brought up to date when it is asked for.
  mutable std::vector<Sighting> sightings_;
  std::deque<std::string> events_;
  Signal news_;
  Scope calls_;
};

}  // namespace drover::sim
