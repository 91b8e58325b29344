#pragma once

#include <map>

#include "base/stream.hpp"

namespace drover {

/// Thousands of simulated nodes share one core, on which they would parse the same directory for minutes. They use only
/// its versions and its receipts, so this takes the entries out of each message, once for all of them.
class DirectorySkimmer {
 public:
  /// The connection to a server, as its agent is to read it. This must outlive it.
  StreamPtr skim(StreamPtr server);

 private:
  class Skimmed;
  const std::string& without_entries(const std::string& message);

  /// The last few, by the hash of the whole message.
  std::map<std::size_t, std::string> skimmed_;
};

}  // namespace drover
