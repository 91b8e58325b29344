#pragma once

#include "agent/host.hpp"

namespace drover {

NodeStatus status_with_runtime(const Host& host, const RuntimeFacts& runtime, const Inventory& inventory);
NodeStatus status_without_runtime(const Error& why);

}  // namespace drover
