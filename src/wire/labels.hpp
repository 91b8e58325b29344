#pragma once

/// The labels on what Drover makes in an engine.
namespace drover::labels {

inline constexpr const char* cluster = "drover.dev/cluster";
inline constexpr const char* node = "drover.dev/node";
inline constexpr const char* ns = "drover.dev/namespace";
inline constexpr const char* namespace_uid = "drover.dev/namespace-uid";
inline constexpr const char* stack = "drover.dev/stack";
inline constexpr const char* revision = "drover.dev/revision";
inline constexpr const char* workload = "drover.dev/workload";
inline constexpr const char* replica = "drover.dev/replica";
inline constexpr const char* container = "drover.dev/container";
inline constexpr const char* init = "drover.dev/init";
/// For a replica of a Job.
inline constexpr const char* index = "drover.dev/index";
/// The replica's uid. A volume has it only if it goes with the replica.
inline constexpr const char* uid = "drover.dev/uid";
/// A container's own name. One made from a commit of ours inherits all our labels, and has another name.
inline constexpr const char* name = "drover.dev/name";
/// The numbers of the GPUs that a container was given.
inline constexpr const char* gpus = "drover.dev/gpus";
/// On a container that the agent wires itself: its `Wiring`, and its exposed ports, which the engine then does not
/// list.
inline constexpr const char* wiring = "drover.dev/wiring";
inline constexpr const char* exposed = "drover.dev/exposed";
/// On the container through which a volume is exported or imported.
inline constexpr const char* transfer = "drover.dev/transfer";
/// On a network: the uid of its Network.
inline constexpr const char* network = "drover.dev/network";
/// On the volume behind an image's VOLUME.
inline constexpr const char* identity_slot = "drover.dev/seat";
inline constexpr const char* volume = "drover.dev/volume";
inline constexpr const char* position = "drover.dev/position";
inline constexpr const char* path = "drover.dev/path";

}  // namespace drover::labels
