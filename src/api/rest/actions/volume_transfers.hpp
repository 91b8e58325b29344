#pragma once

#include "api/rest/call.hpp"

namespace drover {

// These three answer with the VolumeTransfer that they have begun.
Result<HttpResponse> serve_volume_move(const Call& call);
Result<HttpResponse> serve_volume_failover(const Call& call);
Task<Result<HttpResponse>> serve_volume_restore(const Call& call);

/// Lists the backups of a Volume, which need not exist any more.
Task<Result<HttpResponse>> serve_volume_backups(const Call& call);
/// These ask for a backup now, and answer with the time. The object's status then tells how it went.
Result<HttpResponse> serve_volume_backup(const Call& call);
Result<HttpResponse> serve_target_backup(const Call& call);

}  // namespace drover
