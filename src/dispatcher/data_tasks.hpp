#pragma once

#include "dispatcher/dispatcher.hpp"
#include "wire/data_tasks.hpp"

namespace drover {

// The server's end of a `wire::DataTask`. An error names its node. It is `unavailable` if a node or a program went
// away.

using DataProgress = std::function<void(const wire::DataNews&)>;

/// A task that a node is working on. Destroying the object cancels it.
class NodeTask {
 public:
  static Task<Result<std::unique_ptr<NodeTask>>> start(Dispatcher& nodes, std::string node, const wire::DataTask& task);
  NodeTask(std::string node, StreamPtr tunnel)
      : node_(std::move(node)), tunnel_(std::move(tunnel)), frames_(*tunnel_) {}

  Task<Result<wire::DataNews>> first_news();
  /// The bytes of a pass that goes through the server are handed to `peer`.
  Task<Result<wire::DataOutcome>> outcome(DataProgress progress = nullptr, NodeTask* peer = nullptr);
  Task<Result<>> end_data() { return wire::send_data(*tunnel_, ""); }

 private:
  Task<Result<Frame>> next_frame();
  Result<wire::DataOutcome> read_outcome(const Frame& frame) const;

  std::string node_;
  StreamPtr tunnel_;
  StreamReader frames_;
};

Task<Result<wire::DataOutcome>> run_on_node(Dispatcher& nodes, std::string node, wire::DataTask task,
                                            DataProgress progress = nullptr);

/// Has the node get the images that the Volume's ready replicas run, while their own node can still give them.
Task<Result<>> bring_images_for(const State& state, Dispatcher& nodes, const Volume& volume, std::string node);

/// Two nodes between which volumes are copied.
struct CopyRoute {
  std::string from;
  std::string to;
  /// Set once the sender has failed to reach the receiver, so that later passes lose no time on that.
  bool goes_through_server = false;
};

/// Makes one pass, straight from node to node if the two can reach each other. Gives whether the volume was still and
/// the copy tallies with it, which is looked at only for a task with a generation. `on_sent` is called once the sender
/// is done with the volume.
Task<Result<bool>> copy_pass(Dispatcher& nodes, CopyRoute& route, wire::DataTask task, DataProgress progress = nullptr,
                             std::function<void()> on_sent = nullptr);

}  // namespace drover
