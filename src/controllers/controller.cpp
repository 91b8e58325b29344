#include "controllers/controller.hpp"

#include "base/yielder.hpp"
#include "cluster/deletion.hpp"
#include "cluster/events.hpp"
#include "cluster/stacks.hpp"
#include "controllers/jobs.hpp"
#include "controllers/reconcile.hpp"
#include "controllers/scale_requests.hpp"
#include "model/config.hpp"
#include "model/definition.hpp"
#include "state/stacks.hpp"

namespace drover {
namespace {

/// Deadlines are times of day, and that clock can be set while we sleep.
constexpr Duration longest_sleep = 1min;
constexpr Duration reservation_pause = 100ms;
/// What planning a workload costs even if nothing comes of it, in changes.
constexpr std::int64_t effort_of_a_look = 40;

/// Whether its status has news from outside the plan: other values, the victims' names, or a failed replica's log.
bool has_answer(const Workload& before, const Workload& after) {
  return before.status.revision != after.status.revision || !same(before.status.victims, after.status.victims) ||
         (after.status.rollout.phase == RolloutPhase::failing &&
          before.status.rollout.until != after.status.rollout.until);
}

/// The best priority among its replicas that wait for room, which may have terms of their own.
std::int64_t urgency_of(const State& state, const Workload& workload) {
  const ReplicaGroup& group = state.replicas_of(workload);
  std::int64_t best = workload.spec.is_manual() ? worst_priority : state.priority_of(workload);
  if (!workload.spec.is_manual() && group.in_batches == 0) return best;
  for (const ReplicaSet* some : {&group.pending, &group.idle}) {
    for (const Replica* replica : *some) {
      if (!replica->is_placed() || replica->spec.start) best = std::min(best, state.priority_of(*replica));
    }
  }
  return best;
}

/// With no `name`, among the orphans.
bool has_stopping_replicas(const State& state, const std::string& ns, const std::string& name) {
  if (name.empty()) return !state.orphans_in(ns).stopping.empty();
  const auto* workload = state.get<Workload>(ns, name);
  return workload != nullptr && !state.replicas_of(*workload).stopping.empty();
}

}  // namespace

Controller::Controller(Cluster& cluster) : cluster_(cluster), tasks_(cluster.loop()) {
  cluster.observe(*this);
  reloaded();
  tasks_.spawn(run());
  tasks_.spawn(expire_events());
}

void Controller::reloaded() {
  for (const ObjectPtr& ns : cluster_.state().list(Namespace::info())) marked_.emplace(ns->meta.name, "");
  for (const ObjectPtr& workload : cluster_.state().list(Workload::info()))
    marked_.emplace(workload->meta.ns, workload->meta.name);
  for (const ObjectPtr& request : cluster_.state().list(ScaleRequest::info()))
    marked_.emplace(request->meta.ns, request->title());
  for (const ObjectPtr& job : cluster_.state().list(Job::info())) marked_.emplace(job->meta.ns, job->title());
  for (const ObjectPtr& stack : cluster_.state().list(Stack::info())) marked_.emplace(stack->meta.ns, stack->title());
  // The request that deleted one goes through its objects in slices, and may have been cut short.
  for (const ObjectPtr& definition : cluster_.state().list(Definition::info())) {
    if (definition->meta.is_being_deleted()) marked_.emplace("", qualified("definition", definition->meta.name));
  }
  work_.notify();
}

void Controller::mark_owner(const Replica& replica) {
  marked_.emplace(replica.meta.ns, replica.owner() == nullptr ? "" : replica.owner()->name);
  if (replica.owner() != nullptr) return;
  for (const Workload* adopter : cluster_.state().workloads_with_selector(replica.meta.ns))
    marked_.emplace(replica.meta.ns, adopter->meta.name);
}

void Controller::mark_for_node(const std::string& name) {
  nodes_changed_ = true;
  if (const NodeView* view = cluster_.state().node(name)) {
    for (const Replica* replica : view->replicas) mark_owner(*replica);
  }
}

void Controller::mark_owning_job(const Object& object) {
  for (const OwnerReference& owner : *object.meta.owners) {
    if (owner.kind != Job::info().name) continue;
    const auto* job = cluster_.state().get<Job>(object.meta.ns, owner.name);
    if (job == nullptr) continue;
    marked_.emplace(job->meta.ns, job->title());
    // Its schedule may be waiting for the last replica to exit.
    for (const OwnerReference& maker : *job->meta.owners) marked_.emplace(job->meta.ns, qualified("job", maker.name));
  }
}

void Controller::mark_for_job(const Job& job) {
  marked_.emplace(job.meta.ns, job.title());
  if (!job.status.workload.empty()) marked_.emplace(job.meta.ns, job.status.workload);
  mark_owning_job(job);
  for (const Job* later : cluster_.state().jobs_after(job.meta.ns, job.meta.name))
    marked_.emplace(job.meta.ns, later->title());
  // It may have been all that kept those from being cleaned up.
  for (const std::string& name : job.spec.after) marked_.emplace(job.meta.ns, qualified("job", name));
}

void Controller::mark_work(const Object& object) {
  if (object.as<Workload>() != nullptr) marked_.emplace(object.meta.ns, object.meta.name);
  if (object.as<Job>() != nullptr) marked_.emplace(object.meta.ns, object.title());
}

void Controller::mark_related(const Change& change) {
  const Object& object = change.object();
  if (object.as<Replica>() != nullptr) return;
  for (const Object* awaiter : cluster_.state().awaiters_of(object)) mark_work(*awaiter);
  if (const auto* stack = object.as<Stack>()) {
    marked_.emplace(object.meta.ns, object.title());
    if (change.before && (change.before->as<Stack>()->spec.is_stopped || stack->spec.is_stopped)) {
      for (const Object* work : work_of(cluster_.state(), *stack)) mark_work(*work);
    }
  }
  const std::string_view left = change.before ? stack_of(*change.before) : "";
  if (!left.empty() && (!change.after || stack_of(*change.after) != left))
    marked_.emplace(object.meta.ns, qualified("stack", left));
}

void Controller::changed(const Change& change) {
  const Object& object = change.object();
  if (object.as<Event>() != nullptr || object.as<Autoscaler>() != nullptr) return;
  mark_related(change);
  if (const auto* replica = object.as<Replica>()) {
    mark_owner(*replica);
    if (change.before && change.after && !same(*change.before->meta.owners, *replica->meta.owners))
      mark_owner(*change.before->as<Replica>());
    // One that is placed or relabelled may be the company that another's affinity asks for.
    const Replica* before = change.before ? change.before->as<Replica>() : nullptr;
    const bool is_new_company = replica->is_placed() && (before == nullptr || !before->is_placed() ||
                                                         *before->meta.labels != *replica->meta.labels);
    const bool has_let_go =
        before != nullptr && (before->is_idle() != replica->is_idle() || before->is_placed() != replica->is_placed());
    // One that has become ready may have taken its workload above the floor that kept it from being seized.
    const bool may_be_spared = before != nullptr && before->is_ready() != replica->is_ready() && !waiting_.empty() &&
                               cluster_.state().owner_of(*replica) != nullptr &&
                               cluster_.state().floor_of(*cluster_.state().owner_of(*replica)) > 0;
    way_may_be_clear_ |= !change.after || replica->is_stopping() || is_new_company || has_let_go || may_be_spared;
    replicas_changed_ = true;
    room_was_freed_ |=
        before != nullptr && before->is_placed() && !before->is_idle() && (!change.after || replica->is_idle());
  } else if (object.as<ScaleRequest>() != nullptr) {
    marked_.emplace(object.meta.ns, object.title());
  } else if (const auto* job = object.as<Job>()) {
    mark_for_job(*job);
  } else if (object.as<Workload>() != nullptr) {
    mark_owning_job(object);
    // A Job may have been waiting for the name.
    if (!change.after && object.meta.name.starts_with("job-"))
      marked_.emplace(object.meta.ns, qualified("job", object.meta.name.substr(4)));
    const bool only_status = change.before && change.after &&
                             change.before->meta.generation == object.meta.generation &&
                             change.before->meta.deleted == object.meta.deleted &&
                             change.before->meta.by_project == object.meta.by_project &&
                             !has_answer(*change.before->as<Workload>(), *object.as<Workload>());
    if (!only_status) marked_.emplace(object.meta.ns, object.meta.name);
    way_may_be_clear_ |= !only_status;
  } else {
    if (object.as<Node>() != nullptr) mark_for_node(object.meta.name);
    for (const Workload* reader : cluster_.state().readers_of(object))
      marked_.emplace(reader->meta.ns, reader->meta.name);
    if (const auto* batch = object.as<Batch>()) marked_.emplace(object.meta.ns, batch->spec.workload);
    way_may_be_clear_ = true;
  }
  // It may have been the last thing that a namespace's deletion waited for.
  if (!object.meta.ns.empty() && (!change.after || object.as<Volume>() != nullptr)) marked_.emplace(object.meta.ns, "");
  work_.notify();
}

void Controller::set_alarm(const Key& key, std::optional<Time> time) {
  if (const auto old = alarm_of_.extract(key)) alarms_.erase({old.mapped(), key});
  if (!time) return;
  alarm_of_.emplace(key, *time);
  alarms_.emplace(*time, key);
}

void Controller::mark_due(Time now) {
  while (!alarms_.empty() && alarms_.begin()->first <= now) {
    const Key key = alarms_.begin()->second;
    set_alarm(key, std::nullopt);
    marked_.insert(key);
  }
  if (std::exchange(nodes_changed_, false)) {
    for (const Workload* workload : cluster_.state().node_following_workloads())
      marked_.emplace(workload->meta.ns, workload->meta.name);
  }
  if (std::exchange(way_may_be_clear_, false)) marked_.insert(waiting_.begin(), waiting_.end());
  if (std::exchange(replicas_changed_, false)) marked_.insert(scaling_.begin(), scaling_.end());
}

std::vector<Controller::Key> Controller::take_marked() {
  room_was_freed_ = false;
  std::vector<std::tuple<std::int64_t, Time, Key>> ranked;
  for (const Key& key : std::exchange(marked_, {})) {
    const auto* workload = cluster_.state().get<Workload>(key.first, key.second);
    const Job* job = workload == nullptr ? nullptr : cluster_.state().job_of(*workload);
    ranked.emplace_back(workload == nullptr ? usual_priority : urgency_of(cluster_.state(), *workload),
                        job == nullptr ? Time() : job->meta.created, key);
  }
  std::ranges::sort(ranked);
  std::vector<Key> keys;
  keys.reserve(ranked.size());
  for (auto& [priority, age, key] : ranked) keys.push_back(std::move(key));
  return keys;
}

void Controller::advance_request(const Key& key, std::string_view name) {
  Transaction transaction(cluster_);
  const auto latest = [&] { return cluster_.state().get<ScaleRequest>(key.first, name); };
  const std::optional<Time> later = latest() == nullptr ? std::nullopt : advance_scale(transaction, *latest());
  if (!transaction.commit()) return;
  marked_.erase(key);
  set_membership(scaling_, key,
                 latest() != nullptr && latest()->status.phase == ScalePhase::running ? Sign::in : Sign::out);
  set_alarm(key, later);
}

void Controller::advance_job(const Key& key, std::string_view name) {
  Transaction transaction(cluster_);
  const auto* job = cluster_.state().get<Job>(key.first, name);
  const std::optional<Time> later = job == nullptr ? std::nullopt : drover::advance_job(transaction, *job);
  if (transaction.commit()) set_alarm(key, later);
}

void Controller::advance_stack(const Key& key, std::string_view name) {
  Transaction transaction(cluster_);
  const auto* stack = cluster_.state().get<Stack>(key.first, name);
  const bool waits = stack != nullptr && clear_out(transaction, *stack);
  if (transaction.commit()) set_membership(scaling_, key, waits ? Sign::in : Sign::out);
}

void Controller::advance_definition(const Key& key, std::string_view name) {
  const auto* definition = cluster_.state().get<Definition>("", name);
  if (definition == nullptr || !definition->meta.is_being_deleted()) return;
  Transaction transaction(cluster_);
  if (!delete_object(transaction, *definition, {.budget = largest_step})) return;
  const bool has_more = transaction.mark() >= largest_step;
  if (transaction.commit() && has_more) marked_.insert(key);
}

void Controller::reconcile_one(const Key& key) {
  // Other namespaces may be waiting for the room of what is stopping.
  if (cluster_.is_reserved(key.first) && !has_stopping_replicas(cluster_.state(), key.first, key.second))
    return set_alarm(key, cluster_.loop().now() + reservation_pause);
  if (key.second.starts_with("definition/")) return advance_definition(key, split(key.second, '/').back());
  if (key.second.starts_with("stack/")) return advance_stack(key, split(key.second, '/').back());
  if (const auto title = cut(key.second, '/'))
    return title->first == "job" ? advance_job(key, title->second) : advance_request(key, title->second);
  // Those before it in the queue have yet to be offered that room.
  if (const auto* workload = cluster_.state().get<Workload>(key.first, key.second);
      room_was_freed_ && workload != nullptr && workload->spec.is_job() &&
      !cluster_.state().replicas_of(*workload).pending.empty()) {
    marked_.insert(key);
    return;
  }
  Transaction transaction(cluster_);
  const Reconciled result = reconcile(transaction, key.first, key.second, largest_step);
  // If the store has failed, `reloaded` marks everything again.
  if (!transaction.commit()) return;
  // Its own changes have marked it, and it has seen those.
  set_membership(marked_, key, result.unfinished ? Sign::in : Sign::out);
  set_membership(waiting_, key,
                 std::ranges::all_of(result.summary.blocked_reasons,
                                     [](const BlockedReason& one) { return one.reason == "Ended"; })
                     ? Sign::out
                     : Sign::in);
  set_alarm(key, result.look_again);
}

Task<> Controller::run() {
  while (true) {
    const Time now = cluster_.loop().now();
    mark_due(now);
    if (marked_.empty()) {
      co_await (alarms_.empty() ? work_.wait() : work_.wait_for(std::min(alarms_.begin()->first - now, longest_sleep)));
      continue;
    }
    std::int64_t effort = 0;
    Yielder yielder(cluster_.loop());
    for (const Key& key : take_marked()) {
      co_await cluster_.until_writable();
      const std::int64_t before = cluster_.revision();
      reconcile_one(key);
      // Small workloads go several at a time, so that each node gets one message for them all.
      effort += cluster_.revision() - before + effort_of_a_look;
      if (effort < largest_step && !yielder.is_due()) continue;
      effort = 0;
      co_await yielder.rest();
    }
    co_await yield();
  }
}

Task<> Controller::expire_events() {
  while (true) {
    co_await cluster_.until_writable();
    Duration pause = event_lifetime;
    {
      Transaction transaction(cluster_);
      if (const std::optional<Time> next = trim_events(transaction)) pause = *next - transaction.now();
      (void)transaction.commit();
    }
    co_await sleep(std::clamp<Duration>(pause, 1s, event_lifetime));
  }
}

}  // namespace drover
