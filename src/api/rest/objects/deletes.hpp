#pragma once

#include "api/rest/call.hpp"

// DELETE of one object, or of those of a custom kind's objects in one namespace that the selectors match.

namespace drover {

/// The body can say so too.
bool is_dry_deletion(const Call& call);
/// The reply to a dry run.
Result<HttpResponse> rehearse_deletion(const Call& given);
/// A deletion that takes very much with it goes in several transactions. The first makes every check.
Task<Result<HttpResponse>> serve_deletion(const Call& given);

}  // namespace drover
