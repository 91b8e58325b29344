#pragma once

#include "agent/runtime/specs.hpp"

namespace drover {

/// Gives the create body of a sandbox its interface, its aliases and its name server.
void add_endpoints(const SandboxSpec& sandbox, json::object& body);

/// For an engine whose create takes one network: leaves that one in the body, and gives the endpoints of the others.
json::object take_further_endpoints(json::object& body);

}  // namespace drover
