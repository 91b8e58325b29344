#pragma once

#include <unordered_set>

#include "model/object.hpp"

namespace drover {

/// How much of the store some objects take.
struct Footprint {
  std::int64_t objects = 0;
  std::int64_t bytes = 0;
};

/// The running Footprint of a set of objects. An object is measured only if it is still there when the total is next
/// asked for, since a transaction may replace it many times.
class Ledger {
 public:
  void add(const Object& object) {
    ++total_.objects;
    unmeasured_.insert(&object);
  }

  void remove(const Object& object) {
    --total_.objects;
    if (unmeasured_.erase(&object) == 0) total_.bytes -= static_cast<std::int64_t>(object.stored_size());
  }

  bool empty() const { return total_.objects == 0; }

  Footprint total() {
    for (const Object* object : std::exchange(unmeasured_, {}))
      total_.bytes += static_cast<std::int64_t>(object->stored_size());
    return total_;
  }

 private:
  Footprint total_;
  std::unordered_set<const Object*> unmeasured_;
};

}  // namespace drover
