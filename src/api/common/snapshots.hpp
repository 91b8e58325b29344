#pragma once

#include "cluster/cluster.hpp"
#include "io/http.hpp"

// Work whose cost has no small bound is done on a snapshot, which is a forked copy of the server, while the writer goes
// on. On a simulated loop it is done in place.

namespace drover {

/// Makes a whole reply from the cluster, and may use Transactions for that. An error becomes a Status.
using SnapshotJob = std::function<Result<HttpResponse>()>;

/// For a job that commits nothing. `request_size` is what its request holds in memory while it waits for its turn.
Task<Result<HttpResponse>> read_on_snapshot(Cluster& cluster, const Caller& caller, std::size_t request_size,
                                            SnapshotJob job);
/// The same for a job that passes once over about `objects` objects. If those are few, it is done in place.
Task<Result<HttpResponse>> report_on(Cluster& cluster, const Caller& caller, std::size_t objects, SnapshotJob job);

struct SnapshotWrite {
  HttpResponse response;
  /// The objects that were created or replaced. Their resourceVersions may differ from those in the response.
  std::vector<ObjectPtr> written;
};

/// For a job that commits one transaction: its changes are then committed to the cluster itself, all at once. If
/// another change has come between, the job is run again, with its namespaces reserved.
Task<Result<SnapshotWrite>> write_on_snapshot(Cluster& cluster, const Caller& caller, std::size_t request_size,
                                              SnapshotJob job);

/// For a write in place: waits while a large change has reserved the namespace. It fails if the caller's token has been
/// revoked meanwhile.
Task<Result<>> until_free_to_write(const Cluster& cluster, const Caller& caller, std::string ns);

/// Whether documents of this size, about stored objects of that size, are too much to be checked on the writer.
bool is_large_change(const State& state, std::size_t request_size, std::size_t stored_size);

/// The body of a job's reply, or the error that it stands for.
Result<std::string> body_or_error(HttpResponse response);

}  // namespace drover
