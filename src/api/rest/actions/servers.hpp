#pragma once

#include "api/rest/call.hpp"

namespace drover {

Task<Result<HttpResponse>> serve_server_join(const Call& call);
Result<HttpResponse> serve_server_report(const Call& call);
Task<Result<HttpResponse>> serve_key_rotation(const Call& call);
/// Begins a rotation, or with `finish` ends it. `force` ends it though some nodes or servers are not ready for that.
Task<Result<HttpResponse>> serve_authority_rotation(const Call& call);

}  // namespace drover
