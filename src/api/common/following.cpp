#include "api/common/following.hpp"

namespace drover {

Task<Result<ObjectPtr>> follow(Cluster& cluster, ObjectPtr object, std::function<bool(const Object&)> is_done) {
  const auto present = [&]() -> ObjectPtr {
    const ObjectPtr found = cluster.state().find(object->kind(), object->meta.ns, object->meta.name);
    return found && found->meta.uid == object->meta.uid ? found : nullptr;
  };
  std::optional<std::int64_t> seen;
  while (true) {
    if (!seen) {
      if (!present()) co_return object;
      object = present();
      seen = cluster.revision();
    }
    CO_TRY(co_await cluster.durable());
    if (is_done(*object)) co_return object;
    if (cluster.history().latest() == seen) co_await cluster.history().wait_for(1s);

    const Result<std::vector<Change>> changes = cluster.history().after(seen.value_or(0), History::length);
    if (!changes) seen.reset();
    for (const Change& change : changes.value_or(std::vector<Change>())) {
      seen = change.revision;
      if (change.object().meta.uid != object->meta.uid) continue;
      if (change.after) object = change.after;
      if (!change.after || is_done(*object)) co_return object;
    }
  }
}

}  // namespace drover
