#pragma once

#include "base/result.hpp"
#include "base/task.hpp"
#include "base/text.hpp"

namespace drover {

/// Whether a program of this name is on the PATH.
bool has_program(std::string_view name);

/// Runs a program, with no shell, and gives what it printed. It is an error unless it exits 0.
/// It has our environment, and `variables` over that. Cancelling the task kills it.
Task<Result<std::string>> run_program(Strings words, NameMap<std::string> variables = {});

}  // namespace drover
