#pragma once

#include "base/json.hpp"

namespace drover {

/// A side is null where it has nothing.
struct Difference {
  std::string path;
  json::value before;
  json::value after;
};

/// The items of lists are matched by their `name`, where all have one.
std::vector<Difference> differences(const json::value& before, const json::value& after);

}  // namespace drover
