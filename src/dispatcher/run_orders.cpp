#include "dispatcher/run_orders.hpp"

#include <algorithm>
#include <chrono>

#include "base/encoding.hpp"
#include "state/tenancy.hpp"

namespace drover {
namespace {

/// PyTorch's default. It is below the range from which Linux picks the ports of outgoing connections.
constexpr std::int64_t usual_master_port = 29'500;
constexpr std::int64_t master_ports_on_a_host = 400;

std::string whole_seconds(Duration duration) { return std::to_string(duration / 1s); }

std::int64_t master_port_of(const Job& job) {
  if (job.spec.replica_template.network_mode() != "host") return usual_master_port;
  // Gangs on the hosts' network share its ports.
  return usual_master_port + read_big_endian(hash_of(job.meta.uid)) % master_ports_on_a_host;
}

/// `init_process_group` reads the plain names, for one process on each node. `torchrun` reads those with `PET_` as the
/// defaults of its flags, and sets the plain ones anew for the processes that it starts.
void add_gang_variables(const Job& job, const Replica& replica, NameMap<std::string>& variables) {
  const Run& run = *replica.spec.run;
  const auto set = [&](std::string_view names, const std::string& value) {
    for (const std::string_view name : split(names, ' ')) variables[std::string(name)] = value;
  };
  if (!run.master.empty()) set("MASTER_ADDR PET_MASTER_ADDR", run.master);
  set("MASTER_PORT PET_MASTER_PORT", std::to_string(master_port_of(job)));
  set("RANK NODE_RANK GROUP_RANK PET_NODE_RANK", std::to_string(run.index));
  set("WORLD_SIZE NNODES PET_NNODES", std::to_string(job.spec.wanted()));
  set("LOCAL_RANK", "0");
  set("LOCAL_WORLD_SIZE", "1");
  set("PET_NPROC_PER_NODE", std::to_string(std::max<std::size_t>(replica.spec.gpus.size(), 1)));
}

}  // namespace

Boxed<wire::RunOrders> run_orders_for(const State& state, const Replica& replica) {
  const Workload* owner = replica.spec.run && !replica.is_idle() ? state.owner_of(replica) : nullptr;
  const Job* job = owner == nullptr ? nullptr : state.job_of(*owner);
  Boxed<wire::RunOrders> orders;
  if (job == nullptr) return orders;
  const Run& run = *replica.spec.run;
  NameMap<std::string>& variables = orders.ensure().variables;
  variables["DROVER_JOB_NAME"] = job->meta.name;
  variables["DROVER_RESTART_COUNT"] = std::to_string(run.restarts);
  variables["DROVER_CHECKPOINT_SECONDS"] =
      whole_seconds(within_stop_time(state, replica, job->spec.stop_policy()).timeout);
  if (const std::optional<Duration>& limit = job->spec.time_limit)
    variables["DROVER_JOB_END_TIME"] = whole_seconds((run.started + *limit).time_since_epoch());
  if (job->spec.checkpoint) orders->stop_signal = name_of(job->spec.checkpoint->signal);
  orders->is_of_gang = job->spec.nodes.has_value();
  if (orders->is_of_gang) add_gang_variables(*job, replica, variables);
  return orders;
}

}  // namespace drover
