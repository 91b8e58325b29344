#pragma once

#include "dispatcher/engines.hpp"
#include "model/image.hpp"
#include "state/architectures.hpp"

namespace drover {

/// The server's answer to a node that asks for an image which no other node has.
inline constexpr std::string_view no_node_has_image = "no other node has it";

/// An image as one node has it.
struct NodeImage {
  std::string node;
  std::string architecture;
  ImageFacts facts;
};

/// Ids differ between Docker's classic image store and containerd's, so only nodes that agree in this share them.
bool uses_containerd_store(const State& state, std::string_view node);

/// Asks the nodes' engines about images. A registry is asked through an engine too, because only that has the
/// certificates, mirrors, proxies and routes with which the image will be pulled.
class EngineImages {
 public:
  EngineImages(Cluster& cluster, Dispatcher& nodes) : engines_{cluster, nodes} {}

  Cluster& cluster() const { return engines_.cluster; }
  Dispatcher& nodes() const { return engines_.nodes; }
  const State& state() const { return engines_.state(); }

  /// `not_found` if the node lacks it.
  Task<Result<NodeImage>> inspect(std::string node, std::string image) const;
  Task<Result<NodeImage>> image_of_container(std::string node, std::string container_id) const;

  struct Search {
    std::vector<NodeImage> found;
    /// The nodes that said that they lack it.
    Strings lacking;
  };
  /// What the name means on the nodes. `also_on` is asked even in a cluster that is too large to ask all.
  Task<Search> search(std::string image, std::string also_on = {}) const;

  /// The other nodes from which `node` can copy the image and then run it. An error says why there are none.
  Task<Result<Strings>> sources_for(std::string node, std::string image) const;

  /// The connected nodes that may be given the namespace's logins, those among `preferred` first.
  Strings nodes_for(std::string_view ns, const Strings& preferred = {}) const;
  /// The digest that the image's registry gives for it. `login` is the value of X-Registry-Auth, or empty. Further
  /// nodes are tried if the first fails, since not every node need reach every registry.
  Task<Result<std::string>> ask_registry(Strings nodes, std::string image, std::string login) const;

  /// The architectures that the registry has the image for, as `node` hears from it.
  Task<Result<Strings>> architectures_in_registry(std::string node, std::string image, std::string login) const;

  /// Afterwards the server knows that the node has the tag, so that other nodes can copy it.
  Task<> add_tag(NodeImage image, std::string tag) const;
  /// Keeps the name from being collected for that long, or until a Revision has it.
  void lease(const std::string& name, Duration term) const;
  /// The ids of all of the node's images, with the steps of builds.
  Task<Result<std::set<std::string>>> ids_on(std::string node) const;
  /// Tells the node that Drover has brought the image, so that it may be collected.
  Task<> own(std::string node, std::string image) const;

 private:
  Task<Result<json::value>> distribution_of(std::string node, std::string image, std::string login) const;
  Task<Result<std::string>> ask_registry_from(std::string node, std::string image, std::string login) const;

  docker::Engines engines_;
};

}  // namespace drover
