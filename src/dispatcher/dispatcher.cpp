#include "dispatcher/dispatcher.hpp"

#include "cluster/transaction.hpp"
#include "dispatcher/reports.hpp"
#include "dispatcher/uploads.hpp"
#include "state/indexes/networks.hpp"
#include "state/servers.hpp"

namespace drover {
namespace {

constexpr Duration time_to_refresh = 5s;

/// `images` are in order.
bool has_image(const Strings& images, std::string_view image) {
  if (std::ranges::binary_search(images, listed_image_name(image))) return true;
  const std::string id = fmt::format("{}{}", image.starts_with("sha256:") ? "" : "sha256:", image);
  const auto next = std::ranges::lower_bound(images, id);
  return looks_like_image_id(image) && next != images.end() && next->starts_with(id);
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
  const SessionPtr session = any_session_of(node);
  if (!session) return;
  heartbeats_.set_in_process(node, false);
  directory_.unsubscribe(node);
  sessions_.erase(session->peer.node);
  outdated_sessions_.erase(session->peer.node);
  session->is_dropped = true;
  session->dropped.notify();
}

Dispatcher::SessionPtr Dispatcher::any_session_of(std::string_view node) const {
  const SessionPtr* session = lookup(sessions_, node);
  if (session == nullptr) session = lookup(outdated_sessions_, node);
  return session == nullptr ? nullptr : *session;
}

void Dispatcher::reloaded() {
  // Reports may have been lost. An agent that connects again tells everything, and is told everything.
  while (!sessions_.empty()) drop(std::string(sessions_.begin()->first));
}

Task<> Dispatcher::serve(SessionPtr session) {
  if (const std::optional<wire::Refusal> refusal = co_await admit(*session)) {
    session->channel.send(*refusal);
    (void)co_await with_timeout(time_to_answer, session->channel.receive());
    co_return;
  }
  drop(session->peer.node);
  const auto until_dropped = [](Session& watched) -> Task<> {
    while (!watched.is_dropped) co_await watched.dropped.wait();
  };
  if (session->protocol < wire::protocol_version) {
    outdated_sessions_[session->peer.node] = session;
    co_await first_of(keep_outdated_agent_alive(*session), until_dropped(*session));
  } else {
    sessions_[session->peer.node] = session;
    mark(session->peer.node);
    tell_of_servers(*session);
    co_await first_of(listen(*session), until_dropped(*session));
  }
  if (!session->is_dropped) drop(session->peer.node);
}

Result<> Dispatcher::take(Session& session, wire::Message& message, Scope& relays) {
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
      report->node->has_old_agent = false;
      report->node->agent_protocol = session.protocol;
    }
    Transaction transaction(cluster_);
    record_report(transaction, node, *report);
    TRY(transaction.commit());
    if (report->node && report->node->network.mode != NetworkMode::none)
      directory_.subscribe(node, std::move(report->directory),
                           [&session](auto message) { session.channel.send_shared(std::move(message)); });
    if (report->receipt != 0) directory_.take_receipt(node, report->receipt);
  } else if (const auto* request = std::get_if<wire::Attach>(&message)) {
    StreamPtr tunnel = session.channel.tunnel_for(*request);
    relays.spawn(request->purpose == wire::Purpose::upload
                     ? send_upload_to_node(cluster_, node, request->upload, std::move(tunnel))
                     : arrange_image_copy(node, *request, std::move(tunnel)));
  } else if (const auto* servers = std::get_if<wire::Servers>(&message)) {
    session.pin = servers->pin;
  } else {
    session.channel.send(wire::Heartbeat{});
  }
  if (session.engine_answers) heartbeats_.heard(node);
  heartbeats_.set_in_process(node, session.engine_answers && !session.sends_heartbeats);
  return {};
}

void Dispatcher::tell_of_servers(Session& session) const {
  if (session.peer.is == Peer::Is::node)
    session.channel.send(wire::Servers{server_addresses(cluster_.state()), cluster_.identity().pin});
}

bool Dispatcher::has_newest_authority(std::string_view node) const {
  const SessionPtr* session = lookup(sessions_, node);
  return session != nullptr && (*session)->pin == cluster_.identity().pin;
}

Task<> Dispatcher::listen(Session& session) {
  Scope relays(cluster_.loop());
  while (const Result<wire::MessagePtr> message = co_await session.channel.receive()) {
    co_await cluster_.until_writable();
    if (session.is_dropped || !take(session, **message, relays)) co_return;
  }
}

Task<Result<StreamPtr>> Dispatcher::attach(std::string node, wire::Attach request) {
  const SessionPtr* found = lookup(sessions_, node);
  if (found == nullptr) {
    const auto* known = cluster_.state().get<Node>("", node);
    if (known != nullptr && known->status.phase == NodePhase::outdated)
      co_return fail(Code::unavailable, "the node {} is Outdated: {}", node, known->status.message);
    co_return fail(Code::unavailable, "the node {} is not connected", node);
  }
  const SessionPtr session = *found;
  Result<StreamPtr> tunnel = co_await with_timeout(time_to_answer, session->channel.attach(std::move(request)));
  // To a client, `not_found` would say that the object which it named is missing, and not something on its node.
  if (!tunnel && tunnel.error().code == Code::not_found) tunnel.error().code = Code::conflict;
  co_return tunnel;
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

Strings Dispatcher::nodes_with_image(std::string_view image) const {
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

Strings Dispatcher::nodes_with_network(std::string_view name) const {
  return engines_where([name](const Session& session) { return session.networks.contains(name); });
}

NameMap<std::string> Dispatcher::old_networks_of(const Session& session) const {
  NameMap<std::string> old;
  for (const auto& [name, uid] : session.networks) {
    const Network* network = cluster_.state().index<NetworkIndex>().called(name);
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

bool Dispatcher::has_unmanaged_network(std::string_view name) const {
  return !engines_where([name](const Session& session) {
            const std::string* uid = lookup(session.networks, name);
            return uid != nullptr && uid->empty();
          }).empty();
}

}  // namespace drover
