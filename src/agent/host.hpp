#pragma once

#include <set>

#include "agent/bundles.hpp"
#include "agent/images.hpp"
#include "agent/network/host_network.hpp"

namespace drover {

class LogArchive;

/// Some text that outlives the agent.
class Checkpoint {
 public:
  virtual ~Checkpoint() = default;
  /// Empty if nothing was written.
  virtual Result<std::string> read() = 0;
  /// Replaces it all. After an error there is nothing.
  virtual Task<Result<>> write(std::string text) = 0;
};

struct AgentSettings {
  std::string node;
  std::string address;
  /// Of all the host's interfaces but its loopback.
  Strings other_addresses;
  Labels labels;
  Strings groups;
  /// These replace what is found.
  Amounts capacity;
  Resources reserve;
  bool sends_heartbeats = false;
  /// For the assignments. Null if they need not be kept.
  Checkpoint* checkpoint = nullptr;
  /// For the record of the images that Drover brought. Null if that need not be kept.
  Checkpoint* image_checkpoint = nullptr;
  /// Null if the logs of removed containers are not kept.
  LogArchive* logs = nullptr;
  /// Empty for a node that is on no network.
  std::function<std::unique_ptr<HostNetwork>(Host&, HostNetwork::Tell)> make_network;
  /// How long a container with no checks must have run to be ready, so that one that dies at once never is.
  Duration settle_time = 500ms;
  /// Events can be lost, so the containers are also listed this often.
  Duration listing_period = 10s;
  std::shared_ptr<Bundles> bundles = std::make_shared<Bundles>();
};

/// What the replicas of one node share.
struct Host {
  Host(Loop& its_loop, Engine& its_engine, AgentSettings its_settings)
      : loop(its_loop), engine(its_engine), settings(std::move(its_settings)), images(its_loop, its_engine) {}

  /// The labels of all that this node has made in its engine.
  Labels marks() const;

  /// Starts a container that has been made before.
  Task<Result<>> start_again(std::string id);

  Loop& loop;
  Engine& engine;
  AgentSettings settings;
  /// Empty until the server has been heard.
  std::string cluster;
  Images images;
  /// Null if the settings make none.
  HostNetwork* network = nullptr;
  /// Of the engine as it last described itself.
  bool knows_engine = false;
  bool has_gpus = false;
  GpuFacts gpus;
  /// The volumes that are being imported, and the containers of the transfers under way.
  std::set<std::string> importing;
  std::set<std::string> copy_helpers;
  /// Whether containers that the server has written off may still be running, on data or GPUs that it takes to be free.
  std::function<bool()> has_leftovers = [] { return false; };
  /// Told the uid of a replica whose report has changed. The view lasts as long as its runner.
  std::function<void(std::string_view)> has_news_of;
  /// Each time that a replica or the node has been looked at.
  Signal looked;
  /// An engine makes and removes containers no faster for being asked more than four at a time.
  Semaphore heavy_calls{4};
};

/// One replica, as this node is to run it.
struct AssignmentContext {
  Host& host;
  wire::Assignment assignment;
  /// Null for a replica that the server does not know.
  std::shared_ptr<const wire::Bundle> bundle;

  const Template& recipe() const { return bundle->replica_template; }
  /// What one of its containers or scratch volumes is called in the engine. For a container the name is also what
  /// makes it safe to create twice.
  std::string engine_name(std::string_view part) const;
  /// Whether what the server has written off may still be on its data, its GPUs or its host ports.
  bool must_wait_for_leftovers() const;
  /// As `HostNetwork::join`, if the node is on a network.
  Result<> join_network(json::object& body) const {
    return host.network == nullptr ? Result<>() : host.network->join(*this, body);
  }
  /// The labels of all that goes with this replica.
  Labels marks() const;
};

}  // namespace drover
