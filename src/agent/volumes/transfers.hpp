#pragma once

#include "agent/host.hpp"

namespace drover {

/// Answers a request to save, own or collect an image, or to export or import a volume, and serves the tunnel to its
/// end. An import goes only into a volume that does not exist, and leaves none if it fails.
Task<> serve_transfer(Host& host, wire::Attach request, StreamPtr tunnel, std::function<void()> on_imported);

/// Removes what an agent that was killed in a transfer left, from the runtime and from `inventory`.
Task<> clear_abandoned_transfers(Host& host, Inventory& inventory);

}  // namespace drover
