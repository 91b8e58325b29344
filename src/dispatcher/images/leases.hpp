#pragma once

#include "base/text.hpp"
#include "base/time.hpp"
#include "model/type.hpp"

namespace drover {

/// Names of images that are about to be used. A build, a pull or an apply makes its names before any Revision has them.
/// All times are uptimes.
class ImageLeases {
 public:
  /// For an image that may be the only copy: long enough for the other builds of one apply.
  static constexpr Duration until_applied = 1h;
  /// For one that can be pulled again, or is about to get a name.
  static constexpr Duration until_run = 1min;

  void take(const std::string& name, Duration end) { ends_[name] = std::max(ends_[name], end); }
  void give_back(const std::string& name) { ends_.erase(name); }
  void expire(Duration now) {
    std::erase_if(ends_, [now](const auto& entry) { return entry.second <= now; });
  }
  bool holds(std::string_view name) const { return ends_.contains(name); }

 private:
  NameMap<Duration> ends_;
};

}  // namespace drover
