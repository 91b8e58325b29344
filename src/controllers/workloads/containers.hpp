#pragma once

#include "cluster/access/authorship.hpp"
#include "controllers/workloads/summary.hpp"

namespace drover {

/// On a manual Workload: what its containers have in common, unless they stand alone, and the name of the newest.
inline constexpr const char* group_annotation = "drover.dev/group";
inline constexpr const char* name_annotation = "drover.dev/container-name";

/// `stem` and some letters, as no container is called.
std::string free_container_name(Transaction& transaction, std::string_view stem);

/// Enters what `docker run` gave into the manual Workload that its labels put it in, which is made if need be.
/// `name` is the container's. Gives the new Revision, or the one that is the same.
Result<const Revision*> enrol_template(Transaction& transaction, const std::string& ns, const std::string& name,
                                       RevisionSpec spec, Author author);

/// A replica of such a Revision, yet to be given a node and created.
Replica new_container(Transaction& transaction, const Revision& revision, Manual identity);

/// Gives an idle replica its room back, seizing that if it may, and has it start. Otherwise it says why not.
/// `terms` may be null, for its own.
std::optional<BlockedReason> wake(Transaction& transaction, const Replica& replica, Summary& summary,
                                  const SchedulingTerms* terms = nullptr);

}  // namespace drover
