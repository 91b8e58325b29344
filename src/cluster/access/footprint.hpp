#pragma once

#include <span>

#include "cluster/access/access.hpp"
#include "cluster/admission.hpp"

namespace drover {

/// Refuses a project's transaction that takes its namespace past `maxObjects` or `maxBytes`, or further past. The
/// Revisions that `written` calls for are counted too, though they are yet to be made.
Result<> check_footprint(const Transaction& transaction, const Caller& caller, std::span<const Admitted> written = {});
/// The same for a change in `ns`, which may be any of a user's namespaces, that makes no Revision.
Result<> check_footprint_in(const Transaction& transaction, const Caller& caller, const std::string& ns);

}  // namespace drover
