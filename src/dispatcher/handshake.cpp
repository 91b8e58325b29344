// Which agents the Dispatcher admits: it refuses clones and newer agents, and only keeps outdated ones alive.

#include "cluster/events.hpp"
#include "dispatcher/dispatcher.hpp"
#include "dispatcher/membership.hpp"
#include "dispatcher/reports.hpp"

namespace drover {
namespace {

/// An agent that has a connection says something every 2 s, and gives the connection up after this long a silence.
constexpr Duration silence_of_dead_connection = 5s;
/// Less than a newcomer waits for its first message.
constexpr Duration time_to_prove_life = 3s;

}  // namespace

Task<Result<>> Dispatcher::greet(Session& session) {
  CO_TRY_LET(message, co_await session.channel.receive());
  const auto* hello = std::get_if<wire::Hello>(message.get());
  if (hello == nullptr) co_return fail(Code::bad_request, "it did not say hello");
  if (hello->protocol > wire::protocol_version)
    co_return fail(Code::bad_request, "the agent speaks protocol {}, and the server {}; upgrade the servers first",
                   hello->protocol, wire::protocol_version);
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
  const SessionPtr session = any_session_of(node);
  if (!session || !session->sends_heartbeats) co_return false;
  const auto time_left = [&] {
    return session->channel.last_heard() + silence_of_dead_connection - cluster_.loop().uptime();
  };
  if (time_left() <= 0s) co_return false;
  // An agent answers at once about a replica that it does not have.
  const bool has_answered =
      (co_await unless(session->dropped.wait_for(std::min(time_left(), time_to_prove_life)), {},
                       session->channel.attach({.purpose = wire::Purpose::refresh, .uid = "none"})))
          .has_value();
  if (has_answered) co_return true;
  if (session->is_dropped ? !any_session_of(node) : time_left() <= 0s) co_return false;
  co_return fail(Code::unavailable, "the node {} has another connection, which may still be in use", node);
}

wire::Refusal Dispatcher::refuse_copy(const Session& session, std::string_view cause) {
  const std::string& name = session.peer.node;
  const SessionPtr original = any_session_of(name);
  const auto* node = cluster_.state().get<Node>("", name);
  if (node != nullptr && (!original || !std::exchange(original->has_met_copy, true))) {
    Transaction transaction(cluster_);
    record_event(transaction, *node, Severity::warning, "CopyRefused",
                 "refused an agent with a copy of this node's data folder, as from a cloned machine");
    // The refusal holds whether or not the event is stored.
    (void)transaction.commit();
  }
  return {fmt::format("this host is refused as the node {}: {}. To make this host a new node, run drover node leave "
                      "here, and then drover join with a token and another --name",
                      name, cause),
          true};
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

Task<> Dispatcher::keep_outdated_agent_alive(Session& session) {
  // The agent is sent no assignments, so it behaves as it does with no server: it keeps its containers and its rules.
  const std::string& name = session.peer.node;
  do {
    co_await cluster_.until_writable();
    const auto* node = cluster_.state().get<Node>("", name);
    // The agent of a removed node hears of that when it dials again.
    if (node == nullptr || session.is_dropped || !check_agent(cluster_.state(), session.peer)) co_return;
    // A Lost node's silence goes on being counted, so that its replicas are replaced when they are due.
    if (!node->is_lost()) heartbeats_.heard(name);
    {
      Transaction transaction(cluster_);
      record_outdated_agent(transaction, *node, session.protocol);
      // If the store fails, the next heartbeat tries again.
      (void)transaction.commit();
    }
    session.channel.send(wire::Heartbeat{});
  } while (co_await with_timeout(time_to_answer, session.channel.receive()));
}

}  // namespace drover
