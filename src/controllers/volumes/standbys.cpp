#include "controllers/volumes/standbys.hpp"

#include "base/held_names.hpp"
#include "cluster/events.hpp"
#include "controllers/volumes/beginning.hpp"
#include "controllers/volumes/destinations.hpp"
#include "state/indexes/transfers.hpp"

namespace drover {
namespace {

constexpr Duration sweep_period = 5s;
constexpr Duration longest_retry_pause = 30s;
/// A failover that has begun and failed would most likely fail again.
constexpr Duration pause_between_failovers = 5min;

bool has_copies(const Node& node) {
  const auto first = node.status.volumes.lower_bound(copy_volume_prefix);
  return first != node.status.volumes.end() && first->first.starts_with(copy_volume_prefix);
}

bool is_in_transfer(const State& state, const DataGroup& group) {
  return std::ranges::any_of(group.volumes, [&](const Volume* volume) {
    return state.index<TransferIndex>().of(volume->meta.ns, volume->meta.name) != nullptr;
  });
}

bool is_node_ready(const State& state, const std::string& name) {
  const auto* node = state.get<Node>("", name);
  return node != nullptr && node->is_ready();
}

/// Null if it has been deleted, or is bound to another node by now.
const Volume* unmoved(const State& state, const Volume& volume) {
  const auto* now = state.get<Volume>(volume.meta.ns, volume.meta.name);
  return now != nullptr && now->meta.uid == volume.meta.uid && now->status.node == volume.status.node ? now : nullptr;
}

}  // namespace

Standbys::Standbys(Cluster& cluster, Dispatcher& nodes) : cluster_(cluster), nodes_(nodes), tasks_(cluster.loop()) {
  cluster.observe(*this);
  reloaded();
}

void Standbys::reloaded() {
  tasks_.cancel();
  tended_.clear();
  nodes_with_copies_.clear();
  for (const Volume* volume : cluster_.state().view<Volume>()) follow(*volume);
  for (const Node* node : cluster_.state().view<Node>()) follow(*node);
  tasks_.spawn(keep_sweeping());
}

void Standbys::follow(const Object& object) {
  if (const auto* volume = object.as<Volume>()) {
    if ((volume->spec.standby || volume->status.standby) &&
        tended_.insert(qualified(object.meta.ns, object.meta.name)).second)
      tasks_.spawn(tend(object.meta.ns, object.meta.name));
  } else if (const auto* node = object.as<Node>(); node != nullptr && has_copies(*node)) {
    nodes_with_copies_.insert(node->meta.name);
    has_copies_.notify();
  }
}

void Standbys::changed(const Change& change) {
  const Object& object = change.object();
  if (change.after) follow(object);
  const auto* volume = object.as<Volume>();
  const auto* node = object.as<Node>();
  // The end of one refresh is no news to the others.
  const bool concerns_standbys =
      (volume != nullptr &&
       (!change.before || !change.after || change.before->meta.generation != object.meta.generation ||
        change.before->as<Volume>()->status.node != volume->status.node)) ||
      (node != nullptr && (!node->is_ready() || !node->takes_replicas()));
  if (concerns_standbys) changed_.notify();
}

Task<> Standbys::tend(std::string ns, std::string name) {
  Tending tending;
  while (true) {
    co_await cluster_.until_writable();
    const ObjectPtr object = cluster_.state().find(Volume::info(), ns, name);
    if (!object || (!object->as<Volume>()->spec.standby && !object->as<Volume>()->status.standby)) break;
    const Duration rest = co_await tend_once(*object->as<Volume>(), tending);
    if (rest > 0s) co_await changed_.wait_for(std::min(rest, sweep_period));
  }
  tended_.erase(qualified(ns, name));
}

void Standbys::fail_over_if_due(const Volume& volume, const StandbyPolicy& policy, Tending& tending) {
  const auto* node = cluster_.state().get<Node>("", volume.status.node);
  const StandbyStatus& standby = volume.status.standby.or_default();
  const Time now = cluster_.loop().now();
  if (node == nullptr || node->spec.availability != Availability::fenced || policy.failover != Failover::on_fence ||
      now < tending.next_failover)
    return;
  const Duration age = now - standby.taken;
  Result<TransferPtr> begun =
      fail(Code::conflict, "the copy is older than maxAge; to use it, run: drover volume failover {} -n {}",
           volume.meta.name, volume.meta.ns);
  if (policy.oldest == 0s || age <= policy.oldest || standby.node.empty())
    begun = begin_failover(cluster_, volume, Decider::policy);
  tending.next_failover = now + (begun ? pause_between_failovers : std::min(policy.every, longest_retry_pause));
  if (!begun) record_failure({.volumes = {std::make_shared<Volume>(volume)}}, "no failover: " + begun.error().message);
}

Result<std::string> Standbys::node_for(const DataGroup& group, const StandbyPolicy& policy, const std::string& present,
                                       const Strings& full_nodes) {
  if (const std::optional<std::string> tie = group.tie_to_node()) return fail(Code::conflict, "{}", *tie);
  // After a failover or a move to the node that the policy names, any other is better than none.
  if (!policy.node.empty() && policy.node != group.node) {
    if (const std::optional<std::string> objection = objection_to_node(cluster_, group, policy.node))
      return fail(Code::conflict, "{}", *objection);
    return policy.node;
  }
  // A copy is not made anew elsewhere because its node is cordoned, full or away for a moment.
  const auto* node = cluster_.state().get<Node>("", present);
  if (node != nullptr && present != group.node && !node->is_lost() && node->spec.availability <= Availability::cordoned)
    return present;
  return choose_node_for(cluster_, group, full_nodes);
}

Task<Duration> Standbys::tend_once(const Volume& volume, Tending& tending) {
  const State& state = cluster_.state();
  const DataGroup group = DataGroup::of(state, volume);
  if (is_in_transfer(state, group)) co_return 1s;
  if (group.standby_policy() == nullptr) {
    // The replicas that tied it to a Volume with a policy may have gone with their node, and then the copy is needed.
    if (!is_node_ready(state, group.node)) co_return sweep_period;
    Transaction transaction(cluster_);
    transaction.edit(volume, [](Volume& next) { next.status.standby.reset(); });
    co_return transaction.commit() ? 0s : 1s;
  }
  if (!volume.spec.standby || group.standby_policy() != &*volume.spec.standby || !volume.status.seen)
    co_return sweep_period;
  const StandbyPolicy& policy = *volume.spec.standby;
  if (!is_node_ready(state, group.node)) {
    fail_over_if_due(volume, policy, tending);
    co_return 1s;
  }
  tending.next_failover = {};
  const StandbyStatus& standby = volume.status.standby.or_default();
  const Time now = cluster_.loop().now();
  const bool is_misplaced = !policy.node.empty() && policy.node != group.node && policy.node != standby.node;
  Time due = is_misplaced ? now : std::min(standby.taken, now) + policy.every;
  if (!standby.failure.empty()) due = tending.tried + std::min(policy.every, longest_retry_pause);
  if (due > now) co_return due - now;
  if (!nodes_.is_connected(group.node)) co_return 1s;

  tending.tried = now;
  Refresh copies{.longest_pause = policy.longest_pause};
  for (const Volume* member : group.volumes) {
    if (member->status.seen) copies.volumes.push_back(std::make_shared<Volume>(*member));
  }
  CopyRoute& route = tending.route;
  const Result<std::string> node =
      node_for(group, policy, standby.node.empty() ? route.to : standby.node, tending.full_nodes);
  Result<> refreshed = node.map([](const std::string& /*name*/) {});
  if (node) {
    if (route.from != group.node || route.to != *node) route = {group.node, *node};
    copies.route = route;
    refreshed = co_await unless(until_overtaken(volume), {Code::expired, "it was overtaken"}, refresh(copies));
    route = copies.route;
  } else {
    // Room may have been made on any of them by the next try.
    tending.full_nodes.clear();
  }
  if (!refreshed && refreshed.error().code == Code::too_large)
    tending.full_nodes.push_back(std::exchange(route, {}).to);
  co_await cluster_.until_writable();
  if (!refreshed && refreshed.error().code != Code::expired) record_failure(copies, refreshed.error().message);
  co_return 100ms;
}

Task<> Standbys::until_overtaken(const Volume& volume) {
  const State& state = cluster_.state();
  for (const Volume* now = unmoved(state, volume);
       now != nullptr && now->meta.generation == volume.meta.generation && is_node_ready(state, now->status.node) &&
       !is_in_transfer(state, DataGroup::of(state, *now));
       now = unmoved(state, volume))
    co_await changed_.wait_for(250ms);
}

wire::DataTask Standbys::task_for(const Volume& volume, const std::string& node) const {
  const StandbyStatus& standby = volume.status.standby.or_default();
  return {.volume = volume.on_engine(),
          .copy = copy_name_for(cluster_.identity(), volume.meta.uid),
          .kept_generation = standby.node == node ? standby.generation : ""};
}

Task<Result<>> Standbys::pass_while_paused(Refresh& copies, std::string generation) {
  std::unique_ptr<NodeTask> pause;
  if (copies.longest_pause > 0s) {
    wire::DataTask task{.action = wire::DataAction::pause, .limit = copies.longest_pause};
    for (const auto& volume : copies.volumes) task.volumes.push_back(volume->on_engine().engine_name);
    CO_TRY_LET(started, co_await NodeTask::start(nodes_, copies.route.from, task));
    CO_TRY(co_await started->first_news());
    pause = std::move(started);
  }
  copies.taken = cluster_.loop().now();
  Scope thawing(cluster_.loop());
  const auto thaw = [&pause]() -> Task<> { (void)co_await pause->end_data(); };
  bool is_thawed = false;
  Signal thawed;
  // A pass that counts on frozen files must not go on once they are not.
  const auto watch_pause = [&]() -> Task<Result<bool>> {
    CO_TRY(co_await pause->outcome());
    is_thawed = true;
    thawed.notify();
    co_await forever();
    co_return false;
  };
  const auto passes = [&]() -> Task<Result<bool>> {
    bool are_equal = true;
    for (const auto& volume : copies.volumes) {
      wire::DataTask task = task_for(*volume, copies.route.to);
      task.generation = generation;
      task.is_frozen = pause != nullptr;
      // The containers need not wait for the other node's disk.
      const auto on_sent = [&] {
        if (pause && volume == copies.volumes.back()) thawing.spawn(thaw());
      };
      CO_TRY_LET(is_equal, co_await copy_pass(nodes_, copies.route, std::move(task), nullptr, on_sent));
      are_equal &= is_equal;
    }
    while (pause && !is_thawed) co_await thawed.wait();
    co_return are_equal;
  };
  if (!pause) co_return (co_await passes()).map([](bool /*are_equal*/) {});
  CO_TRY_LET(was_still, co_await race(passes(), watch_pause()));
  if (!was_still) co_return fail(Code::failed, "files changed while the containers were frozen");
  copies.consistency = Consistency::paused;
  co_return {};
}

Task<Result<>> Standbys::refresh(Refresh& copies) {
  HeldNames filling(being_filled_);
  for (const auto& volume : copies.volumes) filling.add(qualified(copies.route.to, task_for(*volume, "").copy));
  Semaphore::Turn turn(slots_);
  co_await turn.wait();
  // From here on the replicas do not start after a reboot without a server's word, which the node must know first.
  for (const auto& volume : copies.volumes) {
    const Volume* now = unmoved(cluster_.state(), *volume);
    if (now == nullptr || now->status.standby) continue;
    Transaction transaction(cluster_);
    transaction.edit(*now, [](Volume& next) { next.status.standby.emplace(); });
    CO_TRY(transaction.commit());
  }
  // A pass may drop the generation before the kept one, so the store must not name that one any more.
  CO_TRY(co_await cluster_.durable());
  CO_TRY(co_await cluster_.confirm());
  // The first copy takes long, and much may have changed by its end.
  const bool is_first = copies.volumes.front()->status.standby.or_default().node != copies.route.to;
  for (int passes = is_first ? 2 : 1; passes > 0; --passes) {
    for (const auto& volume : copies.volumes)
      CO_TRY(co_await copy_pass(nodes_, copies.route, task_for(*volume, copies.route.to)));
  }
  const std::string generation =
      fmt::format("{}-{}", cluster_.revision(), cluster_.loop().now().time_since_epoch().count());
  CO_TRY(co_await pass_while_paused(copies, generation));
  co_await cluster_.until_writable();
  CO_TRY(record_copies(copies, generation));
  for (const auto& volume : copies.volumes)
    CO_TRY(co_await bring_images_for(cluster_.state(), nodes_, *volume, copies.route.to));
  co_return {};
}

Result<> Standbys::record_copies(const Refresh& copies, const std::string& generation) {
  Transaction transaction(cluster_);
  for (const auto& volume : copies.volumes) {
    const Volume* now = unmoved(cluster_.state(), *volume);
    if (now == nullptr || cluster_.state().index<TransferIndex>().of(now->meta.ns, now->meta.name) != nullptr)
      return fail(Code::expired, "it was overtaken");
    if (now->status.standby.or_default().node != copies.route.to)
      record_event(transaction, *now, Severity::normal, "StandbyReady", "has a standby copy on " + copies.route.to);
    transaction.edit(*now, [&](Volume& next) {
      next.status.standby.emplace({copies.route.to, copies.taken, copies.consistency, generation});
    });
  }
  return transaction.commit();
}

void Standbys::record_failure(const Refresh& copies, const std::string& why) {
  Transaction transaction(cluster_);
  for (const auto& volume : copies.volumes) {
    const Volume* now = unmoved(cluster_.state(), *volume);
    if (now == nullptr || now->status.standby.or_default().failure == why) continue;
    record_event(transaction, *now, Severity::warning, "StandbyFailed", why);
    transaction.edit(*now, [&](Volume& next) { next.status.standby.ensure().failure = why; });
  }
  (void)transaction.commit();
}

bool Standbys::is_wanted(const std::string& node, const std::string& copy) const {
  const State& state = cluster_.state();
  const Identity& identity = cluster_.identity();
  if (being_filled_.contains(qualified(node, copy))) return true;
  for (const VolumeTransfer* transfer : state.index<TransferIndex>().bound_for(node)) {
    const auto is_its_copy = [&](const TransferredVolume& volume) {
      return copy_name_for(identity, *transfer, volume) == copy;
    };
    if (std::ranges::any_of(transfer->status.volumes, is_its_copy)) return true;
  }
  return std::ranges::any_of(tended_, [&](const std::string& key) {
    const auto [ns, name] = cut(key, '/').value_or(std::pair("", ""));
    const auto* volume = state.get<Volume>(ns, name);
    if (volume == nullptr || !volume->status.standby) return false;
    // What a first copy has got so far is kept for its next try.
    const std::string& holder = volume->status.standby->node;
    return (holder == node || (holder.empty() && volume->status.node != node)) &&
           copy_name_for(identity, volume->meta.uid) == copy;
  });
}

Task<> Standbys::keep_sweeping() {
  while (true) {
    while (nodes_with_copies_.empty()) co_await has_copies_.wait();
    co_await sleep(sweep_period);
    // Another cluster may share a node's engine.
    const std::string own_prefix = copy_name_for(cluster_.identity(), "");
    for (const std::string& name : std::set<std::string>(nodes_with_copies_)) {
      const ObjectPtr node = cluster_.state().find(Node::info(), "", name);
      if (!node || !has_copies(*node->as<Node>())) nodes_with_copies_.erase(name);
      if (!node || !node->as<Node>()->is_ready()) continue;
      for (const auto& [copy, user] : node->as<Node>()->status.volumes) {
        if (!copy.starts_with(own_prefix) || is_wanted(name, copy)) continue;
        if (!co_await cluster_.durable() || !co_await cluster_.confirm() || is_wanted(name, copy)) continue;
        (void)co_await run_on_node(nodes_, name, {.action = wire::DataAction::drop, .volume = {copy}});
      }
      co_await yield();
    }
  }
}

}  // namespace drover
