#pragma once

#include "cli/client/client.hpp"

namespace drover {

/// Runs commands in one container for the command line's own ends, with no terminal.
class RemoteCommands {
 public:
  RemoteCommands(Client& client, Target replica, std::string container)
      : client_(client), replica_(std::move(replica)), container_(std::move(container)) {}

  /// Unless it is null, `input` is sent to the command, and `output` gets what the command prints. An exit code other
  /// than 0 is an error, with the command's own words.
  Task<Result<>> run(Strings command, Stream* input, Stream* output) const;
  /// For a command that prints little.
  Task<Result<std::string>> output_of(Strings command) const;

 private:
  Client& client_;
  Target replica_;
  std::string container_;
};

}  // namespace drover
