#pragma once

#include "api/rest/call.hpp"
#include "cluster/stacks.hpp"

namespace drover {

/// POST, PUT and PATCH.
Result<HttpResponse> serve_write(const Call& call);

/// What a workload is about to do, and what is in its way; with `replicas`, if it were scaled to that.
Result<HttpResponse> serve_plan(const Call& call);

/// Begins the rollouts that are due, and gives the reply to an apply.
json::object finish_applying(Transaction& transaction, std::vector<Admitted> applied, const Stacked& stacked,
                             const Caller& caller, bool dry_run);

}  // namespace drover
