#pragma once

#include "formats/conversion.hpp"

namespace drover::to_kubernetes {

/// Manifests for the Conversion's documents, which must have been checked. Its Diagnostics are told what is left out.
std::vector<json::object> write(Conversion& conversion);

}  // namespace drover::to_kubernetes
