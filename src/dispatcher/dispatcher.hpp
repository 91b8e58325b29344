#pragma once

#include <set>

#include "dispatcher/directory/feed.hpp"
#include "dispatcher/heartbeat_monitor.hpp"
#include "dispatcher/images/leases.hpp"
#include "dispatcher/peer.hpp"
#include "wire/channel.hpp"

namespace drover {

/// The server's end of the agents' connections. It sends each node what has changed for it, once that is durable, and
/// records what the nodes report.
class Dispatcher final : public Observer {
 public:
  explicit Dispatcher(Cluster& cluster);

  /// Takes over a connection from the agent of `peer`. An agent inside the server may leave its name to its hello.
  void accept(StreamPtr connection, Peer peer);

  /// A tunnel to something on a node.
  Task<Result<StreamPtr>> attach(std::string node, wire::Attach request);

  /// Brings the state up to date with the node's engine: for one replica, or with no uid, for the node's volumes,
  /// images and networks. If the node does not answer soon, what it last reported stands.
  Task<> refresh(std::string node, std::string uid = {});

  /// Whether an agent of the node is connected, and proves it by answering now. A connection can outlast its agent, as
  /// when the host has rebooted or changed its address. It is an error if that cannot be told yet.
  Task<Result<bool>> has_live_agent(std::string node);

  bool is_connected(std::string_view node) const { return sessions_.contains(node); }
  /// Whether the node's agent is connected, and has said that it holds a certificate of the newest authority.
  bool has_newest_authority(std::string_view node) const;

  /// The connected nodes that have a real engine, in order of name.
  Strings engines() const;
  /// Those of them that last reported this image or network.
  Strings nodes_with_image(std::string_view image) const;
  Strings nodes_with_network(std::string_view name) const;
  /// The tags, digests and ids that the node last reported. Empty if it is not connected.
  Strings images_on(std::string_view node) const;
  /// Null if the node is not connected, or has not reported its images yet. Good until the next `co_await`.
  const wire::CollectableImages* collectable_images_on(std::string_view node) const;
  ImageLeases& image_leases() { return image_leases_; }
  std::size_t count_images() const;
  /// Whether some engine has a network of this name that no Network has made.
  bool has_unmanaged_network(std::string_view name) const;

  /// While a Hold lives, reports about its replica are ignored, so that a restart does not cost the replica its room.
  using Hold = std::shared_ptr<void>;
  Hold hold(const std::string& uid);

  DirectoryFeed& directory() { return directory_; }

  void changed(const Change& change) override;
  void reloaded() override;

 private:
  static constexpr Duration time_to_answer = 30s;

  struct Session {
    Session(Loop& loop, StreamPtr connection, Peer its_peer)
        : channel(loop, std::move(connection), wire::Side::server), peer(std::move(its_peer)) {}

    wire::Channel channel;
    Peer peer;
    bool is_new = true;
    bool is_dropped = false;
    bool sends_heartbeats = false;
    bool is_copy = false;
    /// An event has told of a second agent with this one's key. One event is enough, however often that agent tries.
    bool has_met_copy = false;
    std::int64_t protocol = 0;
    /// Of the authority whose certificate the agent has said that it holds.
    std::string pin;
    bool engine_answers = false;
    Signal dropped;
    /// The replicas whose latest assignment the agent has not been sent: uid, namespace and name. Some may be repeated.
    std::vector<std::array<std::string, 3>> unsent;
    Strings images;
    std::optional<wire::CollectableImages> collectable;
    NameMap<std::string> networks;
  };
  using SessionPtr = std::shared_ptr<Session>;

  Task<> serve(SessionPtr session);
  Task<Result<>> greet(Session& session);
  Task<std::optional<wire::Refusal>> admit(Session& session);
  wire::Refusal refuse_copy(const Session& session, std::string_view cause);
  /// Answers the heartbeats of an agent of an earlier protocol, which gets no other message.
  Task<> keep_outdated_agent_alive(Session& session);
  /// The session of the node's agent, even of an outdated one. Null if none is connected.
  SessionPtr any_session_of(std::string_view node) const;
  Task<> listen(Session& session);
  void tell_of_servers(Session& session) const;
  Result<> take(Session& session, wire::Message& message, Scope& relays);
  /// Has another node send the image: straight to the asker if it can reach that, and otherwise through the tunnel.
  Task<> arrange_image_copy(std::string asker, wire::Attach request, StreamPtr tunnel);
  /// Waits a while for a node that has the image and is not busy sending. The least busy come first.
  Task<Result<Strings>> sources_with_room(std::string asker, std::string image);
  Task<> keep_sending();
  Task<> wait_out_flood();
  Task<> send_deltas_to(std::span<const std::string> nodes);
  wire::Assignments delta_for(Session& session) const;
  Strings engines_where(const std::function<bool(const Session&)>& holds) const;
  NameMap<std::string> old_networks_of(const Session& session) const;
  Session* mark(const std::string& node);
  void mark(const Replica& replica);
  void mark_users(const Volume& volume);
  void mark_users(const Quota* before, const Quota* after);
  void drop(const std::string& node);

  Cluster& cluster_;
  HeartbeatMonitor heartbeats_;
  DirectoryFeed directory_;
  NameMap<SessionPtr> sessions_;
  /// Outdated agents get no work, and are known only so that their clones are refused.
  NameMap<SessionPtr> outdated_sessions_;
  std::set<std::string> marked_nodes_;
  /// How many times a node was marked since `wait_out_flood` last looked.
  std::int64_t marks_ = 0;
  /// Whether all that waits to be sent is replicas that have just been placed.
  bool has_only_new_replicas_ = true;
  std::vector<ObjectPtr> changed_inputs_;
  NameMap<std::weak_ptr<void>> holds_;
  ImageLeases image_leases_;
  /// By node: an item for each image that it is sending, which lives as long as that takes.
  NameMap<std::vector<std::weak_ptr<void>>> image_copies_;
  Signal has_work_;
  Scope tasks_;
};

}  // namespace drover
