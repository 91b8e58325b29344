#pragma once

#include "dispatcher/images/engine_images.hpp"

namespace drover {

/// Makes an image private if it is not, and lets the namespace use it. A pulled image is private with its repository.
Task<Result<>> grant_image(Cluster& cluster, std::string ns, std::string image);

/// For an image that its registry has just shown to the namespace, with `login` or with none. If the registry shows it
/// to anyone it stays public, so that a login to Docker Hub takes no public image away from other namespaces.
Task<Result<>> record_registry_access(const EngineImages& engines, Strings nodes, std::string ns, std::string image,
                                      std::string login);

}  // namespace drover
