#pragma once

#include "controllers/images/collector.hpp"
#include "controllers/images/resolver.hpp"

namespace drover {

/// Pins the images that `apply` has not: those of workloads that come from kubectl, a catalog, OAM or a schedule, and
/// those of revisions that an earlier release started. A node waits for the pin before it makes a container.
class ImagePinner final : public Observer {
 public:
  ImagePinner(Cluster& cluster, Dispatcher& nodes);

  void changed(const Change& change) override;
  void reloaded() override;

 private:
  /// A Revision that is being pinned.
  struct Pending {
    std::string ns;
    std::string name;
    /// Something has happened since the last try that may change its outcome.
    bool is_due = true;
    Signal wake;
  };

  void consider(const Replica& replica);
  Task<> keep_trying(Pending& pending);
  Task<Result<>> pin_image(std::shared_ptr<const Revision> revision, const Container& container);
  Task<Result<>> protect_earlier_builds(const Revision& revision);
  /// Null once it needs no more work.
  std::shared_ptr<const Revision> still_unpinned(const Pending& pending) const;

  Cluster& cluster_;
  Dispatcher& nodes_;
  ImageCollector collector_;
  /// By namespace and name.
  NameMap<Pending> pending_;
  /// After an upgrade every Revision is to be read from its containers at once.
  Semaphore adoptions_{8};
  Scope tasks_;
};

}  // namespace drover
