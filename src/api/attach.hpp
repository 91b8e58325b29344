#pragma once

#include "api/call.hpp"
#include "api/node_hub.hpp"

namespace drover {

/// What a client must ask to upgrade to for `exec`. The frames are those of `wire::ExecChannel`.
inline constexpr std::string_view exec_protocol = "drover-exec.v1";

/// A replica's `log` and `exec`, passed through to its node.
Task<Result<HttpResponse>> serve_attach(const Call& call, NodeHub& nodes);

}  // namespace drover
