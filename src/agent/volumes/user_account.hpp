#pragma once

#include "agent/host.hpp"

namespace drover {

/// Makes a container run as its template's `runAs`, if there is one. The image does not know that uid, and many
/// programs look it up, so the container also gets an /etc/passwd, an /etc/group, a home folder, HOME, USER and
/// LOGNAME.
Task<Result<>> add_user_account(const AssignmentContext& context, ContainerSpec& spec);

}  // namespace drover
