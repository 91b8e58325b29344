#include "controllers/upload_sweeper.hpp"

#include "cluster/kinds/upload.hpp"
#include "cluster/listing.hpp"
#include "state/indexes/uploads.hpp"

namespace drover {

Task<> UploadSweeper::keep_sweeping() {
  constexpr Duration period = 5min;
  while (true) {
    co_await sleep(period);
    std::vector<std::pair<std::string, std::string>> unused;
    co_await visit_in_slices(cluster_.state(), Upload::info(), "", [&](const Object& upload) {
      const Metadata& meta = upload.meta;
      if (cluster_.loop().now() - meta.created >= upload_patience &&
          cluster_.state().index<UploadUserIndex>().of(meta.ns, meta.name).empty())
        unused.emplace_back(meta.ns, meta.name);
    });
    for (const auto& [ns, name] : unused) {
      co_await yield();
      co_await cluster_.until_writable();
      Transaction transaction(cluster_);
      free_if_unused(transaction, ns, name);
      (void)transaction.commit();
    }
  }
}

}  // namespace drover
