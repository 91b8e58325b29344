#pragma once

#include "wire/messages.hpp"

namespace drover {

/// Keeps one copy of each bundle that is in use, however often it was sent. Agents on one thread may share it.
class BundleCache {
 public:
  std::shared_ptr<const wire::Bundle> share(wire::Bundle bundle);

 private:
  NameMap<std::weak_ptr<const wire::Bundle>> by_hash_;
  std::size_t sweep_at_ = 0;
};

}  // namespace drover
