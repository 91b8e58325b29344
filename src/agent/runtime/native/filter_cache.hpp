#pragma once

#include <mutex>

#include "base/json.hpp"

namespace drover {

/// Compiling a seccomp filter is a sixth of a container's start, and Debian's crun is built without its own cache. So
/// this keeps what crun has compiled, and hands it back through the annotation that crun has for that. Any thread may
/// call.
class FilterCache {
 public:
  /// Gives whether the filter of this OCI configuration was known, and has been added.
  bool add_compiled_filter(json::object& spec);
  /// `file` is where crun has left the filter.
  void keep(const json::object& spec, const std::string& file);

  /// Of many containers that start at once, only one need compile. The others wait here, but not for long.
  std::unique_lock<std::timed_mutex> turn_to_compile() { return {compiling_, std::chrono::milliseconds(100)}; }

 private:
  std::mutex mutex_;
  std::timed_mutex compiling_;
  /// In base64, by the filter's JSON.
  NameMap<std::string> compiled_;
};

}  // namespace drover
