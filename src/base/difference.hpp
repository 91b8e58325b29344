#pragma once

#include "base/json.hpp"

namespace drover {

/// One field that differs between two documents. A side is null where it lacks the field.
struct Difference {
  std::string path;
  json::value before;
  json::value after;
};

/// Lists the fields that differ. The items of lists are matched by their `name`, where all have one.
std::vector<Difference> differences(const json::value& before, const json::value& after);

}  // namespace drover
