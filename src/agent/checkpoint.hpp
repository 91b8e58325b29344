#pragma once

#include "base/result.hpp"
#include "base/task.hpp"

namespace drover {

/// Some text that outlives the agent.
class Checkpoint {
 public:
  virtual ~Checkpoint() = default;
  /// Empty if nothing was written.
  virtual Result<std::string> read() = 0;
  /// Replaces the whole text. After an error the checkpoint is empty.
  virtual Task<Result<>> write(std::string text) = 0;
};

}  // namespace drover
