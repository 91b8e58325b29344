#pragma once

#include <set>

#include "api/peer.hpp"
#include "api/presence.hpp"
#include "wire/channel.hpp"

namespace drover {

/// The server's end of the agents' connections. It sends each node what has changed for it, once that is durable, and
/// records what the nodes report.
class NodeHub final : public Observer {
 public:
  explicit NodeHub(Cluster& cluster);

  /// Takes over a connection from the agent of `peer`. An agent inside the server may leave its name to its hello.
  void accept(StreamPtr connection, Peer peer);

  /// A tunnel to something on a node.
  Task<Result<StreamPtr>> attach(std::string node, wire::Attach request);

  void changed(const Change& change) override;
  void reloaded() override;

 private:
  struct Session {
    Session(Loop& loop, StreamPtr connection, Peer its_peer)
        : channel(loop, std::move(connection), wire::Side::server), peer(std::move(its_peer)) {}

    wire::Channel channel;
    Peer peer;
    bool is_new = true;
    bool is_dropped = false;
    bool sends_heartbeats = false;
    bool engine_answers = false;
    Signal dropped;
    /// The replicas that it has not heard the latest of: namespace and name, by uid.
    NameMap<std::pair<std::string, std::string>> untold;
    Strings images;
  };
  using SessionPtr = std::shared_ptr<Session>;

  Task<> serve(SessionPtr session);
  Task<Result<>> greet(Session& session);
  Task<> listen(Session& session);
  Result<> take(Session& session, wire::Message& message, Scope& errands);
  Task<> relay_image(std::string asker, std::string image, StreamPtr tunnel);
  Task<> keep_sending();
  wire::Assignments news_for(Session& session) const;
  Session* mark(const std::string& node);
  void mark(const Replica& replica);
  void mark_users(const Volume& volume);
  void drop(const std::string& node);

  Cluster& cluster_;
  Presence presence_;
  NameMap<SessionPtr> sessions_;
  std::set<std::string> marked_nodes_;
  std::vector<ObjectPtr> changed_inputs_;
  Signal news_;
  Scope tasks_;
};

}  // namespace drover
