#include "agent/bundle_cache.hpp"

#include "base/encoding.hpp"

namespace drover {

std::shared_ptr<const wire::Bundle> BundleCache::share(wire::Bundle bundle) {
  if (by_hash_.size() >= sweep_at_) {
    std::erase_if(by_hash_, [](const auto& entry) { return entry.second.expired(); });
    sweep_at_ = 2 * by_hash_.size() + 16;
  }
  std::weak_ptr<const wire::Bundle>& known = by_hash_[short_hash(encode(bundle), 64)];
  std::shared_ptr<const wire::Bundle> shared = known.lock();
  if (!shared) known = shared = std::make_shared<const wire::Bundle>(std::move(bundle));
  return shared;
}

}  // namespace drover
