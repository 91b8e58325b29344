#pragma once

#include "base/json.hpp"

namespace drover::docker {

/// Makes an engine's description of a container that the agent has wired read as if the engine had done that.
/// `config` is its `Config`, or for an entry of a list the entry itself.
void show_as_wired_by_engine(json::object& description, json::object& config);

}  // namespace drover::docker
