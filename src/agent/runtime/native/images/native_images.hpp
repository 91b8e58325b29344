#pragma once

#include "agent/runtime/image_store.hpp"
#include "agent/runtime/native/context.hpp"
#include "agent/runtime/native/images/image_index.hpp"
#include "agent/runtime/native/images/registry_access.hpp"
#include "io/worker.hpp"

namespace drover {

/// The images of the native runtime. Each layer is unpacked once, for overlayfs, and its archive is kept beside it, so
/// that a copy to another node is the very same image.
class NativeImages final : public ImageStore {
 public:
  /// Gives the name of a container that is made from the image with this id, or nothing.
  using UserOf = std::function<std::string(const std::string& id)>;

  NativeImages(NativeContext& context, RegistryAccess access, UserOf user_of)
      : context_(context), access_(std::move(access)), user_of_(std::move(user_of)) {}

  /// Reads the folders. Call it once, first.
  Result<> load();
  const ImageIndex& index() const { return index_; }
  const RegistryAccess& access() const { return access_; }
  std::int64_t size_of(const StoredImage& image) const;
  bool has_run_out_of_space() const { return context_.loop.uptime() < short_of_space_until_; }

  Task<Result<std::optional<ImageConfig>>> config_of(std::string image) override;
  Task<Result<std::optional<ImageFacts>>> inspect_image(std::string image) override;
  Task<Result<Strings>> image_ids() override;
  Task<Result<>> tag_image(std::string image, std::string tag) override;
  Task<Result<>> untag_image(std::string tag) override;
  Task<Result<>> remove_image(std::string name) override;
  Task<Result<std::vector<ImageRemoval>>> remove(std::string name, bool is_forced);

  // In pulling.cpp.
  Task<Result<>> pull(std::string image, std::optional<RegistryLogin> login, Progress progress) override;

  // In archives.cpp.
  Task<Result<StreamPtr>> save_image(std::string image) override { return save(Strings(1, image)); }
  Task<Result<StreamPtr>> save(Strings images);
  Task<Result<>> load_image(Stream& saved) override;
  /// Takes the formats of `docker save` and of an OCI layout. Gives the tags, or the id of an image that has none.
  Task<Result<Strings>> load_archive(Stream& saved);
  /// Loads and removes each archive in `NativeFolders::incoming`.
  Task<> load_incoming();

 private:
  /// While one of these lives no layer is removed, since an image that is on its way may need it.
  std::shared_ptr<void> hold_layers();
  /// The image's layers must be there.
  Task<Result<>> add(std::string config, Strings names, std::string_view action);
  Task<Result<>> pull_from_registry(std::string image, RegistryLogin login, Progress progress);
  Task<Result<Strings>> unpack_archive(std::shared_ptr<const std::string> folder);
  Task<Result<>> save_index();
  void remove_unused_files();
  std::string config_path(std::string_view id) const;
  void note_failure(const Error& error);

  NativeContext& context_;
  RegistryAccess access_;
  UserOf user_of_;
  ImageIndex index_;
  std::int64_t holds_ = 0;
  bool has_unused_files_ = false;
  Duration short_of_space_until_{};
  /// The index is written in the order of its changes.
  Worker writer_;
};

}  // namespace drover
