#pragma once

#include "dispatcher/assignments.hpp"
#include "dispatcher/images/engine_images.hpp"

namespace drover {

/// When a tag's registry is asked.
enum class AskRegistry : std::uint8_t {
  never,
  /// If the cluster has no image of that name.
  if_missing,
  /// Unless the tag means an image on the nodes that came from no registry.
  unless_local,
  always,
};

/// Where a container of a Revision runs, or ran.
struct RunningContainer {
  std::string node;
  std::string id;
};

/// One image of one template.
struct ImageQuestion {
  std::string ns;
  std::string image;
  /// The value of X-Registry-Auth, or empty.
  std::string login;
  AskRegistry asks = AskRegistry::if_missing;
  /// What the name is pinned to so far.
  std::optional<ImagePin> known;
  /// The nodes that are likely to run the image.
  Strings nodes;
};

struct ImageAnswer {
  /// Nothing if the name could not be resolved.
  std::optional<ImagePin> pin;
  /// Why there is no pin, or why the registry had no say in it.
  std::string trouble;
  /// The registry was asked, and gave no digest.
  bool registry_failed = false;
  /// The registry has the tag, but the nodes' image of that name was never in it, and is the one that counts.
  bool shadows_registry = false;
};

/// The question about one container's image, with the namespace's login and the policy that the container asks for.
ImageQuestion question_about(const State& state, const std::string& ns, const Template& whole,
                             const Container& container);
/// What some Revision that is in use in the namespace pins the name to. The newest wins.
std::optional<ImagePin> pin_in_namespace(const State& state, const std::string& ns, const std::string& image);
/// A few containers that were made for the revision from `image`.
std::vector<RunningContainer> containers_running(const State& state, const Revision& revision, std::string_view image);

/// Turns the names of images into pins. It remembers what nodes and registries have answered, so that all the workloads
/// of one apply get the same image for the same name. Ask it about one name at a time.
class ImageResolver {
 public:
  /// A dry run only asks. Otherwise the nodes that have a pinned image get its pinned name, and a login is recorded.
  ImageResolver(Cluster& cluster, Dispatcher& nodes, bool is_dry_run)
      : engines_(cluster, nodes), is_dry_run_(is_dry_run) {}

  /// An error only if the store fails.
  Task<Result<ImageAnswer>> resolve(ImageQuestion question);

  /// The pin for the image that some containers run already. Nothing if none of their nodes answers.
  Task<Result<std::optional<ImagePin>>> adopt(ImageQuestion question, std::vector<RunningContainer> containers);

 private:
  Task<EngineImages::Search> usable_on_nodes(const ImageQuestion& question);
  Task<Result<ImageAnswer>> from_registry(const ImageQuestion& question, const std::vector<NodeImage>& found);
  Task<bool> was_never_pushed(const ImageQuestion& question, ImagePin pin, const std::vector<NodeImage>& found) const;
  /// Empty if they are not known.
  Task<Strings> architectures_of(const ImageQuestion& question, ImagePin pin, const std::vector<NodeImage>& found);
  Task<> keep_on_nodes(const std::string& image, const ImagePin& pin, const std::vector<NodeImage>& found) const;
  Task<Result<>> protect_adopted(const ImageQuestion& question, const ImagePin& pin) const;

  EngineImages engines_;
  bool is_dry_run_;
  /// By image.
  NameMap<EngineImages::Search> searches_;
  /// By namespace, image and login.
  NameMap<Result<std::string>> digests_;
  NameMap<Result<Strings>> architectures_;
};

}  // namespace drover
