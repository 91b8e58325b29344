#pragma once

#include "api/rest/call.hpp"

namespace drover {

/// Makes the User or adds to it, makes the namespaces that are missing, and issues a token: all of that or none.
Result<HttpResponse> serve_user_add(const Call& call);
/// Issues a token for a User, and revokes the earlier ones unless they are to be kept.
Result<HttpResponse> serve_user_token(const Call& call);

}  // namespace drover
