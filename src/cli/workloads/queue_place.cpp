#include "cli/workloads/queue_place.hpp"

#include "model/job.hpp"

namespace drover {

Task<std::string> place_in_queue(Client& client, std::string ns, std::string job) {
  const Target target{&Job::info(), std::move(ns), std::move(job)};
  const Result<json::object> table = co_await client.call({"GET", target.path(), {}, table_headers()});
  const std::string place = table ? cell_of(Peek(*table), "Place") : "";
  co_return place.empty() ? "" : fmt::format("It is number {} in the queue.", place);
}

}  // namespace drover
