#include "cli/workloads/follow/started_replicas.hpp"

#include "cli/client/targets.hpp"
#include "cli/output.hpp"

namespace drover {

StartedReplicas::StartedReplicas(Client& client, Loop& loop, const Job& job, Follow follow)
    : client_(client),
      workload_{&Workload::info(), job.meta.ns, job.workload_name()},
      follow_(std::move(follow)),
      tasks_(loop) {}

Exit StartedReplicas::watch() { return race(read_events(), until_task_fails()); }

Exit StartedReplicas::read_events() {
  ListWatcher watcher(client_, {"GET", Replica::info().path(workload_.ns),
                                selector_query("", fmt::format("{}={}", owner_field, workload_.name))});
  while (true) {
    CO_TRY_LET(event, co_await watcher.next());
    if (event.type == "DELETED") {
      running_.erase(Peek(event.object)["metadata"]["name"].text());
    } else if (event.type == "LISTED") {
      running_.clear();
      for (const Peek replica : Peek(event.object)["items"].items()) notice(replica);
    } else {
      notice(Peek(event.object));
    }
  }
}

Exit StartedReplicas::until_task_fails() {
  while (outcome_) co_await closed_.wait();
  co_return Failure(outcome_.error());
}

Task<Result<>> StartedReplicas::finish() {
  for (const json::object& replica : (co_await replicas_of(client_, workload_)).value_or(std::vector<json::object>()))
    notice(Peek(replica));
  while (open_ > 0) co_await closed_.wait();
  co_return outcome_;
}

std::string StartedReplicas::running(std::optional<std::int64_t> index) const {
  const auto chosen = std::ranges::min_element(
      running_, {}, [&](const auto& entry) { return std::pair(entry.second != index, entry.second); });
  return chosen == running_.end() || (index && chosen->second != *index) ? "" : chosen->first;
}

void StartedReplicas::notice(Peek document) {
  const std::shared_ptr<const Replica> replica = typed<Replica>(document.members()).value_or(nullptr);
  if (!replica || !replica->spec.run) return;
  const std::string& name = replica->meta.name;
  const ReplicaStatus& status = replica->status;
  const std::string stop = document["spec"]["stop"]["reason"].text();
  if (stop.starts_with("seized") && told_.insert(name + stop).second)
    say_to_stderr(fmt::format("{} was {}.", name, stop));
  if (status.reason == ReplicaReason::pulling && told_.insert(name).second) say_to_stderr(status.message);
  running_.erase(name);
  if (status.containers.empty() || status.containers.front().started == Time()) return;
  if (!replica->is_lost() && std::ranges::any_of(status.containers, &ContainerStatus::running))
    running_[name] = replica->spec.run->index;
  if (!followed_.insert(name).second) return;
  ++open_;
  tasks_.spawn(run_task(replica));
}

Task<> StartedReplicas::run_task(std::shared_ptr<const Replica> replica) {
  const Result<> followed = co_await follow_(std::move(replica));
  if (outcome_) outcome_ = followed;
  --open_;
  closed_.notify();
}

}  // namespace drover
