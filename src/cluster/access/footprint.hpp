#pragma once

#include <span>

#include "cluster/access/access.hpp"
#include "cluster/admission.hpp"

namespace drover {

/// Refuses a project's transaction that takes its namespace past `maxObjects` or `maxBytes`, or further past. The
/// Revisions that `written` calls for are counted too, though they are yet to be made.
Result<> check_footprint(const Transaction& transaction, const Caller& caller, std::span<const Admitted> written = {});

}  // namespace drover
