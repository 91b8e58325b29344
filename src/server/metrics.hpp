#pragma once

#include "io/http.hpp"
#include "server/journal.hpp"

namespace drover {

/// The page at /metrics, in Prometheus' text format.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  /// `taken` is until the head of the reply.
  void count_request(std::string_view api, std::string_view method, int status, std::chrono::duration<double> taken);

  /// Only a leader has a `journal`. The others tell only of themselves, so that sums over the servers are right.
  /// The writer's longest turn is that of the last `window`.
  Task<Result<HttpResponse>> page(Cluster& cluster, const Caller& caller, const Journal* journal,
                                  Duration window) const;

 private:
  struct Requests;
  std::unique_ptr<Requests> requests_;
};

}  // namespace drover
