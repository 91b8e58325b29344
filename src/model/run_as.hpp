#pragma once

#include "model/fields.hpp"

namespace drover {

/// The highest uid or gid that Docker takes.
inline constexpr std::int64_t highest_id = (std::int64_t{1} << 31) - 1;

/// The User whose uid and gid a replica's containers have.
struct RunAs {
  std::string user;
  std::int64_t uid = 0;
  std::int64_t gid = 0;

  /// `UID:GID`.
  std::string ids() const;
  /// Whether `given`, as for `docker run --user`, asks for these ids or for nothing.
  bool agrees_with(std::string_view given) const;
  bool operator==(const RunAs& other) const = default;

  static void describe(Fields<RunAs>& fields);
};

}  // namespace drover
