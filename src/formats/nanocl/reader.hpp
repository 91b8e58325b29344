#pragma once

#include "formats/nanocl/templating.hpp"

namespace drover::nanocl {

struct Written {
  Template text;
  std::string folder;
  std::size_t source = 0;
};
void convert(Conversion& conversion, const std::vector<Written>& all);

}  // namespace drover::nanocl
