#include "dispatcher/dispatcher.hpp"

#include "base/log.hpp"
#include "base/yielder.hpp"
#include "cluster/events.hpp"
#include "dispatcher/assignments.hpp"
#include "dispatcher/images/engine_images.hpp"
#include "dispatcher/images/orders.hpp"
#include "dispatcher/membership.hpp"
#include "dispatcher/reports.hpp"
#include "model/config.hpp"

namespace drover {
namespace {

constexpr Duration time_to_answer = 30s;
constexpr Duration time_to_refresh = 5s;
/// An agent that has a connection says something every 2 s, and gives the connection up after this long a silence.
constexpr Duration silence_of_dead_connection = 5s;
/// Less than a newcomer waits for its first message.
constexpr Duration time_to_prove_life = 3s;
constexpr std::size_t most_image_sources_tried = 3;
/// So that the letters of a large scale-up are not all in memory at once.
constexpr std::size_t most_letter_bytes_at_once = 1U << 20U;
/// News is left to gather for as long as this much comes in each such period.
constexpr std::int64_t flood_size = 500;
constexpr Duration flood_period = 20ms;
constexpr Duration longest_gathering = 4s;

/// `images` are in order.
bool has_image(const Strings& images, std::string_view image) {
  if (std::ranges::binary_search(images, listed_image_name(image))) return true;
  const std::string id = fmt::format("{}{}", image.starts_with("sha256:") ? "" : "sha256:", image);
  const auto next = std::ranges::lower_bound(images, id);
  return looks_like_image_id(image) && next != images.end() && next->starts_with(id);
}

bool runs_image(const State& state, const std::string& node, const std::string& image) {
  const NodeView* view = state.node(node);
  return view != nullptr && std::ranges::any_of(view->members(), [&](const Replica* replica) {
           return may_copy_image_for(*state.revision_of(*replica).revision, image, architecture_of(state, node));
         });
}

/// An agent from before Services had networks refuses a message with these fields.
void leave_out_service_fields(wire::Assignments& message) {
  for (wire::Assignment& assignment : message.replicas) {
    assignment.aliases.clear();
    assignment.awaited_ports.reset();
  }
  for (auto& [uid, status] : message.last_statuses) {
    for (ContainerStatus& container : status.containers) container.listening.clear();
  }
}

/// An agent that does not hold projects to their Quota refuses a message with these fields.
void leave_out_quota_fields(wire::Assignments& message) {
  for (wire::Assignment& assignment : message.replicas) {
    assignment.memory_cap = 0;
    assignment.host_paths.reset();
  }
}

/// An agent that keeps no logs refuses a message with these fields.
void leave_out_log_fields(wire::Assignments& message) {
  for (auto& [key, bundle] : message.bundles) bundle.namespace_uid = bundle.stack = "";
  for (auto& [uid, status] : message.last_statuses) {
    for (ContainerStatus& container : status.containers) container.log_start = container.previous_log_start = {};
  }
}

}  // namespace

Dispatcher::Dispatcher(Cluster& cluster)
    : cluster_(cluster),
      heartbeats_(cluster,
                  [this](const std::string& node) {
                    // If it wakes, it has to connect again, and so tells everything.
                    if (const SessionPtr* session = lookup(sessions_, node);
                        session != nullptr && (*session)->engine_answers)
                      drop(node);
                  }),
      directory_(cluster),
      tasks_(cluster.loop()) {
  cluster.observe(*this);
  tasks_.spawn(keep_sending());
}

void Dispatcher::accept(StreamPtr connection, Peer peer) {
  tasks_.spawn(serve(std::make_shared<Session>(cluster_.loop(), std::move(connection), std::move(peer))));
}

void Dispatcher::drop(const std::string& node) {
  if (const auto entry = sessions_.extract(node)) {
    heartbeats_.tether(entry.key(), false);
    directory_.unsubscribe(entry.key());
    entry.mapped()->is_dropped = true;
    entry.mapped()->dropped.notify();
  }
}

void Dispatcher::reloaded() {
  // Reports may have been lost. An agent that connects again tells everything, and is told everything.
  while (!sessions_.empty()) drop(std::string(sessions_.begin()->first));
}

Task<Result<>> Dispatcher::greet(Session& session) {
  CO_TRY_LET(message, co_await session.channel.receive());
  const auto* hello = std::get_if<wire::Hello>(message.get());
  if (hello == nullptr) co_return fail(Code::bad_request, "it did not say hello");
  if (hello->protocol < wire::oldest_protocol || hello->protocol > wire::protocol_version) {
    co_return fail(Code::bad_request, "the agent speaks protocol {}, and the server {} to {}; {}", hello->protocol,
                   wire::oldest_protocol, wire::protocol_version,
                   hello->protocol > wire::protocol_version ? "upgrade the servers first" : "upgrade the agent");
  }
  if (session.peer.node.empty()) session.peer.node = hello->node;
  if (check_name(hello->node) || hello->node != session.peer.node)
    co_return fail(Code::forbidden, "its certificate is not for the node {}", quote(hello->node));
  session.sends_heartbeats = hello->sends_heartbeats;
  session.is_copy = hello->is_copy;
  session.protocol = hello->protocol;
  // A server that was frozen may have been replaced, and must not tell a node to go back to what it last knew.
  if (hello->sends_heartbeats) CO_TRY(co_await cluster_.confirm());
  co_return check_agent(cluster_.state(), session.peer);
}

Task<Result<bool>> Dispatcher::has_live_agent(std::string node) {
  const SessionPtr* found = lookup(sessions_, node);
  if (found == nullptr || !(*found)->sends_heartbeats) co_return false;
  const SessionPtr session = *found;
  const auto time_left = [&] {
    return session->channel.last_heard() + silence_of_dead_connection - cluster_.loop().uptime();
  };
  if (time_left() <= 0s) co_return false;
  // An agent of any release answers at once about a replica that it does not have.
  const bool has_answered =
      (co_await unless(session->dropped.wait_for(std::min(time_left(), time_to_prove_life)), {},
                       session->channel.attach({.purpose = wire::Purpose::refresh, .uid = "none"})))
          .has_value();
  if (has_answered) co_return true;
  if (session->is_dropped ? !sessions_.contains(node) : time_left() <= 0s) co_return false;
  co_return fail(Code::unavailable, "the node {} has another connection, which may still be in use", node);
}

wire::Refusal Dispatcher::refuse_copy(const Session& session, std::string_view cause) {
  const std::string& name = session.peer.node;
  const SessionPtr* original = lookup(sessions_, name);
  const auto* node = cluster_.state().get<Node>("", name);
  if (node != nullptr && (original == nullptr || !std::exchange((*original)->has_met_copy, true))) {
    Transaction transaction(cluster_);
    record_event(transaction, *node, Severity::warning, "CopyRefused",
                 "refused an agent with a copy of this node's data folder, as from a cloned machine");
    // The refusal holds whether or not the event is stored.
    (void)transaction.commit();
  }
  return {fmt::format("this host is refused as the node {}: {}. To make this host a new node, run drover node leave "
                      "here, and then drover join with a token and another --name",
                      name, cause),
          session.protocol >= 3};
}

Task<std::optional<wire::Refusal>> Dispatcher::admit(Session& session) {
  if (const Result<> greeted = co_await with_timeout(time_to_answer, greet(session)); !greeted)
    co_return wire::Refusal{greeted.error().message};
  const Result<bool> is_taken = co_await has_live_agent(session.peer.node);
  if (!is_taken) co_return wire::Refusal{is_taken.error().message};
  if (*is_taken) {
    co_await cluster_.until_writable();
    co_return refuse_copy(session, "another agent is connected with the same key, as after a machine is cloned");
  }
  // The original may only be cut off or restarting, with its containers running. Fencing is the word that it is not.
  const auto* node = cluster_.state().get<Node>("", session.peer.node);
  if (!session.is_copy || node == nullptr || node->status.capacity.empty() ||
      node->spec.availability == Availability::fenced)
    co_return std::nullopt;
  co_await cluster_.until_writable();
  co_return refuse_copy(session, fmt::format("its data folder is from another machine, which may still be running. If "
                                             "that one is gone for good, run drover node fence {} and start this again",
                                             session.peer.node));
}

Task<> Dispatcher::serve(SessionPtr session) {
  if (const std::optional<wire::Refusal> refusal = co_await admit(*session)) {
    session->channel.send(*refusal);
    (void)co_await with_timeout(time_to_answer, session->channel.receive());
    co_return;
  }
  drop(session->peer.node);
  sessions_[session->peer.node] = session;
  mark(session->peer.node);
  const auto until_dropped = [](Session& watched) -> Task<> {
    while (!watched.is_dropped) co_await watched.dropped.wait();
  };
  co_await first_of(listen(*session), until_dropped(*session));
  if (!session->is_dropped) drop(session->peer.node);
}

Result<> Dispatcher::take(Session& session, wire::Message& message, Scope& contexts) {
  const std::string& node = session.peer.node;
  if (auto* report = std::get_if<wire::Report>(&message)) {
    if (report->images) session.images = std::move(*report->images);
    if (report->collectable) session.collectable = std::move(report->collectable);
    if (report->networks) session.networks = std::move(*report->networks);
    if (report->networks && !old_networks_of(session).empty()) mark(node);
    std::erase_if(holds_, [](const auto& entry) { return entry.second.expired(); });
    std::erase_if(report->replicas, [this](const wire::ReplicaReport& about) { return holds_.contains(about.uid); });
    if (report->node) {
      session.engine_answers = report->node->phase == NodePhase::ready;
      report->node->identity = {session.peer.key, session.peer.is == Peer::Is::node};
      report->node->has_old_agent = session.protocol == 1;
      report->node->agent_protocol = session.protocol;
    }
    Transaction transaction(cluster_);
    record_report(transaction, node, *report);
    TRY(transaction.commit());
    if (report->node && report->node->network.mode != NetworkMode::none)
      directory_.subscribe(node, [&session](auto letter) { session.channel.send_shared(std::move(letter)); });
    if (report->receipt != 0) directory_.take_receipt(node, report->receipt);
  } else if (const auto* request = std::get_if<wire::Attach>(&message)) {
    contexts.spawn(relay_image(node, request->image, session.channel.tunnel_for(*request)));
  } else {
    session.channel.send(wire::Heartbeat{});
  }
  if (session.engine_answers) heartbeats_.heard(node);
  heartbeats_.tether(node, session.engine_answers && !session.sends_heartbeats);
  return {};
}

Task<> Dispatcher::listen(Session& session) {
  Scope contexts(cluster_.loop());
  while (const Result<wire::MessagePtr> message = co_await session.channel.receive()) {
    co_await cluster_.until_writable();
    if (session.is_dropped || !take(session, **message, contexts)) co_return;
  }
}

Task<> Dispatcher::relay_image(std::string asker, std::string image, StreamPtr tunnel) {
  Result<Strings> sources = fail(Code::not_found, "{}", no_node_has_image);
  if (runs_image(cluster_.state(), asker, image))
    sources = co_await EngineImages(cluster_, *this).sources_for(asker, image);
  Strings holders = sources.value_or(Strings());
  // With no tag, the engine would save every tag there is.
  const std::string wanted = looks_like_image_id(image) ? image : listed_image_name(image);
  // Each asker starts with another, so that the work spreads as the image does.
  if (!holders.empty())
    std::ranges::rotate(
        holders, holders.begin() + static_cast<std::ptrdiff_t>(std::hash<std::string>()(asker) % holders.size()));
  holders.resize(std::min(holders.size(), most_image_sources_tried));
  Result<StreamPtr> source = sources ? fail(Code::not_found, "{}", no_node_has_image) : Failure(sources.error());
  for (const std::string& holder : holders) {
    if (!source) source = co_await attach(holder, {.purpose = wire::Purpose::image, .image = wanted});
  }
  if (co_await wire::answer_attach(*tunnel, source ? Result<>() : Failure(source.error())))
    (void)co_await copy_stream(**source, *tunnel);
}

Dispatcher::Session* Dispatcher::mark(const std::string& node) {
  const SessionPtr* session = lookup(sessions_, node);
  if (session == nullptr) return nullptr;
  marked_nodes_.insert(node);
  ++marks_;
  news_.notify();
  return session->get();
}

void Dispatcher::mark(const Replica& replica) {
  if (Session* session = replica.is_assigned() ? mark(replica.spec.node) : nullptr)
    session->untold[replica.meta.uid] = {replica.meta.ns, replica.meta.name};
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
    for (const ObjectPtr& replica : state.list(Replica::info(), quota->meta.ns)) {
      if (has_confined_host_paths(state, *replica->as<Replica>())) mark(*replica->as<Replica>());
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
    if (was == nullptr ? replica->is_assigned() : is_news_for_node(*was, *replica)) mark(*replica);
  } else if (const auto* volume = object.as<Volume>(); volume != nullptr && before != nullptr) {
    if (volume->meta.is_being_deleted()) mark(volume->status.node);
    if (volume->status.seen != before->as<Volume>()->status.seen) mark_users(*volume);
  } else if (const auto* workload = object.as<Workload>(); workload != nullptr && before != nullptr) {
    if (workload->spec.at_most.has_value() == before->as<Workload>()->spec.at_most.has_value()) return;
    for (const Replica* member : cluster_.state().replicas_of(*workload).all) mark(*member);
  } else if (object.as<Secret>() != nullptr || (object.as<Revision>() != nullptr && before != nullptr)) {
    changed_inputs_.push_back(change.after ? change.after : change.before);
    news_.notify();
  } else if (const auto* network = object.as<Network>(); network != nullptr && !change.after) {
    for (const std::string& node : holders_of_network(network->spec.engine_name)) mark(node);
  } else if (object.as<Node>() != nullptr && !change.after) {
    drop(object.meta.name);
  }
}

wire::Assignments Dispatcher::news_for(Session& session) const {
  const State& state = cluster_.state();
  wire::Assignments message{.complete = std::exchange(session.is_new, false)};
  const auto untold = std::exchange(session.untold, {});
  if (message.complete) {
    message.cluster = cluster_.identity().id;
    if (const NodeView* view = state.node(session.peer.node)) {
      for (const Replica* replica : view->members()) {
        if (replica->is_assigned()) add_assignment(state, *replica, message);
      }
    }
  } else {
    for (const auto& [uid, names] : untold) {
      const auto* replica = state.get<Replica>(names.first, names.second);
      replica != nullptr && replica->meta.uid == uid ? add_assignment(state, *replica, message)
                                                     : message.withdrawn.push_back(uid);
    }
  }
  if (const auto* node = state.get<Node>("", session.peer.node))
    add_image_orders(state, *node, session.protocol, message);
  for (const Volume* volume : state.volumes_being_destroyed_on(session.peer.node))
    message.destroy[volume->meta.uid] = volume->on_engine().engine_name;
  message.old_networks = old_networks_of(session);
  if (session.protocol < wire::log_keeping_protocol) leave_out_log_fields(message);
  if (session.protocol < 3) leave_out_service_fields(message);
  if (session.protocol < 3) leave_out_quota_fields(message);
  return message;
}

Task<> Dispatcher::let_news_gather() {
  // In a large scale-up, a letter for each replica would cost more than placing it.
  const Duration deadline = cluster_.loop().uptime() + longest_gathering;
  while (std::exchange(marks_, 0) >= flood_size && cluster_.loop().uptime() < deadline) {
    co_await sleep(flood_period);
    co_await cluster_.until_writable();
    co_await yield();
  }
}

Task<> Dispatcher::send_news_to(std::span<const std::string> nodes) {
  Yielder yielder(cluster_.loop());
  while (!nodes.empty()) {
    std::vector<std::pair<SessionPtr, std::string>> letters;
    for (std::size_t bytes = 0; !nodes.empty() && bytes < most_letter_bytes_at_once; nodes = nodes.subspan(1)) {
      if (yielder.is_due()) co_await yielder.rest();
      if (const SessionPtr* session = lookup(sessions_, nodes.front()))
        bytes += letters.emplace_back(*session, wire::encode_message(news_for(**session))).second.size();
    }
    // After a failure the state is loaded anew, which drops every session.
    if (!co_await cluster_.durable()) co_return;
    for (auto& [session, letter] : letters) session->channel.send_encoded(std::move(letter));
    if (!nodes.empty()) co_await yielder.rest();
  }
}

Task<> Dispatcher::keep_sending() {
  while (true) {
    while (marked_nodes_.empty() && changed_inputs_.empty()) co_await news_.wait();
    co_await let_news_gather();
    Yielder yielder(cluster_.loop());
    for (const ObjectPtr& input : std::exchange(changed_inputs_, {})) {
      if (yielder.is_due()) co_await yielder.rest();
      for (const Replica* reader : readers_of(cluster_.state(), *input)) mark(*reader);
      for (const Replica* user : replicas_affected_by(cluster_.state(), *input)) mark(*user);
    }
    const Strings nodes(marked_nodes_.begin(), marked_nodes_.end());
    marked_nodes_.clear();
    co_await send_news_to(nodes);
  }
}

Task<Result<StreamPtr>> Dispatcher::attach(std::string node, wire::Attach request) {
  const SessionPtr* found = lookup(sessions_, node);
  if (found == nullptr) co_return fail(Code::unavailable, "the node {} is not connected", node);
  const SessionPtr session = *found;
  co_return co_await with_timeout(time_to_answer, session->channel.attach(std::move(request)));
}

Task<> Dispatcher::refresh(std::string node, std::string uid) {
  (void)co_await with_timeout(time_to_refresh,
                              attach(std::move(node), {.purpose = wire::Purpose::refresh, .uid = std::move(uid)}));
}

Dispatcher::Hold Dispatcher::hold(const std::string& uid) {
  Hold held = holds_[uid].lock();
  if (!held) holds_[uid] = held = std::make_shared<bool>();
  return held;
}

Strings Dispatcher::engines_where(const std::function<bool(const Session&)>& holds) const {
  Strings nodes;
  for (const auto& [node, session] : sessions_) {
    const auto* known = cluster_.state().get<Node>("", node);
    if (session->engine_answers && known != nullptr && !known->is_simulated() && holds(*session)) nodes.push_back(node);
  }
  return nodes;
}

Strings Dispatcher::engines() const {
  return engines_where([](const Session& /*any*/) { return true; });
}

Strings Dispatcher::holders_of_image(std::string_view image) const {
  return engines_where([image](const Session& session) { return has_image(session.images, image); });
}

Strings Dispatcher::images_on(std::string_view node) const {
  const SessionPtr* session = lookup(sessions_, node);
  return session == nullptr ? Strings() : (*session)->images;
}

const wire::CollectableImages* Dispatcher::collectable_images_on(std::string_view node) const {
  const SessionPtr* session = lookup(sessions_, node);
  if (session == nullptr) return nullptr;
  const std::optional<wire::CollectableImages>& collectable = (*session)->collectable;
  return collectable ? &*collectable : nullptr;
}

Strings Dispatcher::holders_of_network(std::string_view name) const {
  return engines_where([name](const Session& session) { return session.networks.contains(name); });
}

NameMap<std::string> Dispatcher::old_networks_of(const Session& session) const {
  NameMap<std::string> old;
  for (const auto& [name, uid] : session.networks) {
    const Network* network = cluster_.state().network_called(name);
    if (!uid.empty() && (network == nullptr || network->meta.uid != uid)) old[name] = uid;
  }
  return old;
}

std::size_t Dispatcher::count_images() const {
  std::set<std::string_view> ids;
  for (const auto& [node, session] : sessions_)
    std::ranges::copy_if(session->images, std::inserter(ids, ids.end()),
                         [](std::string_view image) { return image.starts_with("sha256:"); });
  return ids.size();
}

bool Dispatcher::has_strange_network(std::string_view name) const {
  return !engines_where([name](const Session& session) {
            const std::string* uid = lookup(session.networks, name);
            return uid != nullptr && uid->empty();
          }).empty();
}

}  // namespace drover
