#pragma once

#include "state/state.hpp"
#include "wire/messages.hpp"

namespace drover {

/// Adds to each bundle of a message how the node is to get its images, and the namespace's logins for their registries.
void add_image_orders(const State& state, const Node& node, wire::Assignments& message);

/// Whether a node may copy `image` for this revision: it is one that the revision is pinned to, or runs by name.
bool may_copy_image_for(const Revision& revision, std::string_view image, std::string_view architecture);

/// The replicas whose image orders depend on `changed`: those of a Revision, or those that pull with a namespace's
/// login.
std::vector<const Replica*> replicas_affected_by(const State& state, const Object& changed);

}  // namespace drover
