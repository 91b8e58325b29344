#pragma once

#include "agent/runtime/image_store.hpp"
#include "wire/channel.hpp"

namespace drover {

// An image goes straight from the node that has it to the one that asks. Only where the first cannot reach the second,
// as behind NAT, does it go through the server.

/// Asks the server for an image of another node. `address` is this node's own, or empty.
Task<Result<StreamPtr>> receive_image(wire::Channel& server, std::string address, std::string image);
Task<Result<>> send_image(ImageStore& store, wire::Attach request, Stream& tunnel);

}  // namespace drover
