#pragma once

#include "model/scale_request.hpp"

namespace drover {

/// Puts a ScaleRequest's progress into lines for people, each thing once.
class ScaleReport {
 public:
  explicit ScaleReport(bool is_dry_run) : is_dry_run_(is_dry_run) {}

  /// What has been done since the last call. The shortfalls are in the status as they are to be shown.
  Strings new_lines(const ScaleStatus& status);

  /// The command's exit code: 0 for done, 3 for done in part, and 1 if nothing could be done.
  static int exit_code(const ScaleStatus& status) {
    return status.phase == ScalePhase::done ? 0 : status.phase == ScalePhase::partial ? 3 : 1;
  }

 private:
  bool is_dry_run_;
  std::size_t told_ = 0;
};

}  // namespace drover
