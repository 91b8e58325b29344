#pragma once

#include "dispatcher/directory/round.hpp"

namespace drover {

/// Sends each node that is on the network what it lacks of its parts of the directory, and from then on what changes in
/// them, once that is durable.
class DirectoryFeed final : public Observer {
 public:
  /// Is given an encoded message.
  using Send = std::function<void(std::shared_ptr<const std::string>)>;

  explicit DirectoryFeed(Cluster& cluster);

  /// `present` is what the node has already. A node that is subscribed stays as it is.
  void subscribe(const std::string& node, wire::PartVersions present, Send send);
  void unsubscribe(const std::string& node) { subscribers_.erase(node); }
  void take_receipt(const std::string& node, std::int64_t receipt);

  /// Until every Ready node that routes has acted on the state as it is now, and no longer than `traffic_patience`.
  Task<> until_told();

  void changed(const Change& change) override;
  void reloaded() override;

 private:
  struct Subscriber {
    Send send;
    DirectoryCopy copy;
  };
  using SubscriberPtr = std::shared_ptr<Subscriber>;
  using Messages = std::vector<std::pair<std::weak_ptr<Subscriber>, std::shared_ptr<const std::string>>>;

  void schedule();
  Messages encode_messages();
  Task<> keep_sending();
  Task<> until_all_have(std::int64_t receipt);

  Cluster& cluster_;
  DirectoryBuilder builder_;
  NameMap<SubscriberPtr> subscribers_;
  NameMap<std::int64_t> receipts_;
  bool wants_receipts_ = false;
  bool is_due_ = false;
  Signal wake_;
  Signal acknowledged_;
  Scope tasks_;
};

}  // namespace drover
