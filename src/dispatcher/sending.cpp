// The Dispatcher's outgoing side: which nodes a change concerns, and the assignments that they are then sent.

#include "base/yielder.hpp"
#include "dispatcher/assignments.hpp"
#include "dispatcher/dispatcher.hpp"
#include "dispatcher/images/orders.hpp"
#include "model/cluster_server.hpp"
#include "model/config.hpp"
#include "state/indexes/volumes.hpp"

namespace drover {
namespace {

/// So that the messages of a large scale-up are not all in memory at once.
constexpr std::size_t most_message_bytes_at_once = 1U << 20U;
/// Changes are left to gather for as long as this much comes in each such period.
constexpr std::int64_t flood_size = 500;
constexpr Duration flood_period = 20ms;
constexpr Duration longest_gathering = 4s;
/// No running container waits for these. Sending them sooner would have the writer store their reports while it still
/// places the rest.
constexpr Duration longest_gathering_of_new_replicas = 30s;

}  // namespace

Dispatcher::Session* Dispatcher::mark(const std::string& node) {
  const SessionPtr* session = lookup(sessions_, node);
  if (session == nullptr) return nullptr;
  marked_nodes_.insert(node);
  ++marks_;
  has_only_new_replicas_ = false;
  has_work_.notify();
  return session->get();
}

void Dispatcher::mark(const Replica& replica) {
  if (Session* session = replica.is_assigned() ? mark(replica.spec.node) : nullptr)
    session->unsent.push_back({replica.meta.uid, replica.meta.ns, replica.meta.name});
}

void Dispatcher::mark_users(const Volume& volume) {
  const NodeView* view = cluster_.state().node(volume.status.node);
  if (view == nullptr) return;
  for (const Replica* replica : view->members()) {
    if (cluster_.state().uses(*replica, volume)) mark(*replica);
  }
}

void Dispatcher::mark_users(const Quota* before, const Quota* after) {
  const auto paths_of = [](const Quota* quota) {
    return quota == nullptr ? std::vector<AllowedPath>() : quota->spec.allow.host_paths;
  };
  if (same(paths_of(before), paths_of(after))) return;
  // Where one project may write bears on the links that any other's replica may follow.
  const State& state = cluster_.state();
  for (const ObjectPtr& quota : state.list(Quota::info())) {
    if (paths_of(quota->as<Quota>()).empty()) continue;
    for (const Replica* replica : state.view<Replica>(quota->meta.ns)) {
      if (has_confined_host_paths(state, *replica)) mark(*replica);
    }
  }
}

void Dispatcher::changed(const Change& change) {
  const Object& object = change.object();
  if (object.as<Quota>() != nullptr)
    return mark_users(change.before ? change.before->as<Quota>() : nullptr,
                      change.after ? object.as<Quota>() : nullptr);
  const Object* before = change.after ? change.before.get() : nullptr;
  if (const auto* replica = object.as<Replica>()) {
    const Replica* was = before == nullptr ? nullptr : before->as<Replica>();
    const bool had_only_new_replicas = has_only_new_replicas_;
    if (was == nullptr ? replica->is_assigned() : changes_assignment(*was, *replica)) mark(*replica);
    if (was == nullptr) has_only_new_replicas_ = had_only_new_replicas;
  } else if (const auto* volume = object.as<Volume>(); volume != nullptr && before != nullptr) {
    if (volume->meta.is_being_deleted()) mark(volume->status.node);
    const Volume& was = *before->as<Volume>();
    if (volume->status.seen != was.status.seen || !volume->status.standby != !was.status.standby) mark_users(*volume);
  } else if (const auto* workload = object.as<Workload>(); workload != nullptr && before != nullptr) {
    if (workload->spec.at_most.has_value() == before->as<Workload>()->spec.at_most.has_value()) return;
    for (const Replica* member : cluster_.state().replicas_of(*workload).all) mark(*member);
  } else if (object.as<Secret>() != nullptr || (object.as<Revision>() != nullptr && before != nullptr)) {
    changed_inputs_.push_back(change.after ? change.after : change.before);
    has_work_.notify();
  } else if (const auto* network = object.as<Network>(); network != nullptr && !change.after) {
    for (const std::string& node : nodes_with_network(network->spec.engine_name)) mark(node);
  } else if (object.as<Node>() != nullptr && !change.after) {
    drop(object.meta.name);
  } else if (const auto* server = object.as<ClusterServer>()) {
    if (before != nullptr && before->as<ClusterServer>()->status.facts.address == server->status.facts.address) return;
    for (const auto& [node, session] : sessions_) tell_of_servers(*session);
  }
}

wire::Assignments Dispatcher::delta_for(Session& session) const {
  const State& state = cluster_.state();
  wire::Assignments message{.complete = std::exchange(session.is_new, false)};
  auto unsent = std::exchange(session.unsent, {});
  std::ranges::sort(unsent);
  unsent.erase(std::unique(unsent.begin(), unsent.end()), unsent.end());
  if (message.complete) {
    message.cluster = cluster_.identity().id;
    if (const NodeView* view = state.node(session.peer.node)) {
      for (const Replica* replica : view->members()) {
        if (replica->is_assigned()) add_assignment(state, *replica, message);
      }
    }
  } else {
    for (const auto& [uid, ns, name] : unsent) {
      const auto* replica = state.get<Replica>(ns, name);
      if (replica != nullptr && replica->meta.uid == uid) {
        add_assignment(state, *replica, message);
      } else {
        message.withdrawn.push_back(uid);
      }
    }
  }
  if (const auto* node = state.get<Node>("", session.peer.node)) add_image_orders(state, *node, message);
  for (const Volume* volume : state.index<VolumeIndex>().being_destroyed_on(session.peer.node))
    message.destroy[volume->meta.uid] = volume->on_engine().engine_name;
  message.old_networks = old_networks_of(session);
  return message;
}

Task<> Dispatcher::wait_out_flood() {
  // In a large scale-up, a message for each replica would cost more than placing it.
  const auto has_patience = [this, began = cluster_.loop().uptime()] {
    const bool can_wait = has_only_new_replicas_ && changed_inputs_.empty();
    return cluster_.loop().uptime() - began < (can_wait ? longest_gathering_of_new_replicas : longest_gathering);
  };
  while (std::exchange(marks_, 0) >= flood_size && has_patience()) {
    co_await sleep(flood_period);
    co_await cluster_.until_writable();
    co_await yield();
  }
}

Task<> Dispatcher::send_deltas_to(std::span<const std::string> nodes) {
  Yielder yielder(cluster_.loop());
  while (!nodes.empty()) {
    std::vector<std::pair<SessionPtr, std::string>> messages;
    for (std::size_t bytes = 0; !nodes.empty() && bytes < most_message_bytes_at_once; nodes = nodes.subspan(1)) {
      if (yielder.is_due()) co_await yielder.rest();
      if (const SessionPtr* session = lookup(sessions_, nodes.front()))
        bytes += messages.emplace_back(*session, wire::encode_message(delta_for(**session))).second.size();
    }
    // After a failure the state is loaded anew, which drops every session.
    if (!co_await cluster_.durable()) co_return;
    for (auto& [session, message] : messages) session->channel.send_encoded(std::move(message));
    if (!nodes.empty()) co_await yielder.rest();
  }
}

Task<> Dispatcher::keep_sending() {
  while (true) {
    while (marked_nodes_.empty() && changed_inputs_.empty()) co_await has_work_.wait();
    co_await wait_out_flood();
    Yielder yielder(cluster_.loop());
    for (const ObjectPtr& input : std::exchange(changed_inputs_, {})) {
      if (yielder.is_due()) co_await yielder.rest();
      for (const Replica* reader : readers_of(cluster_.state(), *input)) mark(*reader);
      for (const Replica* user : replicas_affected_by(cluster_.state(), *input)) mark(*user);
    }
    const Strings nodes(marked_nodes_.begin(), marked_nodes_.end());
    marked_nodes_.clear();
    has_only_new_replicas_ = true;
    co_await send_deltas_to(nodes);
  }
}

}  // namespace drover
