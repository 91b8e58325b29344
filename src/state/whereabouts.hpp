#pragma once

#include "state/state.hpp"

namespace drover {

/// Where a volume's data is, by its Volume and by what the nodes report.
struct Whereabouts {
  /// Empty if it may be made anywhere.
  std::string node;
  bool exists = false;
  /// Why no replica can have it now, with the choices. Empty if one can.
  std::string objection;
};

/// For a Volume, which need not have been made yet.
Whereabouts locate_volume(const State& state, std::string_view ns, const std::string& name);

/// For a Docker volume that is named through `docker:`. Of several copies, it takes the one that `placement` admits.
Whereabouts locate_engine_volume(const State& state, std::string_view ns, const std::string& name,
                                 const Placement& placement);

}  // namespace drover
