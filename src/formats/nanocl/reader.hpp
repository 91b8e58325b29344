#pragma once

#include "formats/nanocl/templating.hpp"

namespace drover::nanocl {

struct SourceDocument {
  Template text;
  std::size_t source = 0;
};
void convert(Conversion& conversion, const std::vector<SourceDocument>& all);

}  // namespace drover::nanocl
