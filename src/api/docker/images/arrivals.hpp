#pragma once

#include "dispatcher/images/engine_images.hpp"

namespace drover::docker {

/// Finds the images that one pull, or one build for `apply`, brings to a node, so that they can be collected later.
class ImageArrivals {
 public:
  /// Call it before the engine is asked.
  static Task<Result<ImageArrivals>> watch(EngineImages engines, std::string node);

  /// Passes a build's progress on, and notes the images that it tells of: its bases, its stages and its result.
  Task<Result<>> follow_build(Stream& progress, Stream& client);
  /// For a build whose progress goes past this class.
  void note_built(std::string_view id);
  /// Marks as Drover's the images that the build told of and that the node did not have. Call it also if the build has
  /// failed.
  Task<> own_built() const;
  /// The same for an image that was pulled.
  Task<> own_pulled(std::string image) const;

 private:
  ImageArrivals(EngineImages engines, std::string node, std::set<std::string> before)
      : engines_(engines), node_(std::move(node)), before_(std::move(before)) {}

  EngineImages engines_;
  std::string node_;
  std::set<std::string> before_;
  /// Their first twelve digits.
  std::set<std::string> told_;
};

}  // namespace drover::docker
