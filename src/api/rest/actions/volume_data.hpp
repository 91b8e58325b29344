#pragma once

#include "api/rest/call.hpp"
#include "cluster/admission.hpp"
#include "dispatcher/dispatcher.hpp"

namespace drover {

/// The subresources of a Volume that reach its files: export, import, survey, update and erase; and rebind.
Task<Result<HttpResponse>> serve_volume_data(const Call& call, Dispatcher& nodes);

/// For a trial apply, by `namespace/name`: the node that each of these Volumes is on or would be made on, and whether
/// it has data there.
json::object volume_places(const State& state, const std::vector<Admitted>& applied);

}  // namespace drover
