#pragma once

#include "api/rest/call.hpp"
#include "cluster/admission.hpp"

namespace drover {

/// Carries out a POST, a PUT or a PATCH of an object, or of its `status` or `scale`.
Result<Admitted> take_submission(Transaction& transaction, const Call& call);

/// What the path shows of the object: itself in the path's version, or its Scale.
json::object view_of(const Call& call, const Object& object);
std::string text_of_view(const Call& call, const Object& object);

bool is_server_side_apply(const Call& call);

}  // namespace drover
