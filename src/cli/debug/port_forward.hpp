#pragma once

#include "cli/commands.hpp"

namespace drover {

struct PortMapping {
  /// Nothing for the same number as the remote port, and 0 for any free one.
  std::optional<std::uint16_t> local;
  /// A number or a name.
  std::string remote;
};

/// Reads PORT, LOCAL:PORT and :PORT.
Result<PortMapping> parse_port_mapping(std::string_view word);

struct PortForwardOptions {
  std::string target;
  Strings ports;
  Strings addresses;
};
/// Goes on until it is interrupted.
Exit run_port_forward(Client& client, PortForwardOptions options);

}  // namespace drover
