#pragma once

#include "base/text.hpp"

namespace drover {

// An agent and a context both keep the addresses that their user gave, which are known to work from where they are, and
// those that the cluster has told them of.

/// What a server has said of its cluster.
struct ClusterNews {
  Strings servers;
  std::string pin;
};

/// The given addresses and then the others, with commas between.
std::string with_learned(std::string_view given, const Strings& learned);

/// What to keep in place of `learned`. A cluster that has only ever had one server teaches nothing.
Strings servers_to_keep(const Strings& learned, const Strings& told);

/// `given` without the servers that have left the cluster since `learned`, which could be empty then.
std::string without_departed(std::string_view given, const Strings& learned, const Strings& told);

}  // namespace drover
