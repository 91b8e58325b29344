#pragma once

#include <set>

#include "model/image.hpp"

namespace drover {

/// The most that fit in the options of one overlay mount, and more than Docker can build.
inline constexpr std::size_t most_image_layers = 127;

struct StoredImage {
  /// The digest of its configuration.
  std::string id;
  json::object config;
  /// The digests of its layers' plain archives, the lowest first.
  Strings layers;

  static Result<StoredImage> from_config(std::string_view text);
};

/// One step of a removal, as the Docker API tells of it: `Untagged` and a name, or `Deleted` and an id.
using ImageRemoval = std::pair<std::string_view, std::string>;

/// Which images there are, and what they are called. It holds no files.
class ImageIndex {
 public:
  const NameMap<StoredImage>& images() const { return images_; }
  /// By a tag, by `REPOSITORY@DIGEST`, or by an id or the start of one.
  const StoredImage* find(std::string_view name) const;
  Strings tags_of(std::string_view id) const { return names_of_image(id, false); }
  Strings digests_of(std::string_view id) const { return names_of_image(id, true); }
  std::set<std::string> layers_in_use() const;
  /// As the Docker API's `GET /images/NAME/json`, without the size.
  json::object inspection_of(const StoredImage& image) const;

  void add(StoredImage image);
  /// The name is taken from any other image.
  void name(std::string_view name, std::string id) { names_[usual_form_of(name)] = std::move(id); }
  void unname(std::string_view name) { names_.erase(usual_form_of(name)); }
  /// Removes a name, and with its last tag the image, as `docker rmi` does. `user` is a container of the image, or
  /// empty.
  Result<std::vector<ImageRemoval>> remove(std::string_view name, std::string_view user, bool is_forced);

  /// The ids and the names, as JSON.
  std::string text() const;

 private:
  static std::string usual_form_of(std::string_view name);
  Strings names_of_image(std::string_view id, bool wants_digests) const;

  NameMap<StoredImage> images_;
  /// The id for each tag and each `REPOSITORY@DIGEST`.
  NameMap<std::string> names_;
};

/// Refuses what a Docker Engine would not take as an image's name.
Result<> check_image_name(std::string_view name);

}  // namespace drover
