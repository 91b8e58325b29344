#pragma once

#include "formats/binds/binds.hpp"

namespace drover {

/// Where on the nodes the bind's source has been written before: by replicas, or by a project that is being taken over.
/// Each path is the one that stands for `bind.source` there, which differs if the project was applied from elsewhere.
std::vector<HostData> earlier_places_of(Conversion& conversion, const ProjectBinds& project, const Bind& bind);

/// Whether the placement rules of the Workload or Job say on which nodes it runs, or that it runs on each.
bool chooses_its_nodes(const Document& owner);

/// Whether all of these can be pinned to the node: their placement rules allow it, and none of their data is elsewhere.
/// The same must hold for all that share a volume with them.
bool can_be_pinned(Conversion& conversion, std::set<const Document*> owners, const std::string& node);

}  // namespace drover
