#pragma once

#include "model/image.hpp"
#include "model/template.hpp"

namespace drover {

/// A template's images for a table's cell, with commas between. An image that has a pin is followed by its digest.
inline std::string image_list(const Template& replica_template, const ImagePins& pins = {}) {
  Strings images;
  for (const Container& container : replica_template.containers) {
    const ImagePin* pin = lookup(pins, container.image);
    images.push_back(pin == nullptr ? container.image : fmt::format("{} ({})", container.image, pin->in_short()));
  }
  return join(images, ",");
}

}  // namespace drover
