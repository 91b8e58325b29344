#pragma once

#include "formats/compose/project.hpp"

namespace drover::compose {

/// Adds the documents of the project that the files make together. The claim has no items yet.
StackRequest convert(Conversion& conversion, const std::vector<File>& files);

}  // namespace drover::compose
