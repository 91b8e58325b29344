#pragma once

#include "cluster/cluster.hpp"

namespace drover {

/// Waits until `is_done` holds of a durable version of the object, or it has gone, and gives the last version. It sees
/// every version from this one on, and also asks again when anything else has changed.
Task<Result<ObjectPtr>> follow(Cluster& cluster, ObjectPtr object, std::function<bool(const Object&)> is_done);

}  // namespace drover
