#pragma once

#include "cli/client.hpp"

namespace drover {

/// With a prefix it prints whole lines, so that those of several replicas do not mix.
Task<Result<>> print_log(Client& client, HttpRequest request, std::string prefix);

}  // namespace drover
