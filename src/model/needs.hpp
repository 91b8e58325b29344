#pragma once

#include "model/gpu.hpp"
#include "model/network.hpp"
#include "model/object.hpp"
#include "model/resources.hpp"
#include "model/template.hpp"

namespace drover {

struct HostPort {
  std::int64_t number = 0;
  std::string protocol;
  /// Empty for all of the node's addresses.
  std::string address;
  /// The container's port behind it.
  std::int64_t inner = 0;

  bool clashes_with_any(const std::vector<HostPort>& taken) const;
  bool operator==(const HostPort&) const = default;
};

/// A Secret or a ConfigMap that a replica reads, or one key of it.
struct Input {
  const Kind* kind = nullptr;
  std::string name;
  std::string key;
  bool optional = false;
  /// A registry login is no part of what runs, so a Revision does not pin it.
  bool is_login = false;
};

/// What a template asks of a node and of its namespace, with the `docker:` fields counted.
struct Needs {
  Resources resources;
  std::vector<HostPort> ports;
  std::vector<Input> inputs;
  /// The names of the Volumes that the template mounts.
  Strings volumes;
  bool writes_volumes = false;
  /// What else the template writes on the node: host paths that are not shared, and volumes given through `docker:`.
  Strings host_data;
  /// The Docker volumes that the template names through `docker:`.
  Strings engine_volumes;
  /// The networks that the template names through `docker:`.
  Strings networks;
  /// Those networks and `default_network`, each with the replica's aliases there.
  NetworkAttachments network_attachments;
  /// The template takes all of a node's GPUs, or the ones in `gpus`, each an index or a UUID.
  bool wants_all_gpus = false;
  Strings gpus;
  GpuDemand gpu_demand;
  /// The first part of the template that only a Docker Engine honours, or nothing.
  std::string engine_field;

  bool writes_data() const { return writes_volumes || !host_data.empty(); }
};

/// A path of the host that a container mounts, through a `hostPath` or through `docker:`.
struct HostBind {
  std::string path;
  bool read_only = false;
  /// The bind is from `Binds`, for which the engine creates a missing folder.
  bool creates = false;
};

std::vector<HostBind> host_binds_of(const Template& whole, const Container& container);
bool mounts_host_paths(const Template& whole);
std::vector<HostPort> host_ports_of(const Template& whole, const Container& container);
/// What placement sets aside.
Resources requests_of(const Container& container);
/// In a namespace whose Quota limits memory, the bytes that the server charges for a container and that its node holds
/// it to: its limit, or else its request, or else `default_limit`.
std::int64_t memory_limit_under_quota(const Container& container, std::int64_t default_limit);
Needs needs_of(const Template& whole);

}  // namespace drover
