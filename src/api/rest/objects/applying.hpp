#pragma once

#include "api/rest/call.hpp"
#include "controllers/syncs/syncs.hpp"
#include "dispatcher/dispatcher.hpp"

namespace drover {

/// Several documents as one change, with their images resolved. A dry run also says what each workload would then do,
/// and with `changes`, what would differ in each object.
Task<Result<HttpResponse>> serve_apply(const Call& call);

/// An ApplySender. A dry run asks no registry, since a Sync makes one whenever its Stack has changed.
Task<Result<json::object>> apply_for_sync(Cluster& cluster, const Backends& backends, Caller caller, std::string ns,
                                          std::string body, ApplyMode mode);

}  // namespace drover
