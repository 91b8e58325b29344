#include "controllers/controller.hpp"

#include "base/yielder.hpp"
#include "cluster/deletion.hpp"
#include "cluster/events.hpp"
#include "cluster/stacks.hpp"
#include "controllers/scaling/scale_requests.hpp"
#include "controllers/workloads/jobs.hpp"
#include "controllers/workloads/pools.hpp"
#include "controllers/workloads/reconcile.hpp"
#include "lifecycle/state.hpp"
#include "model/config.hpp"
#include "model/definition.hpp"
#include "model/lease.hpp"
#include "model/network_policy.hpp"
#include "plan/pools.hpp"
#include "state/stacks.hpp"

namespace drover {
namespace {

/// Deadlines are times of day, and that clock can be set while we sleep.
constexpr Duration longest_sleep = 1min;
constexpr Duration reservation_pause = 100ms;
constexpr Duration pool_pause = 1s;
/// What planning a workload costs even if nothing comes of it, in changes.
constexpr std::int64_t effort_of_a_look = 40;
constexpr std::int64_t effort_of_a_turn = 1'000;

/// Whether the workload's status has an answer from outside the plan: other values, the victims' names, or a failed
/// replica's log.
bool has_answer(const Workload& before, const Workload& after) {
  return before.status.revision != after.status.revision || !same(before.status.victims, after.status.victims) ||
         !same(before.status.choices, after.status.choices) ||
         (after.status.rollout.phase == RolloutPhase::failing &&
          before.status.rollout.until != after.status.rollout.until);
}

/// Whether the object may have kept other owners' replicas off the nodes of its own.
bool is_anti_affine(const Object& object) {
  if (const auto* workload = object.as<Workload>()) return workload->spec.placement.is_anti_affine_to();
  if (const auto* batch = object.as<Batch>()) return batch->status.terms.placement.is_anti_affine_to();
  const auto* revision = object.as<Revision>();
  return revision != nullptr && revision->spec.terms && revision->spec.terms->placement.is_anti_affine_to();
}

/// Whether a change to a replica could let another owner's replica fit. `before` or `after` is null if there is none.
bool may_free_room(const State& state, const Replica* before, const Replica* after) {
  if (before == nullptr) return false;
  if (after == nullptr || after->is_stopping() || (holds_room(*before) && !holds_room(*after))) return true;
  // An affinity or a priority may no longer hold for it.
  if (*before->meta.labels != *after->meta.labels || !same(*before->meta.owners, *after->meta.owners)) return true;
  // The replica's workload may now be above the floor that kept it from being seized.
  const Workload* owner = before->is_ready() == after->is_ready() ? nullptr : state.owner_of(*after);
  return owner != nullptr && state.floor_of(*owner) > 0;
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
  const State& state = cluster_.state();
  queue_.clear();
  job_turns_.reorder();
  for (const ObjectPtr& ns : state.list(Namespace::info())) mark(Sort::orphans, ns->meta.name);
  for (const auto& [sort, kind] :
       {std::pair(Sort::workload, &Workload::info()), std::pair(Sort::job, &Job::info()),
        std::pair(Sort::scale_request, &ScaleRequest::info()), std::pair(Sort::stack, &Stack::info())}) {
    for (const ObjectPtr& object : state.list(*kind)) marked_.insert(Key::of(sort, *object));
  }
  // The request that deleted a Definition goes through its objects in slices, and may have been cut short.
  for (const ObjectPtr& definition : state.list(Definition::info())) {
    if (definition->meta.is_being_deleted()) marked_.insert(Key::of(Sort::definition, *definition));
  }
  work_.notify();
}

void Controller::mark(Sort sort, const std::string& ns, std::string_view name) {
  marked_.insert({sort, ns, std::string(name)});
}

void Controller::mark_owner(const Replica& replica) {
  if (replica.owner() != nullptr) return mark(Sort::workload, replica.meta.ns, replica.owner()->name);
  mark(Sort::orphans, replica.meta.ns);
  for (const Workload* adopter : cluster_.state().workloads_with_selector(replica.meta.ns)) mark_work(*adopter);
}

void Controller::mark_owning_job(const Object& object) {
  for (const OwnerReference& owner : *object.meta.owners) {
    if (owner.kind != Job::info().name) continue;
    const auto* job = cluster_.state().get<Job>(object.meta.ns, owner.name);
    if (job == nullptr) continue;
    mark_work(*job);
    // The Job's schedule may be waiting for the last replica to exit.
    for (const OwnerReference& maker : *job->meta.owners) mark(Sort::job, job->meta.ns, maker.name);
  }
}

void Controller::mark_work(const Object& object) {
  if (object.as<Workload>() != nullptr) marked_.insert(Key::of(Sort::workload, object));
  if (object.as<Job>() != nullptr) marked_.insert(Key::of(Sort::job, object));
}

void Controller::mark_related(const Change& change) {
  const Object& object = change.object();
  for (const Object* awaiter : cluster_.state().awaiters_of(object)) mark_work(*awaiter);
  if (const auto* stack = object.as<Stack>()) {
    marked_.insert(Key::of(Sort::stack, object));
    if (change.before && (change.before->as<Stack>()->spec.is_stopped || stack->spec.is_stopped)) {
      for (const Object* work : work_of(cluster_.state(), *stack)) mark_work(*work);
    }
  }
  const std::string_view left = change.before ? stack_of(*change.before) : "";
  if (!left.empty() && (!change.after || stack_of(*change.after) != left)) mark(Sort::stack, object.meta.ns, left);
}

void Controller::replica_changed(const Change& change, const Replica& replica) {
  const Replica* before = change.before ? change.before->as<Replica>() : nullptr;
  const Replica* after = change.after ? &replica : nullptr;
  mark_owner(replica);
  if (before != nullptr && !same(*before->meta.owners, *replica.meta.owners)) mark_owner(*before);
  replicas_changed_ = true;
  const bool has_left = before != nullptr && holds_room(*before) && (after == nullptr || after->is_idle());
  const bool has_arrived = after != nullptr && holds_room(*after) && (before == nullptr || !holds_room(*before));
  has_room_to_offer_ |= has_left;
  if (has_left || has_arrived) job_turns_.reorder();
  if (may_free_room(cluster_.state(), before, after)) events_.insert(ClusterEvent::room_freed);
  if (has_arrived) events_.insert(ClusterEvent::neighbour_arrived);
}

void Controller::workload_changed(const Change& change, const Workload& workload) {
  constexpr std::string_view job_prefix = "job-";
  const Metadata& meta = workload.meta;
  mark_owning_job(workload);
  // A Job may have been waiting for the name.
  if (!change.after && meta.name.starts_with(job_prefix)) mark(Sort::job, meta.ns, meta.name.substr(job_prefix.size()));
  const Workload* before = change.before ? change.before->as<Workload>() : nullptr;
  const bool is_edited = before == nullptr || !change.after || before->meta.generation != meta.generation ||
                         before->meta.deleted != meta.deleted || before->meta.by_project != meta.by_project;
  if (!is_edited && !has_answer(*before, workload)) return;
  // A ScaleRequest may be waiting for the hook.
  replicas_changed_ |= !workload.status.choices.empty();
  mark_work(workload);
  const bool has_new_rules = is_edited && before != nullptr && is_anti_affine(*before);
  events_.insert(has_new_rules ? ClusterEvent::rules_changed : ClusterEvent::object_changed);
}

void Controller::job_changed(const Change& change, const Job& job) {
  const Job* before = change.before ? change.before->as<Job>() : nullptr;
  if (before != nullptr && !same(before->status.booking, job.status.booking)) {
    job_turns_.reorder();
    has_room_to_offer_ |= before->status.booking.has_value();
  }
  mark_work(job);
  if (!job.status.workload.empty()) mark(Sort::workload, job.meta.ns, job.status.workload);
  mark_owning_job(job);
  for (const Job* later : cluster_.state().jobs_after(job.meta.ns, job.meta.name)) mark_work(*later);
  // This Job may have been all that kept the earlier ones from being cleaned up.
  for (const std::string& name : job.spec.after) mark(Sort::job, job.meta.ns, name);
}

void Controller::node_changed(const Node& node) {
  events_.insert(ClusterEvent::node_changed);
  if (const NodeView* view = cluster_.state().node(node.meta.name)) {
    for (const Replica* replica : view->replicas) mark_owner(*replica);
  }
}

void Controller::other_changed(const Change& change) {
  const Object& object = change.object();
  for (const Workload* reader : cluster_.state().readers_of(object)) mark_work(*reader);
  if (const auto* batch = object.as<Batch>()) mark(Sort::workload, object.meta.ns, batch->spec.workload);
  // A Revision's images may have been pinned, which decides the nodes that can run it.
  if (object.as<Revision>() != nullptr && change.before && change.after) {
    for (const OwnerReference& owner : *object.meta.owners) mark(Sort::workload, object.meta.ns, owner.name);
  }
  const bool has_new_rules = object.as<Quota>() != nullptr || object.as<NetworkPolicy>() != nullptr ||
                             object.as<Network>() != nullptr || (change.before && is_anti_affine(*change.before));
  events_.insert(has_new_rules ? ClusterEvent::rules_changed : ClusterEvent::object_changed);
}

void Controller::changed(const Change& change) {
  const Object& object = change.object();
  if (object.as<Event>() != nullptr || object.as<Lease>() != nullptr) return;
  if (const auto* autoscaler = object.as<Autoscaler>()) {
    for (const ObjectPtr& side : {change.before, change.after}) {
      if (side && !side->as<Autoscaler>()->status.counts.empty())
        mark(Sort::workload, autoscaler->meta.ns, side->as<Autoscaler>()->spec.workload);
    }
    return work_.notify();
  }
  if (object.as<Replica>() == nullptr) mark_related(change);
  if (const auto* replica = object.as<Replica>()) {
    replica_changed(change, *replica);
  } else if (const auto* workload = object.as<Workload>()) {
    workload_changed(change, *workload);
  } else if (const auto* job = object.as<Job>()) {
    job_changed(change, *job);
  } else if (const auto* node = object.as<Node>()) {
    node_changed(*node);
  } else if (object.as<ScaleRequest>() != nullptr) {
    marked_.insert(Key::of(Sort::scale_request, object));
  } else {
    other_changed(change);
  }
  // The object may have been the last thing that a namespace's deletion waited for.
  if (!object.meta.ns.empty() && (!change.after || object.as<Volume>() != nullptr)) mark(Sort::orphans, object.meta.ns);
  work_.notify();
}

void Controller::set_alarm(const Key& key, std::optional<Time> time) {
  if (const auto old = alarm_of_.extract(key)) alarms_.erase({old.mapped(), key});
  if (!time) return;
  alarm_of_.emplace(key, *time);
  alarms_.emplace(*time, key);
}

void Controller::note_news_for_pools(Time now) {
  const Key key{Sort::pools};
  const Time due = std::clamp(pools_tended_ + pool_pause, now, now + pool_pause);
  if (const Time* set = lookup(alarm_of_, key); set == nullptr || *set > due) set_alarm(key, due);
}

void Controller::begin_round(Time now) {
  const State& state = cluster_.state();
  if (has_pools(state) && (!events_.empty() || !marked_.empty())) note_news_for_pools(now);
  while (!alarms_.empty() && alarms_.begin()->first <= now) {
    const Key key = alarms_.begin()->second;
    set_alarm(key, std::nullopt);
    marked_.insert(key);
  }
  if (events_.contains(ClusterEvent::node_changed)) {
    for (const Workload* workload : state.node_following_workloads()) mark_work(*workload);
  }
  if (std::exchange(has_room_to_offer_, false)) events_.insert(ClusterEvent::room_freed);
  for (const ClusterEvent event : std::exchange(events_, {})) wake(event);
  if (std::exchange(replicas_changed_, false)) marked_.insert(awaiting_replicas_.begin(), awaiting_replicas_.end());
  // The pools come after all other work, which so has the first offer of the free room.
  if (marked_.erase({Sort::pools}) > 0) round_.emplace(QueuePlace{.priority = worst_priority + 1}, Sort::pools);
  for (const Key& key : std::exchange(marked_, {})) {
    join_round(key.sort == Sort::workload ? QueuePlace::of(state, key.ns, key.name)
                                          : QueuePlace{.ns = key.ns, .name = key.name},
               key.sort);
  }
}

void Controller::join_round(const QueuePlace& place, Sort sort, bool is_offer) {
  const State& state = cluster_.state();
  const auto* workload = sort == Sort::workload ? state.get<Workload>(place.ns, place.name) : nullptr;
  const Job* job = workload == nullptr ? nullptr : state.job_of(*workload);
  if (job == nullptr || job->status.has_ended() || job->meta.is_being_deleted()) {
    round_.emplace(place, sort);
  } else {
    job_turns_.add(state, *job, {place, is_offer});
  }
}

void Controller::wake(ClusterEvent event) {
  // Under new rules a Job may belong in another line, which only a turn of its own finds out.
  const bool is_offer = event != ClusterEvent::rules_changed;
  for (const QueuePlace& woken : queue_.wake(event)) {
    const Key key = Key::of(woken);
    join_round(key.sort == Sort::workload ? QueuePlace::of(cluster_.state(), key.ns, key.name) : woken, key.sort,
               is_offer);
  }
}

std::optional<Controller::Key> Controller::next_turn() {
  while (true) {
    const std::int64_t before = round_.empty() ? worst_priority + 1 : round_.begin()->first.priority;
    const std::optional<JobTurns::Turn> turn = job_turns_.take(cluster_.state(), cluster_.loop().now(), before);
    if (!turn) break;
    // Those before this Job in the queue are to be offered the room first.
    if (std::exchange(has_room_to_offer_, false)) {
      events_.erase(ClusterEvent::room_freed);
      join_round(turn->place, Sort::workload, turn->is_offer);
      wake(ClusterEvent::room_freed);
      continue;
    }
    const std::optional<SchedulingQueue::Woken> instead = turn->is_offer ? queue_.pass_over(turn->place) : std::nullopt;
    if (!instead) return Key::of(turn->place);
    for (const QueuePlace& next : *instead) join_round(next, Sort::workload, true);
  }
  if (round_.empty()) return std::nullopt;
  const auto [place, sort] = std::move(round_.extract(round_.begin()).value());
  return Key{sort, place.ns, place.name};
}

void Controller::advance_request(const Key& key) {
  Transaction transaction(cluster_);
  const auto latest = [&] { return cluster_.state().get<ScaleRequest>(key.ns, key.name); };
  const std::optional<Time> later = latest() == nullptr ? std::nullopt : advance_scale(transaction, *latest());
  if (!transaction.commit()) return;
  marked_.erase(key);
  set_membership(awaiting_replicas_, key,
                 latest() != nullptr && latest()->status.phase == ScalePhase::running ? Sign::in : Sign::out);
  set_alarm(key, later);
}

void Controller::advance_job(const Key& key) {
  Transaction transaction(cluster_);
  const auto* job = cluster_.state().get<Job>(key.ns, key.name);
  const std::optional<Time> later = job == nullptr ? std::nullopt : drover::advance_job(transaction, *job);
  if (transaction.commit()) set_alarm(key, later);
}

void Controller::advance_stack(const Key& key) {
  Transaction transaction(cluster_);
  const auto* stack = cluster_.state().get<Stack>(key.ns, key.name);
  const bool waits = stack != nullptr && clear_out(transaction, *stack);
  if (transaction.commit()) set_membership(awaiting_replicas_, key, waits ? Sign::in : Sign::out);
}

void Controller::advance_definition(const Key& key) {
  const auto* definition = cluster_.state().get<Definition>("", key.name);
  if (definition == nullptr || !definition->meta.is_being_deleted()) return;
  Transaction transaction(cluster_);
  if (!delete_object(transaction, *definition, {.budget = largest_step})) return;
  const bool has_more = transaction.mark() >= largest_step;
  if (transaction.commit() && has_more) marked_.insert(key);
}

void Controller::advance_pools(const Key& key) {
  // Room that has come free during this round is offered to the other work in the next.
  if (has_room_to_offer_ || events_.contains(ClusterEvent::node_changed) ||
      events_.contains(ClusterEvent::rules_changed)) {
    marked_.insert(key);
    return;
  }
  Transaction transaction(cluster_);
  pools_tended_ = transaction.now();
  const std::optional<Time> later = tend_pools(transaction);
  if (transaction.commit()) set_alarm(key, later);
}

void Controller::reconcile_replicas(const Key& key) {
  Transaction transaction(cluster_);
  const Reconciled result =
      reconcile(transaction, key.ns, key.name, largest_step, Seizing::allowed, VictimsHooks::asked);
  // If the store has failed, `reloaded` marks everything again.
  if (!transaction.commit()) return;
  // The workload's own changes have marked it, and its last plan has seen those.
  set_membership(marked_, key, result.unfinished ? Sign::in : Sign::out);
  set_alarm(key, result.look_again);
  // The next in its line joins this round, so that nothing later in the queue gets the room first.
  for (const QueuePlace& next : queue_.record(cluster_.state(), key.ns, key.name, result.summary.blocked_reasons))
    join_round(next, Sort::workload, true);
  // So does a Job that has only made way for others.
  if (result.has_yielded) join_round(QueuePlace::of(cluster_.state(), key.ns, key.name), Sort::workload);
}

void Controller::take_turn(const Key& key) {
  const bool is_about_replicas = key.sort == Sort::workload || key.sort == Sort::orphans;
  // Other namespaces may be waiting for the room of what is stopping.
  if (cluster_.is_reserved(key.ns) && !(is_about_replicas && has_stopping_replicas(cluster_.state(), key.ns, key.name)))
    return set_alarm(key, cluster_.loop().now() + reservation_pause);
  switch (key.sort) {
    case Sort::orphans:
    case Sort::workload:
      return reconcile_replicas(key);
    case Sort::job:
      return advance_job(key);
    case Sort::scale_request:
      return advance_request(key);
    case Sort::stack:
      return advance_stack(key);
    case Sort::definition:
      return advance_definition(key);
    case Sort::pools:
      return advance_pools(key);
  }
}

Task<> Controller::run() {
  while (true) {
    const Time now = cluster_.loop().now();
    begin_round(now);
    if (round_.empty() && job_turns_.empty()) {
      co_await (alarms_.empty() ? work_.wait() : work_.wait_for(std::min(alarms_.begin()->first - now, longest_sleep)));
      continue;
    }
    std::int64_t effort = 0;
    Yielder yielder(cluster_.loop());
    while (!round_.empty() || !job_turns_.empty()) {
      co_await cluster_.until_writable();
      const std::int64_t before = cluster_.revision();
      if (const std::optional<Key> key = next_turn()) take_turn(*key);
      // Small workloads go several at a time, so that each node gets one message for them all.
      effort += cluster_.revision() - before + effort_of_a_look;
      if (effort < effort_of_a_turn && !yielder.is_due()) continue;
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
