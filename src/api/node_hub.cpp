#include "api/node_hub.hpp"

#include "api/assignments.hpp"
#include "api/reports.hpp"
#include "base/log.hpp"
#include "model/config.hpp"

namespace drover {
namespace {

constexpr Duration time_to_reconnect = 10s;
constexpr Duration time_to_answer = 30s;

Task<Result<std::string>> read_hello(wire::Channel& channel) {
  CO_TRY_LET(message, co_await channel.receive());
  const auto* hello = std::get_if<wire::Hello>(&message);
  if (hello == nullptr) co_return fail(Code::bad_request, "it did not say hello");
  if (hello->protocol != wire::protocol_version) {
    co_return fail(Code::bad_request, "it speaks protocol {}, and this server {}", hello->protocol,
                   wire::protocol_version);
  }
  if (const Objection objection = check_name(hello->node)) co_return fail(Code::bad_request, "{}", *objection);
  co_return hello->node;
}

}  // namespace

NodeHub::NodeHub(Cluster& cluster) : cluster_(cluster), tasks_(cluster.loop()) {
  cluster.observe(*this);
  reloaded();
  tasks_.spawn(keep_sending());
}

void NodeHub::accept(StreamPtr connection) { tasks_.spawn(serve(std::move(connection))); }

void NodeHub::drop(const std::string& node) {
  if (const auto entry = sessions_.extract(node)) {
    entry.mapped()->is_dropped = true;
    entry.mapped()->dropped.notify();
  }
}

void NodeHub::reloaded() {
  // Reports may have been lost. An agent that connects again tells everything, and is told everything.
  while (!sessions_.empty()) drop(std::string(sessions_.begin()->first));
  Strings nodes;
  for (const ObjectPtr& node : cluster_.state().list(Node::info())) nodes.push_back(node->meta.name);
  tasks_.spawn(mark_absent_later(std::move(nodes)));
}

Task<> NodeHub::mark_absent_later(Strings nodes) {
  co_await sleep(time_to_reconnect);
  Transaction transaction(cluster_);
  for (const std::string& node : nodes) {
    if (!sessions_.contains(node)) record_absence(transaction, node);
  }
  (void)transaction.commit();
}

Task<> NodeHub::serve(StreamPtr connection) {
  const auto session = std::make_shared<Session>(cluster_.loop(), std::move(connection));
  const Result<std::string> node = co_await with_timeout(time_to_answer, read_hello(session->channel));
  if (!node) {
    log::warning("refused an agent: {}", node.error().message);
    co_return;
  }
  session->node = *node;
  drop(*node);
  sessions_[*node] = session;
  mark(*node);

  const auto until_dropped = [](Session& watched) -> Task<> {
    while (!watched.is_dropped) co_await watched.dropped.wait();
  };
  co_await first_of(record_reports(*session), until_dropped(*session));
  if (!session->is_dropped) drop(*node);
  tasks_.spawn(mark_absent_later({*node}));
}

Task<> NodeHub::record_reports(Session& session) {
  while (const Result<wire::Message> message = co_await session.channel.receive()) {
    const auto* report = std::get_if<wire::Report>(&*message);
    co_await cluster_.until_writable();
    if (report == nullptr || session.is_dropped) co_return;
    Transaction transaction(cluster_);
    record_report(transaction, session.node, *report);
    if (!transaction.commit()) co_return;
  }
}

NodeHub::Session* NodeHub::mark(const std::string& node) {
  const SessionPtr* session = lookup(sessions_, node);
  if (session == nullptr) return nullptr;
  marked_nodes_.insert(node);
  news_.notify();
  return session->get();
}

void NodeHub::mark(const Replica& replica) {
  if (Session* session = mark(replica.spec.node))
    session->untold[replica.meta.uid] = {replica.meta.ns, replica.meta.name};
}

void NodeHub::changed(const Change& change) {
  const Object& object = change.object();
  if (const auto* replica = object.as<Replica>()) {
    const Replica* before = change.before && change.after ? change.before->as<Replica>() : nullptr;
    if (before == nullptr || before->spec.node != replica->spec.node ||
        before->is_terminating() != replica->is_terminating())
      mark(*replica);
  } else if (const auto* volume = object.as<Volume>();
             volume != nullptr && change.after && volume->meta.is_being_deleted()) {
    mark(volume->status.node);
  } else if (object.as<Secret>() != nullptr || object.as<ConfigMap>() != nullptr) {
    changed_inputs_.push_back(change.after ? change.after : change.before);
    news_.notify();
  } else if (object.as<Node>() != nullptr && !change.after) {
    drop(object.meta.name);
  }
}

wire::Assignments NodeHub::news_for(Session& session) const {
  const State& state = cluster_.state();
  wire::Assignments message{.complete = std::exchange(session.is_new, false)};
  const auto untold = std::exchange(session.untold, {});
  if (message.complete) {
    message.cluster = cluster_.id();
    if (const NodeView* view = state.node(session.node)) {
      for (const Replica* replica : view->replicas) add_assignment(state, *replica, message);
    }
  } else {
    for (const auto& [uid, names] : untold) {
      const auto* replica = state.get<Replica>(names.first, names.second);
      replica != nullptr && replica->meta.uid == uid ? add_assignment(state, *replica, message)
                                                     : message.withdrawn.push_back(uid);
    }
  }
  for (const Volume* volume : state.volumes_being_destroyed_on(session.node))
    message.destroy[volume->meta.uid] = volume->on_engine().engine_name;
  return message;
}

Task<> NodeHub::keep_sending() {
  while (true) {
    while (marked_nodes_.empty() && changed_inputs_.empty()) co_await news_.wait();
    for (const ObjectPtr& input : std::exchange(changed_inputs_, {})) {
      for (const Replica* reader : readers_of(cluster_.state(), *input)) mark(*reader);
    }
    std::vector<std::pair<SessionPtr, wire::Message>> letters;
    for (const std::string& node : std::exchange(marked_nodes_, {})) {
      if (const SessionPtr* session = lookup(sessions_, node)) letters.emplace_back(*session, news_for(**session));
    }
    // After a failure the state is loaded anew, which drops every session.
    if (!co_await cluster_.durable()) continue;
    for (const auto& [session, message] : letters) session->channel.send(message);
  }
}

Task<Result<StreamPtr>> NodeHub::attach(std::string node, wire::Attach request) {
  const SessionPtr* found = lookup(sessions_, node);
  if (found == nullptr) co_return fail(Code::unavailable, "the node {} is not connected", node);
  const SessionPtr session = *found;
  co_return co_await with_timeout(time_to_answer, session->channel.attach(std::move(request)));
}

}  // namespace drover
