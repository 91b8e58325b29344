#pragma once

#include "base/stream.hpp"
#include "cluster/cluster.hpp"

namespace drover {

/// Answers a node that asks for the Upload `namespace/name`: a frame for each part, and then an empty one. A node gets
/// only what one of its replicas mounts.
Task<> send_upload_to_node(const Cluster& cluster, std::string node, std::string upload, StreamPtr tunnel);

}  // namespace drover
