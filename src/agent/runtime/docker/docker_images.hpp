#pragma once

#include "agent/runtime/docker/docker_api.hpp"
#include "agent/runtime/image_store.hpp"
#include "base/waiting.hpp"

namespace drover {

class DockerImages final : public ImageStore {
 public:
  explicit DockerImages(DockerApi& api) : api_(api) {}

  Task<Result<std::optional<ImageConfig>>> config_of(std::string image) override;
  Task<Result<std::optional<ImageFacts>>> inspect_image(std::string image) override;
  Task<Result<Strings>> image_ids() override;
  Task<Result<>> pull(std::string image, std::optional<RegistryLogin> login, Progress progress) override;
  Task<Result<StreamPtr>> save_image(std::string image) override;
  Task<Result<>> load_image(Stream& saved) override;
  Task<Result<>> tag_image(std::string image, std::string tag) override;
  Task<Result<>> untag_image(std::string tag) override;
  Task<Result<>> remove_image(std::string name) override;

  /// The name of the image that holds the pause program. Imports that if the engine lacks it.
  Task<Result<std::string>> pause_image();
  /// Whether an image has lately not fitted, which one large image can do on a disk that has plenty of room.
  bool has_run_out_of_space(Duration uptime) const { return uptime < short_of_space_until_; }

 private:
  Task<Result<>> note_lack_of_space(Task<Result<>> transfer);

  DockerApi& api_;
  Semaphore importing_pause_{1};
  /// An uptime.
  Duration short_of_space_until_{};
};

}  // namespace drover
