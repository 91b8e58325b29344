#pragma once

#include <functional>
#include <set>

#include "base/waiting.hpp"
#include "cluster/cluster.hpp"

namespace drover {

/// Runs one task for each object of a kind, for as long as that object's spec stays the same. A task may change its own
/// object: it is cancelled only on a later turn.
class ObjectLoops final : public Observer {
 public:
  using Run = std::function<Task<>(ObjectPtr)>;

  ObjectLoops(Cluster& cluster, const Kind& kind, Run run);

  /// The object as it is now, or null if it has gone or has another spec, in which case its task is about to end.
  template <class T>
  const T* latest(const T& object) const {
    const auto* now = cluster_.state().get<T>(object.meta.ns, object.meta.name);
    return now != nullptr && now->meta.uid == object.meta.uid && now->meta.generation == object.meta.generation
               ? now
               : nullptr;
  }

  void changed(const Change& change) override;
  void reloaded() override;

 private:
  using Name = std::pair<std::string, std::string>;

  Task<> restart_stale();

  Cluster& cluster_;
  const Kind& kind_;
  Run run_;
  std::set<Name> stale_;
  Signal has_stale_;
  std::map<Name, Scope> loops_;
  Scope tasks_;
};

}  // namespace drover
