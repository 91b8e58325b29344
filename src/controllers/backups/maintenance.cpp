#include "controllers/backups/maintenance.hpp"

#include "base/waiting.hpp"
#include "controllers/backups/tags.hpp"

namespace drover {

Task<> remove_dead_locks(const Restic& restic) { (void)co_await with_timeout(5min, restic.run({"unlock", "--quiet"})); }

Task<Result<>> verify_repository(const Restic& restic, const BackupTarget& target) {
  Strings words{"check", "--quiet"};
  if (!target.status.verify_failure.empty()) {
    words.emplace_back("--read-data");
  } else if (target.spec.verified_percent > 0) {
    words.push_back(fmt::format("--read-data-subset={}%", target.spec.verified_percent));
  }
  CO_TRY(co_await restic.run(std::move(words)));
  co_return {};
}

Task<Result<>> prune_repository(const Restic& restic, const Cluster& cluster, Retention keep) {
  const std::string ours = "--tag=" + backup_tags::of(backup_tags::cluster, cluster.identity().lineage());
  CO_TRY_LET(snapshots, co_await restic.snapshots({ours}));
  NameMap<Time> newest;
  for (const ResticSnapshot& snapshot : snapshots) newest[snapshot.subject] = snapshot.taken;
  constexpr std::size_t most_at_once = 1000;
  Strings expired{"forget", "--quiet"};
  for (const ResticSnapshot& snapshot : snapshots) {
    const auto names = cut(snapshot.subject, '/');
    if (names && cluster.state().get<Volume>(names->first, names->second) == nullptr && expired.size() < most_at_once &&
        newest[snapshot.subject] + keep.of_deleted < cluster.loop().now())
      expired.push_back(snapshot.id);
  }
  if (expired.size() > 2) CO_TRY(co_await restic.run(std::move(expired)));
  Strings words{"forget", "--quiet", "--prune", ours, "--group-by=host"};
  for (const auto& [period, count] :
       {std::pair("last", keep.last), std::pair("hourly", keep.hourly), std::pair("daily", keep.daily),
        std::pair("weekly", keep.weekly), std::pair("monthly", keep.monthly)})
    words.push_back(fmt::format("--keep-{}={}", period, count));
  CO_TRY(co_await restic.run(std::move(words)));
  co_return {};
}

}  // namespace drover
