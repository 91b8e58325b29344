#pragma once

#include <memory>

#include "agent/engine.hpp"
#include "agent/image_ledger.hpp"
#include "base/waiting.hpp"

namespace drover {

/// Gets images onto one engine. Replicas that need the same one at the same time share the transfer, which ends early
/// once none of them waits for it.
class Images {
 public:
  Images(Loop& loop, Engine& engine) : loop_(loop), engine_(engine) {}

  /// How to get an image from another node when no registry serves it.
  using Fetch = std::function<Task<Result<StreamPtr>>(std::string image)>;
  void fetch_with(Fetch fetch) { fetch_ = std::move(fetch); }

  enum class Source : std::uint8_t { registry, other_node };

  /// The paths that the container's image declares as VOLUME. `progress` is called about once a second during a pull,
  /// which is given up if `interruption` ends first.
  Task<Result<Strings>> obtain(const Container& container, const wire::Bundle& bundle, Source first,
                               Engine::Progress progress, Task<> interruption);
  /// The name of the image that holds the pause program.
  Task<Result<std::string>> obtain_pause();

  ImageLedger& ledger() { return ledger_; }
  /// Whether a transfer has lately failed for lack of space, which one large image can do on a disk that has plenty.
  bool has_run_out_of_space() const { return loop_.uptime() < short_of_space_until_; }
  /// Records that Drover brought the image, under the names that it has now.
  Task<Result<>> own(std::string image);
  /// Removes one of the ledger's collectable names. The image goes with its last name only if Drover brought it.
  Task<Result<>> collect(std::string name);

 private:
  struct Transfer;
  using Begin = std::function<Task<Result<>>(Engine::Progress)>;

  Task<Result<>> share(std::string key, Begin begin, Engine::Progress progress);
  /// Runs `transfer`, and records `image` as Drover's unless the engine had it before.
  Task<Result<>> bring(std::string image, Task<Result<>> transfer);
  Task<Result<>> pull_or_copy(std::string image, std::string login, PullPolicy policy, Source first,
                              Engine::Progress progress);
  Task<Result<>> get_pinned(std::string image, wire::ImageOrders orders, std::string login, PullPolicy policy,
                            Engine::Progress progress);
  /// `not_found` if no other node has it.
  Task<Result<>> copy(std::string image, Engine::Progress progress);

  Loop& loop_;
  Engine& engine_;
  Fetch fetch_;
  ImageLedger ledger_;
  /// An uptime.
  Duration short_of_space_until_{};
  NameMap<std::weak_ptr<Transfer>> transfers_;
};

/// The name under which the engine has the container's image once it is obtained: its pinned name, if it has one.
const std::string& image_to_run(const Container& container, const wire::Bundle& bundle);

/// The X-Registry-Auth value for the registry of `image`, from the template's pull secrets or the namespace's own
/// login. Empty if none is for it.
Result<std::string> registry_login(std::string_view image, const wire::Bundle& bundle);

}  // namespace drover
