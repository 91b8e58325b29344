#include "catalog/pinning.hpp"

namespace drover::catalog {
namespace {

void for_each_unpinned_image(Rendering& rendering, const std::function<void(json::string&)>& visit) {
  for (Document& document : rendering.documents) {
    for (const char* list : {"initContainers", "containers"}) {
      if (Peek(document.body)["spec"]["template"][list].items().empty()) continue;
      for (json::value& container : array_at(object_in(document.body, "spec.template"), list)) {
        const std::string image = Peek(container)["image"].text();
        if (!image.empty() && !cut(image, '@')) visit(container.get_object()["image"].get_string());
      }
    }
  }
}

}  // namespace

std::set<std::string> unpinned_images_in(Rendering& rendering) {
  std::set<std::string> images;
  for_each_unpinned_image(rendering, [&](const json::string& image) { images.emplace(image); });
  return images;
}

void pin_images(Rendering& rendering) {
  // The Stack's own entry is the last, and has the last word.
  NameMap<std::string> pins;
  for (const auto& [name, part] : rendering.parts) {
    for (const auto& [image, digest] : part.pinned_images) pins[image] = digest;
  }
  if (pins.empty()) return;
  for_each_unpinned_image(rendering, [&](json::string& image) {
    if (const std::string* digest = lookup(pins, std::string_view(image))) image += "@" + *digest;
  });
  for (const std::string& image : unpinned_images_in(rendering))
    rendering.warnings.push_back(fmt::format(
        "warning: {} is not among the images that the catalog has pinned, so no signature covers it", image));
}

}  // namespace drover::catalog
