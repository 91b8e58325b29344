#pragma once

#include <set>

#include "agent/bundle_cache.hpp"
#include "agent/checkpoint.hpp"
#include "agent/images/image_manager.hpp"
#include "agent/network/host_network.hpp"
#include "agent/terminals/terminals.hpp"

namespace drover {

class LogArchive;

/// What stands for a container's name in the names and labels of a replica's sandbox and of its volume lease. No
/// container of a template can be called so. Running sandboxes are found by this name, so it cannot change.
inline constexpr std::string_view sandbox_part = "_network";
inline constexpr std::string_view lease_part = "_files";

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
  std::function<std::unique_ptr<HostNetwork>(Host&, HostNetwork::OnChange)> make_network;
  /// Stores what a server has said of the servers. Empty for an agent that dials none by address.
  std::function<Task<Result<>>(wire::Servers)> note_servers;
  /// Where restic may keep its cache. Empty for nowhere.
  std::string restic_cache;
  /// How long a container with no checks must have run to be ready, so that one that dies at once never is.
  Duration settle_time = 500ms;
  /// Events can be lost, so the containers are also listed this often.
  Duration listing_period = 10s;
  std::shared_ptr<BundleCache> bundles = std::make_shared<BundleCache>();
};

/// What the replicas of one node share.
struct Host {
  Host(Loop& its_loop, Runtime& its_runtime, AgentSettings its_settings)
      : loop(its_loop),
        runtime(its_runtime),
        volumes(its_runtime.volumes()),
        settings(std::move(its_settings)),
        images(its_loop, its_runtime.images()),
        terminals(its_loop, its_runtime),
        change_slots(its_runtime.capabilities().parallel_changes) {}

  /// The labels of all that this node has made in its runtime.
  Labels node_labels() const;

  /// Starts a container that has been made before.
  Task<Result<>> start_again(std::string id);

  Loop& loop;
  Runtime& runtime;
  VolumeDriver& volumes;
  AgentSettings settings;
  /// Empty until the server has been heard.
  std::string cluster;
  ImageManager images;
  Terminals terminals;
  /// Asks the server for the parts of the Upload `namespace/name`.
  std::function<Task<Result<StreamPtr>>(std::string)> fetch_upload;
  /// Taken to unpack an Upload, whose parts are held in memory meanwhile.
  Semaphore upload_slots{2};
  /// Null if the settings make none.
  HostNetwork* network = nullptr;
  /// `Runtime::describe` has answered.
  bool knows_runtime = false;
  bool has_gpus = false;
  GpuFacts gpus;
  /// The volumes that are being imported, and the leases of the transfers under way.
  std::set<std::string> importing;
  std::set<std::string> transfer_leases;
  /// Whether containers that the server has written off may still be running, on data or GPUs that it takes to be free.
  std::function<bool()> has_leftovers = [] { return false; };
  /// Ends once the node's status, which is reported before any replica's, tells of every GPU that has failed by now.
  std::function<Task<>()> check_gpus;
  /// Told the uid of a replica whose report has changed. The view lasts as long as its worker.
  std::function<void(std::string_view)> on_report_changed;
  /// Notified after each sync of a replica, and after each inventory.
  Signal synced;
  /// Taken to create or remove containers. See `RuntimeCapabilities::parallel_changes`.
  Semaphore change_slots;
};

/// One replica, as this node is to run it.
struct AssignmentContext {
  Host& host;
  wire::Assignment assignment;
  /// Null for a replica that the server does not know.
  std::shared_ptr<const wire::Bundle> bundle;

  const Template& replica_template() const { return bundle->replica_template; }
  /// What one of its containers or scratch volumes is called in the runtime. For a container the name is also what
  /// makes it safe to create twice.
  std::string engine_name(std::string_view part) const;
  /// Whether what the server has written off may still be on its data, its GPUs or its host ports.
  bool must_wait_for_leftovers() const;
  /// Each puts what is about to be created on the node's network, if the node is on one.
  Result<> join_network(SandboxSpec& sandbox) const;
  Result<> join_network(ContainerSpec& container) const;
  /// The labels by which all that belongs to this replica is found.
  Labels replica_labels() const;
  /// All the labels of one of its containers. Agents find running containers by these, so none may change its meaning.
  Labels container_labels(std::string_view part) const;
  VolumeLease lease_on(std::string volume) const {
    return {engine_name(lease_part), container_labels(lease_part), std::move(volume)};
  }
};

}  // namespace drover
