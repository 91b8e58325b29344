#pragma once

#include <set>

#include "base/task.hpp"
#include "io/pinger.hpp"
#include "wire/directory.hpp"

namespace drover {

/// Finds the nodes that have died or are cut off from this one, with no server's help. It asks their kernels through
/// the tunnel, so a node whose agent is stopped, and whose containers serve on, still answers.
class PeerMonitor {
 public:
  /// `file` hands the silent nodes on to the next agent. `on_change` is called when they have changed.
  PeerMonitor(Loop& loop, std::string file, std::function<void()> on_change);

  /// Watches the nodes in the directory that have replicas, other than `node`. Gives warnings.
  Strings watch(const wire::Directory& directory, const std::string& node);
  /// The subnets of the nodes that do not answer.
  const std::set<Subnet>& silent() const { return silent_; }

 private:
  struct Peer {
    std::string name;
    /// It is counted in rounds, so that time in which this process was frozen counts against no peer.
    std::int64_t unheard_rounds = 0;
  };

  Task<> run();
  Result<> ask_round();
  void note_silences();

  std::string file_;
  std::function<void()> on_change_;
  Subnet own_subnet_;
  std::map<Subnet, Peer> peers_;
  std::set<Subnet> silent_;
  std::optional<Pinger> pinger_;
  Result<> last_round_;
  Scope tasks_;
};

}  // namespace drover
