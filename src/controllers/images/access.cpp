#include "controllers/images/access.hpp"

#include "cluster/transaction.hpp"
#include "model/config.hpp"
#include "state/private_images.hpp"

namespace drover {

Task<Result<>> grant_image(Cluster& cluster, std::string ns, std::string image) {
  co_await cluster.until_writable();
  Transaction transaction(cluster);
  const State& state = transaction.state();
  const PrivateImage* record = privacy_record_of(state, image);
  if (record == nullptr) {
    PrivateImage fresh;
    fresh.scope = privacy_scope_of(image);
    fresh.meta.name = PrivateImage::name_for(fresh.scope);
    record = &transaction.create(std::move(fresh));
  }
  transaction.edit(*record, [&](PrivateImage& next) {
    std::erase_if(next.namespaces, [&](const auto& entry) { return state.get<Namespace>("", entry.first) == nullptr; });
    if (const auto* grantee = state.get<Namespace>("", ns)) next.namespaces[ns] = grantee->meta.uid;
  });
  co_return transaction.commit();
}

Task<Result<>> record_registry_access(const EngineImages& engines, Strings nodes, std::string ns, std::string image,
                                      std::string login) {
  if (!login.empty()) {
    if (is_granted(engines.state(), ns, image)) co_return {};
    if (!co_await engines.ask_registry(std::move(nodes), image, ""))
      co_return co_await grant_image(engines.cluster(), ns, image);
  }
  co_await engines.cluster().until_writable();
  const PrivateImage* record = privacy_record_of(engines.state(), image);
  if (record == nullptr || is_built_image(image)) co_return {};
  Transaction transaction(engines.cluster());
  transaction.erase(*record);
  co_return transaction.commit();
}

}  // namespace drover
