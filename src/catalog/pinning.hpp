#pragma once

#include <functional>
#include <set>

#include "formats/catalog/rendering.hpp"

namespace drover::catalog {

/// The images of the Rendering's Workloads and Jobs that are named by a tag alone.
std::set<std::string> unpinned_images_in(Rendering& rendering);

/// Gives each image the digest that it had when the Stack's entries were published, and warns of those that have none.
void pin_images(Rendering& rendering);

}  // namespace drover::catalog
