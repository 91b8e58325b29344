#pragma once

#include "api/docker/call.hpp"
#include "cluster/transaction.hpp"

namespace drover::docker {

/// The Volume in `ns` that stands for the volume of this name, made now if there is none. `wanted` is for that case.
/// A caller that is held to its namespace gets that namespace's own, whose name in the engine is another.
Result<const Volume*> volume_for(Transaction& transaction, const Caller& caller, const std::string& ns,
                                 const std::string& name, VolumeSpec wanted = {});

/// One copy of a volume.
struct MeasuredVolume {
  std::string engine_name;
  /// Empty if no engine was seen to have it.
  std::string node;
  /// As `GET /system/df` lists it, under the name that the caller knows.
  json::object entry;
};

/// The volumes that the caller sees. `disks` is from `measure_disks`.
Task<std::vector<MeasuredVolume>> measured_volumes(const Call& call, const NameMap<json::value>& disks);

}  // namespace drover::docker
