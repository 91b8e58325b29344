#pragma once

#include <set>

#include "agent/network/tunnels/reachability.hpp"
#include "base/task.hpp"
#include "io/pinger.hpp"

namespace drover {

/// Finds the nodes that have died or are cut off from this one, with no server's help. It asks their kernels through
/// the tunnels, so a node whose agent is stopped, and whose containers serve on, still answers.
class PeerMonitor {
 public:
  /// `file` hands the silent nodes on to the next agent. `on_change` is called when they have changed, or when the
  /// contacts have changed enough to bear on `judge_reachability`.
  PeerMonitor(Loop& loop, std::string file, std::function<void()> on_change);

  /// Watches the other nodes of the topology. Gives warnings.
  Strings watch(const Topology& topology);
  /// The subnets of the nodes that have replicas and do not answer.
  const std::set<Subnet>& silent() const { return silent_; }
  Contacts contacts() const;

 private:
  /// Time is counted in rounds, so that time in which this process was frozen counts against no peer.
  struct Peer {
    std::string name;
    Tunnel tunnel = Tunnel::none;
    bool has_replicas = false;
    bool is_down = false;
    std::int64_t unheard_rounds = 0;
    /// Rounds for which it is left in peace after an answer.
    std::int64_t resting_rounds = 0;
    Contact contact;
  };

  Task<> run();
  Result<> open_pingers();
  /// Gives whether a contact has changed enough to be told.
  bool take_answers();
  void ask(const Subnet& subnet, const Peer& peer);
  void note_silences();

  std::string file_;
  std::function<void()> on_change_;
  Subnet own_subnet_;
  std::map<Subnet, Peer> peers_;
  std::set<Subnet> silent_;
  /// One for each tunnel that is there.
  std::map<Tunnel, Pinger> pingers_;
  Result<> last_round_;
  Scope tasks_;
};

}  // namespace drover
