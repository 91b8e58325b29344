#pragma once

#include <memory>
#include <set>

#include "cluster/cluster.hpp"
#include "wire/channel.hpp"

namespace drover {

/// The server's end of the agents' connections. It sends each node what has changed for it, once that is durable, and
/// records what the nodes report.
class NodeHub final : public Observer {
 public:
  explicit NodeHub(Cluster& cluster);

  /// Takes over a connection from an agent.
  void accept(StreamPtr connection);
  /// A tunnel to a replica's container.
  Task<Result<StreamPtr>> attach(std::string node, wire::Attach request);

  void changed(const Change& change) override;
  void reloaded() override;

 private:
  struct Session {
    Session(Loop& loop, StreamPtr connection) : channel(loop, std::move(connection)) {}

    wire::Channel channel;
    std::string node;
    bool is_new = true;
    bool is_dropped = false;
    Signal dropped;
    /// The replicas that it has not heard the latest of: namespace and name, by uid.
    NameMap<std::pair<std::string, std::string>> untold;
  };
  using SessionPtr = std::shared_ptr<Session>;

  Task<> serve(StreamPtr connection);
  Task<> record_reports(Session& session);
  Task<> keep_sending();
  Task<> mark_absent_later(Strings nodes);
  wire::Assignments news_for(Session& session) const;
  Session* mark(const std::string& node);
  void mark(const Replica& replica);
  void drop(const std::string& node);

  Cluster& cluster_;
  NameMap<SessionPtr> sessions_;
  std::set<std::string> marked_nodes_;
  std::vector<ObjectPtr> changed_inputs_;
  Signal news_;
  Scope tasks_;
};

}  // namespace drover
