#pragma once

#include "state/gpus.hpp"

namespace drover {

/// The ids of the GPUs that a replica gets on a node that has passed the filter, once the replicas `gone` have left.
///
/// A share goes to the fullest GPU that has room for it. Several GPUs are those that NVLink joins best. A single one is
/// the smallest that will do, and one that breaks up no joined set if there is such a one.
Strings choose_gpus(const NodeView& node, const Needs& needs, ReplicasGone gone = {});

/// 0 if the node is as good for the replica's GPUs as any can be. It is more if a share would break into a whole GPU,
/// or if NVLink does not join all of several.
std::int64_t gpu_misfit(const NodeView& node, const Needs& needs);

}  // namespace drover
