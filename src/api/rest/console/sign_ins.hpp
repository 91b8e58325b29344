#pragma once

#include "api/rest/call.hpp"

namespace drover {

Result<HttpResponse> serve_sign_in_link(const Call& call);
/// Revokes the caller's token, if a sign-in made it.
Result<HttpResponse> serve_sign_out(const Call& call);

// Whoever asks for the rest has no token yet.

/// Trades a link's code for a token.
Result<HttpResponse> serve_link_session(const Call& call);
/// Says whether people sign in by OIDC here, and through whom.
Result<HttpResponse> serve_oidc_offer(const Call& call);
Task<Result<HttpResponse>> serve_device_start(const Call& call);
Task<Result<HttpResponse>> serve_device_session(const Call& call);
Task<Result<HttpResponse>> serve_browser_start(const Call& call);
Task<Result<HttpResponse>> serve_browser_session(const Call& call);

}  // namespace drover
