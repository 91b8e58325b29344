#pragma once

#include "cli/commands.hpp"

namespace drover {

struct PortForwardOptions {
  std::string target;
  Strings ports;
  Strings addresses;
};
/// Goes on until it is interrupted.
Exit run_port_forward(Client& client, PortForwardOptions options);

}  // namespace drover
