#pragma once

#include "cluster/cluster.hpp"

namespace drover {

/// Notices nodes that fall silent. It counts silence in ticks of its own, so time in which this server was down,
/// frozen or not leading counts against no node.
class HeartbeatMonitor final : public Observer {
 public:
  /// `on_lost` is told of each node that it marks Lost.
  HeartbeatMonitor(Cluster& cluster, std::function<void(const std::string&)> on_lost);

  void heard(const std::string& node) { watches_[node] = {}; }
  /// A node whose agent is inside a server needs to say nothing to count as heard.
  void set_in_process(const std::string& node, bool is_in_process) { watches_[node].is_in_process = is_in_process; }

  void changed(const Change& change) override;
  void reloaded() override;

 private:
  struct Watch {
    Duration silence{};
    bool is_in_process = false;
    /// The node was Lost before this server began to count.
    bool was_lost_before = false;
    /// The silence at which a Lost node's status has to say so. Nothing if that is not worked out yet.
    std::optional<Duration> note_at;
  };

  Task<> run();
  void tick();
  bool are_most_silent();
  Duration next_note(const NodeView& view) const;

  Cluster& cluster_;
  std::function<void(const std::string&)> on_lost_;
  std::unordered_map<std::string, Watch> watches_;
  bool workloads_changed_ = false;
  /// For how long most nodes have been heard.
  Duration calm_{};
  Scope tasks_;
};

}  // namespace drover
