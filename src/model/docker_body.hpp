#pragma once

#include "model/type.hpp"

namespace drover {

/// Part of the body of the Engine's `POST /containers/create`. Fields that we know are checked for type and spelling.
/// Others get a warning and go through, since a newer engine may know them.
struct DockerBody {
  json::object fields;

  Peek host_config() const { return Peek(fields)["HostConfig"]; }
  /// The volumes with no name, however they are asked for, each as an item of `HostConfig.Mounts`.
  std::vector<json::object> nameless_volumes() const;
  json::object without_nameless_volumes() const;
  bool operator==(const DockerBody&) const = default;
};
DROVER_DECLARE_TYPE(DockerBody);

}  // namespace drover
