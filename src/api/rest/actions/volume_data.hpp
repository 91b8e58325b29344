#pragma once

#include "api/rest/call.hpp"
#include "cluster/admission.hpp"
#include "dispatcher/dispatcher.hpp"

namespace drover {

/// Points a Volume at another node's copy.
Result<HttpResponse> serve_volume_rebind(const Call& call);

/// Streams its files as a tar archive.
Task<Result<HttpResponse>> serve_volume_export(const Call& call);
/// Makes its Docker volume from an uploaded archive.
Task<Result<HttpResponse>> serve_volume_import(const Call& call);
/// Replaces those of its files that an uploaded archive has.
Task<Result<HttpResponse>> serve_volume_update(const Call& call);
/// The fingerprints of the files that the body names.
Task<Result<HttpResponse>> serve_volume_survey(const Call& call);
/// Removes the files that the body names.
Task<Result<HttpResponse>> serve_volume_erase(const Call& call);
/// Removes a stale copy from a node that the Volume has left.
Task<Result<HttpResponse>> serve_volume_discard(const Call& call);

/// For a trial apply, by `namespace/name`: the node that each of these Volumes is on or would be made on, and whether
/// it has data there.
json::object volume_places(const State& state, const std::vector<Admitted>& applied);

}  // namespace drover
