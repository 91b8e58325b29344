#pragma once

#include "api/rest/call.hpp"
#include "dispatcher/dispatcher.hpp"

namespace drover {

/// The role and the namespace of the caller, and the cluster's id and authority.
Result<HttpResponse> serve_self(const Call& call);

/// A client certificate that stands for the caller's token, for clients that cannot send that.
Result<HttpResponse> serve_certificate(const Call& call);

/// Renews time slices.
Result<HttpResponse> serve_extend(const Call& call);

/// Starts the moves that would even out the nodes.
Task<Result<HttpResponse>> serve_rebalance(const Call& call);

Task<Result<HttpResponse>> serve_backup(const Call& call);
/// The backup comes as an upload, on the upgraded connection.
Result<HttpResponse> serve_restore(const Call& call);

}  // namespace drover
