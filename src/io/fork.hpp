#pragma once

#include <functional>

#include "base/stream.hpp"

namespace drover {

/// What a forked copy may use. It is killed when it takes more.
struct ForkLimits {
  std::chrono::seconds cpu_time{};
  /// On top of what it shares with this process.
  std::size_t memory = 0;
};

/// Sends bytes to the parent, and blocks until it has taken them.
using SendToParent = std::function<void(std::string_view)>;

/// Runs `job` in a copy of this process, which sees the memory as it is now and changes only its own. The stream gives
/// what the job sends, and destroying it kills the copy.
/// The copy has no other thread and no open file, so the job must only compute: no loop, no log, no Signal.
Result<StreamPtr> run_forked(Loop& loop, ForkLimits limits, const std::function<void(const SendToParent&)>& job);

}  // namespace drover
