#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace drover {

/// Some versions, as npm and Helm write them: `1.x`, `~1.2`, `^1.2.3`, `>=1.2 <3` or `*`. It holds no prerelease.
class VersionRange {
 public:
  static Result<VersionRange> parse(std::string_view text);

  bool contains(std::string_view version) const;

 private:
  /// A version's numbers, without the zeros at its end, so that they compare as vectors do.
  using Numbers = std::vector<std::int64_t>;

  Result<> narrow_by(std::string_view term);
  void start_at(Numbers numbers);
  void end_before(Numbers numbers);

  Numbers least_;
  std::optional<Numbers> beyond_;
};

}  // namespace drover
