#pragma once

#include "api/rest/call.hpp"
#include "catalog/installer.hpp"
#include "controllers/catalogs/refresher.hpp"
#include "dispatcher/dispatcher.hpp"

namespace drover {

/// The catalogs and entries that a namespace can install from, the shared and the built-in ones included.
Task<Result<HttpResponse>> serve_offers(const Call& call);
Task<Result<HttpResponse>> serve_refresh(const Call& call);
/// A Stack's `install`, `reconfigure` and `upgrade`.
Task<Result<HttpResponse>> serve_install(const Call& call);
/// A Stack's `stop` and `start`.
Task<Result<HttpResponse>> serve_stop_or_start(const Call& call);

}  // namespace drover
