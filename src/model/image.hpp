#pragma once

#include "model/object.hpp"

namespace drover {

/// What an image's name meant when it was resolved. It has a digest, contents, or both.
struct ImagePin {
  /// The digest of the image's manifest in its registry. Empty for an image that exists only on nodes.
  std::string digest;
  /// `ImageFacts::contents` by the architecture of the node that had it.
  NameMap<std::string> contents;
  /// The architectures that the image exists for, as images name them. Empty if they are not known.
  Strings architectures;
  /// The node whose tag was read. Empty if the registry was asked.
  std::string node;
  /// Another node's tag takes over only if its image was built after this.
  Time newer_than;
  /// The pin was read from containers that an earlier release started, and no apply has confirmed it yet.
  bool is_inherited = false;

  /// Whether both are known to be the same image.
  bool is_same_image(const ImagePin& other) const;
  /// Takes in what a later look at the same image has found of its architectures.
  void learn_from(const ImagePin& later);
  /// True if the image runs on that architecture, or if its architectures are not known.
  bool runs_on(std::string_view node_architecture) const;
  /// `sha256:` and twelve digits, or `local:` and twelve for one that has no digest.
  std::string in_short() const;
  static void describe(Fields<ImagePin>& fields);
};

/// By the image's name, as the template writes it.
using ImagePins = NameMap<ImagePin>;

/// Why an image of a Revision has no pin yet.
struct UnresolvedImage {
  std::string message;
  /// Nodes may try to pull it by its name, since the registry then decides whether the namespace may have it.
  bool may_pull = false;

  static void describe(Fields<UnresolvedImage>& fields);
};

/// Limits the use of a registry's repository, or of one built image, to some namespaces.
struct PrivateImage : Resource<PrivateImage> {
  /// What `privacy_scope_of` gives for the images that it covers.
  std::string scope;
  /// Each allowed namespace's uid by its name, so that a later namespace of that name inherits nothing.
  NameMap<std::string> namespaces;

  static std::string name_for(std::string_view scope);
  static const Kind& info();
  static void describe(Fields<PrivateImage>& fields);
};

/// What one engine says of one image.
struct ImageFacts {
  std::string id;
  /// A hash of the image's layers and configuration. Unlike `id`, the hash is the same in Docker's classic image store
  /// and in containerd's, and after a copy from one to the other.
  std::string contents;
  Strings tags;
  /// Each as REPOSITORY@DIGEST.
  Strings digests;
  Time built;
  /// Such as `amd64`.
  std::string architecture;

  /// Reads the engine's reply to `GET /images/NAME/json`.
  static ImageFacts of(Peek inspected);
  /// The image's digest in the repository of `image`, or nothing if it did not come from there.
  std::string digest_in(std::string_view image) const;
};

/// Whether a node runs the image with no emulator. An engine gives the kernel's name for its architecture, such as
/// `x86_64`, and an image has Go's, such as `amd64`. True if either is empty.
bool runs_natively(std::string_view node_architecture, std::string_view image_architecture);

/// An image's name without its tag and digest, as an engine lists it.
std::string repository_of(std::string_view image);
/// The digest in a name such as `app@sha256:...`, or nothing.
std::string digest_named_by(std::string_view image);
/// Whether it could be an image's id, or the start of one.
bool looks_like_image_id(std::string_view image);
/// Whether `apply` gave the name to an image that it built. No registry is asked for such a one.
bool is_built_image(std::string_view image);
/// Whether it is a tag that `pinned_name` made.
bool is_pinned_name(std::string_view image);
/// False for an id and for the names that Drover gives, which no registry knows.
bool can_be_pulled(std::string_view image);
/// A built image is private by itself, and a pulled one with its whole repository, as registries grant access.
std::string privacy_scope_of(std::string_view image);

/// The tag under which nodes of one architecture keep a pinned image. Unlike a digest or an id, a tag survives a copy
/// between any two engines, and keeps the image from `docker image prune`. Empty if the pin has nothing for them.
std::string pinned_name(std::string_view image, const ImagePin& pin, std::string_view architecture);

}  // namespace drover
