#pragma once

#include "model/type.hpp"

namespace drover {

/// Part of the body of the Engine's `POST /containers/create`. Fields that we know are checked for type and spelling.
/// Others get a warning and go through, since a newer engine may know them.
struct DockerBody {
  json::object fields;

  Peek host_config() const { return Peek(fields)["HostConfig"]; }
  bool operator==(const DockerBody&) const = default;
};
DROVER_DECLARE_TYPE(DockerBody);

}  // namespace drover
