#pragma once

#include "cli/apply/compose_project.hpp"
#include "cli/apply/sources.hpp"
#include "cli/commands.hpp"

namespace drover {

/// Finds the project that the files are about, and reads them again with the knowledge of where its data is.
Task<Result<std::unique_ptr<ComposeProject>>> prepare_takeover(Client& client, Sources& sources, const Strings& files,
                                                               ReadOptions options);

/// The parts of an apply that a takeover runs once the old containers have stopped.
struct TakeoverSteps {
  /// Applies the files, and waits until all is ready.
  std::function<Exit()> apply;
  /// Only waits.
  std::function<Exit()> wait;
  /// Removes the copies of data that `apply` has made.
  std::function<Task<>()> discard;
};

/// Puts Drover in the place of the project. After a failure or an interruption the old containers run again.
Exit take_over(Client& client, ComposeProject& project, const Sources& sources, TakeoverSteps steps);

}  // namespace drover
