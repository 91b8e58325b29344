#pragma once

#include "base/stream.hpp"

namespace drover {

/// Calls `grpc.health.v1.Health/Check` over a fresh connection without TLS, and succeeds if the answer is SERVING.
Task<Result<>> check_grpc_health(Stream& connection, std::string service);

}  // namespace drover
