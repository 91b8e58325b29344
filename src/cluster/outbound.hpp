#pragma once

#include "base/stream.hpp"
#include "model/hook_url.hpp"

namespace drover {

/// A connection to a URL that a user has named. Link-local addresses are refused, whatever name leads to them.
Task<Result<StreamPtr>> dial(const HookUrl& url);

}  // namespace drover
