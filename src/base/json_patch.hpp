#pragma once

#include "base/json.hpp"

namespace drover {

/// Applies an RFC 6902 patch. After an error the target is of no use.
Result<> json_patch(json::value& target, const json::value& operations);

/// Applies Kubernetes' strategic merge patch. Lists whose items have a `uid` or a `name` are merged by that, as is the
/// list `finalizers` by its values, and any other is replaced.
void strategic_patch(json::value& target, const json::value& patch);

}  // namespace drover
