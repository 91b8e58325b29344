#pragma once

#include <memory>

#include "agent/images/image_ledger.hpp"
#include "agent/runtime/runtime.hpp"
#include "base/waiting.hpp"

namespace drover {

/// Gets images onto one runtime. Replicas that need the same one at the same time share the transfer, which ends early
/// once none of them waits for it.
class ImageManager {
 public:
  ImageManager(Loop& loop, ImageStore& store) : loop_(loop), store_(store) {}

  /// How to get an image from another node when no registry serves it.
  using Fetch = std::function<Task<Result<StreamPtr>>(std::string image)>;
  void fetch_with(Fetch fetch) { fetch_ = std::move(fetch); }

  enum class Source : std::uint8_t { registry, other_node };

  /// Gets the container's image into the store, as its pull policy and its pin say. `progress` is called about once a
  /// second during a pull, which is given up if `interruption` ends first.
  Task<Result<ImageConfig>> obtain(const Container& container, const wire::Bundle& bundle, Source first,
                                   ImageStore::Progress progress, Task<> interruption);
  ImageLedger& ledger() { return ledger_; }
  /// Records that Drover brought the image, under the names that it has now.
  Task<Result<>> own(std::string image);
  /// Removes one of the ledger's collectable names. The image goes with its last name only if Drover brought it.
  Task<Result<>> collect(std::string name);

 private:
  struct Transfer;
  using Login = std::optional<RegistryLogin>;
  using Begin = std::function<Task<Result<>>(ImageStore::Progress)>;

  Task<Result<>> share(std::string key, Begin begin, ImageStore::Progress progress);
  /// Runs `transfer`, and records `image` as Drover's unless the runtime had it before.
  Task<Result<>> bring(std::string image, Task<Result<>> transfer);
  Task<Result<>> pull_or_copy(std::string image, Login login, PullPolicy policy, Source first,
                              ImageStore::Progress progress);
  Task<Result<>> get_pinned(std::string image, wire::ImageOrders orders, Login login, PullPolicy policy,
                            ImageStore::Progress progress);
  /// `not_found` if no other node has it.
  Task<Result<>> copy(std::string image, ImageStore::Progress progress);

  Loop& loop_;
  ImageStore& store_;
  Fetch fetch_;
  ImageLedger ledger_;
  NameMap<std::weak_ptr<Transfer>> transfers_;
};

/// The name under which the runtime has the container's image once it is obtained: its pinned name, if it has one.
const std::string& image_to_run(const Container& container, const wire::Bundle& bundle);

/// The login for the registry of `image`, from the template's pull secrets or the namespace's own.
Result<std::optional<RegistryLogin>> registry_login(std::string_view image, const wire::Bundle& bundle);

}  // namespace drover
