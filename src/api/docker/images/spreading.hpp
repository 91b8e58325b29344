#pragma once

#include "api/docker/call.hpp"

// To a Docker client the cluster is one engine, in which a tag means one image.

namespace drover::docker {

std::string image_path(std::string_view image, std::string_view action = {});
/// The tag that a pull, an import or a tagging names. Empty for a load.
std::string tag_named_by(const Pairs& query);

/// The nodes that have the image, or an error if none has.
Task<Result<Strings>> holders_of(const Call& call, const std::string& image);
/// The ids by tag.
Task<Result<Labels>> tags_on(const Call& call, const std::string& node);
Task<Result<>> copy_image(const Call& call, const std::string& tag, const std::string& from, const std::string& to);
/// After something has changed the tags on `node`, which were `before`. A node that fails does not hold up the others.
Task<Result<>> spread_changes(const Call& call, const std::string& node, const Labels& before);
/// Gives the node that builds those of the request's `baseImage`s that only other nodes have.
Task<Result<>> bring_base_images(const Call& call, const std::string& builder);

/// By node, the ids that other image stores have for the image that `node` knows as `id`. They are found by its tags.
Task<NameMap<std::string>> other_ids_of(const Call& call, std::string node, std::string id);

/// Makes one list of the nodes' lists of images. An image with an id for each store is shown under the first.
class MergedImages {
 public:
  /// `image` is an entry of an engine's list. Gives the id under which it is shown.
  std::string add(const json::object& image, bool is_in_containerd_store);
  /// The newest first.
  json::array list() const;

 private:
  struct Entry {
    json::object image;
    bool is_in_containerd_store = false;
  };
  /// By the id that is shown.
  NameMap<Entry> entries_;
  /// That id, by each id and by each pair of a tag and a time of creation.
  NameMap<std::string> shown_ids_;
};

}  // namespace drover::docker
