#include "agent/runtime/native/images/image_index.hpp"

#include "io/digest.hpp"
#include "model/names.hpp"

namespace drover {
namespace {

constexpr std::string_view digest_prefix = "sha256:";

}  // namespace

Result<> check_image_name(std::string_view name) {
  constexpr std::size_t longest = 512;
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("._-/:@[]").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  const auto is_step = [](std::string_view step) {
    return !step.empty() && !step.starts_with('.') && !step.starts_with(':');
  };
  const std::string digest = digest_named_by(name);
  if (name.size() <= longest && std::ranges::all_of(name, is_allowed) &&
      std::ranges::all_of(split(name, '/'), is_step) && !name.ends_with(':') && (!cut(name, '@') || is_digest(digest)))
    return {};
  return fail(Code::bad_request, "invalid reference format: {} is not the name of an image", quote(name));
}

Result<StoredImage> StoredImage::from_config(std::string_view text) {
  Result<json::object> config = parse_json_object(text);
  if (!config) return while_doing("cannot read the image's configuration", config.error());
  StoredImage image{digest_of(text), std::move(*config)};
  const Peek fields(image.config);
  if (const std::string system = fields["os"].text(); !system.empty() && system != "linux")
    return fail(Code::invalid, "the image is for {}, and not for Linux", quote(system));
  if (!fields["rootfs"].exists()) return fail(Code::invalid, "it is not an image: its configuration names no layers");
  for (const Peek layer : fields["rootfs"]["diff_ids"].items()) image.layers.push_back(layer.text());
  if (!std::ranges::all_of(image.layers, is_digest)) return fail(Code::invalid, "the image names a layer by no digest");
  if (image.layers.size() > most_image_layers)
    return fail(Code::too_large, "the image has {} layers, and the limit is {}", image.layers.size(),
                most_image_layers);
  return image;
}

std::string ImageIndex::usual_form_of(std::string_view name) {
  const std::string digest = digest_named_by(name);
  return digest.empty() ? listed_image_name(name) : fmt::format("{}@{}", repository_of(name), digest);
}

const StoredImage* ImageIndex::find(std::string_view name) const {
  if (const std::string* id = lookup(names_, usual_form_of(name))) return lookup(images_, *id);
  if (!looks_like_image_id(name) || name == digest_prefix) return nullptr;
  const std::string start = fmt::format("{}{}", name.starts_with(digest_prefix) ? "" : digest_prefix, name);
  const auto matches = [&](auto entry) { return entry != images_.end() && entry->first.starts_with(start); };
  const auto first = images_.lower_bound(start);
  return matches(first) && !matches(std::next(first)) ? &first->second : nullptr;
}

Strings ImageIndex::names_of_image(std::string_view id, bool wants_digests) const {
  Strings found;
  for (const auto& [name, its_id] : names_) {
    if (its_id == id && cut(name, '@').has_value() == wants_digests) found.push_back(name);
  }
  return found;
}

std::set<std::string> ImageIndex::layers_in_use() const {
  std::set<std::string> layers;
  for (const auto& [id, image] : images_) layers.insert(image.layers.begin(), image.layers.end());
  return layers;
}

json::object ImageIndex::inspection_of(const StoredImage& image) const {
  const Peek fields(image.config);
  json::object described{{"Id", image.id},
                         {"RepoTags", string_list(tags_of(image.id))},
                         {"RepoDigests", string_list(digests_of(image.id))},
                         {"Parent", ""},
                         {"Created", fields["created"].text()},
                         {"Author", fields["author"].text()},
                         {"Architecture", fields["architecture"].text()},
                         {"Os", "linux"},
                         {"Config", fields["config"].members()}};
  described["RootFS"] = json::object{{"Type", "layers"}, {"Layers", string_list(image.layers)}};
  return described;
}

void ImageIndex::add(StoredImage image) {
  const std::string id = image.id;
  images_.try_emplace(id, std::move(image));
}

Result<std::vector<ImageRemoval>> ImageIndex::remove(std::string_view name, std::string_view user, bool is_forced) {
  const StoredImage* image = find(name);
  if (image == nullptr) return fail(Code::not_found, "No such image: {}", printable(name));
  const std::string id = image->id;
  const std::string own = usual_form_of(name);
  const bool is_by_name = names_.contains(own);
  Strings names = tags_of(id);
  if (!is_by_name && names.size() > 1 && !is_forced)
    return fail(Code::conflict, "cannot remove {} by its id, since it has several names: {}", printable(name),
                join_some(names));
  const bool keeps_a_tag = std::ranges::any_of(names, [&](const std::string& tag) { return tag != own; });
  if (is_by_name && (keeps_a_tag || (is_forced && !user.empty()))) {
    names_.erase(own);
    return std::vector<ImageRemoval>{{"Untagged", own}};
  }
  if (!user.empty())
    return fail(Code::conflict, "cannot remove {}, since the container {} uses it", printable(name), user);
  std::ranges::copy(digests_of(id), std::back_inserter(names));
  std::vector<ImageRemoval> steps;
  for (const std::string& one : names) {
    names_.erase(one);
    steps.emplace_back("Untagged", one);
  }
  images_.erase(id);
  steps.emplace_back("Deleted", id);
  return steps;
}

std::string ImageIndex::text() const {
  json::array ids;
  for (const auto& [id, image] : images_) ids.emplace_back(id);
  return to_json(json::object{{"images", std::move(ids)}, {"names", string_map(names_)}});
}

}  // namespace drover
