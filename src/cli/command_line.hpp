#pragma once

namespace drover {

/// Runs one command and gives its exit code.
int run_command_line(int argc, char** argv);

}  // namespace drover
