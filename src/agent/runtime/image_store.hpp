#pragma once

#include <functional>

#include "base/stream.hpp"
#include "model/image.hpp"
#include "model/registry_login.hpp"

namespace drover {

/// What an image says of the containers that are made from it.
struct ImageConfig {
  /// The paths that it declares as VOLUME.
  Strings volumes;
  /// Its USER. Empty for root.
  std::string user;
};

/// The images of one runtime. An image is named by a tag, a digest or its id. The store holds no policy: `ImageManager`
/// decides what to pull, copy and remove. Errors are as for `Runtime`.
class ImageStore {
 public:
  /// Called with a few words for a person, whenever a pull has advanced.
  using Progress = std::function<void(std::string)>;

  virtual ~ImageStore() = default;

  /// Both give nothing if the store lacks the image.
  virtual Task<Result<std::optional<ImageConfig>>> config_of(std::string image) = 0;
  virtual Task<Result<std::optional<ImageFacts>>> inspect_image(std::string image) = 0;
  /// The ids of all images, the steps of builds included.
  virtual Task<Result<Strings>> image_ids() = 0;

  /// Cancelling the task abandons the pull, and leaves the store usable.
  virtual Task<Result<>> pull(std::string image, std::optional<RegistryLogin> login, Progress progress) = 0;
  /// The image as a tar archive in the format of `docker save`, which `load_image` of any runtime takes.
  virtual Task<Result<StreamPtr>> save_image(std::string image) = 0;
  virtual Task<Result<>> load_image(Stream& saved) = 0;

  virtual Task<Result<>> tag_image(std::string image, std::string tag) = 0;
  /// Removes a tag and keeps the image, even if that was its last tag.
  virtual Task<Result<>> untag_image(std::string tag) = 0;
  /// Removes a name, and with its last name the image. Fails if a container uses the image.
  virtual Task<Result<>> remove_image(std::string name) = 0;
};

}  // namespace drover
