#pragma once

#include <functional>
#include <set>

#include "dispatcher/dispatcher.hpp"

namespace drover {

/// What no prune removes, although no container may be using it: all that a Workload, a Job or a Revision names, in any
/// namespace, and the Volumes and Networks that came from a file.
class PruneGuard {
 public:
  /// Whether the one who prunes may see a namespace. The Volumes of the others are kept too.
  using Sees = std::function<bool(std::string_view ns)>;

  static Task<PruneGuard> survey(const State& state, Dispatcher& nodes, Sees sees);

  /// By a tag, a digest or an id.
  bool keeps_image(const std::string& name) const;
  bool keeps_volume(const std::string& engine_name) const;
  bool keeps_network(const Network& network) const;

 private:
  PruneGuard(const State& state, Dispatcher& nodes, Sees sees) : state_(state), nodes_(nodes), sees_(std::move(sees)) {}

  void add(const Object& object, const Needs& needs);
  bool keeps_record(const Volume& volume) const;

  const State& state_;
  Dispatcher& nodes_;
  Sees sees_;
  NameMap<std::int64_t> images_;
  /// As `NAMESPACE/NAME`.
  std::set<std::string> volumes_;
  std::set<std::string> engine_volumes_;
  std::set<std::string> networks_;
};

}  // namespace drover
