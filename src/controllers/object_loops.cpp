#include "controllers/object_loops.hpp"

namespace drover {

ObjectLoops::ObjectLoops(Cluster& cluster, const Kind& kind, Run run)
    : cluster_(cluster), kind_(kind), run_(std::move(run)), tasks_(cluster.loop()) {
  cluster.observe(*this);
  reloaded();
  tasks_.spawn(restart_stale());
}

void ObjectLoops::changed(const Change& change) {
  const Object& object = change.object();
  if (&object.kind() != &kind_ ||
      (change.before && change.after && change.before->meta.generation == object.meta.generation))
    return;
  stale_.emplace(object.meta.ns, object.meta.name);
  has_stale_.notify();
}

void ObjectLoops::reloaded() {
  for (const auto& [name, loop] : loops_) stale_.insert(name);
  for (const ObjectPtr& object : cluster_.state().list(kind_)) stale_.emplace(object->meta.ns, object->meta.name);
  has_stale_.notify();
}

Task<> ObjectLoops::restart_stale() {
  while (true) {
    while (stale_.empty()) co_await has_stale_.wait();
    for (const Name& name : std::exchange(stale_, {})) {
      loops_.erase(name);
      if (ObjectPtr object = cluster_.state().find(kind_, name.first, name.second))
        loops_.try_emplace(name, cluster_.loop()).first->second.spawn(run_(std::move(object)));
    }
  }
}

}  // namespace drover
