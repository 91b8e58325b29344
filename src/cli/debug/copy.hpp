#pragma once

#include "cli/commands.hpp"

namespace drover {

struct CopyOptions {
  std::string source;
  std::string destination;
  std::string container;
};
/// The node's engine packs and unpacks the container's side, so the image needs no tar.
Exit run_copy(Client& client, CopyOptions options);

}  // namespace drover
