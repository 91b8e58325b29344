#include "server/store_guard.hpp"

#include "base/log.hpp"
#include "cluster/storage/backup.hpp"

namespace drover {
namespace {

/// What `DataFile::store_kind` can say.
constexpr std::string_view no_store_yet = "none";
constexpr std::string_view sqlite_store = "sqlite";
constexpr std::string_view etcd_store = "etcd";

/// For a folder that does not say which store it had: a file that is only ever made beside one.
std::string trace_of_store(const DataFolder& folder, const StoreOptions& options) {
  const auto has = [&](DataFile file) { return exists(folder.path_of(file)); };
  if (has(DataFile::assignments) && !has(DataFile::membership)) return std::string(name_of(DataFile::assignments));
  // For etcd, and under --cluster-key, a key is handed out before the first start.
  const bool has_own_key = options.store.empty() && options.cluster_key.empty() && has(DataFile::cluster_key);
  return has_own_key ? std::string(name_of(DataFile::cluster_key)) : "";
}

}  // namespace

Result<StoreGuard> StoreGuard::inspect(const DataFolder& folder, const StoreOptions& options) {
  StoreGuard guard(folder, options);
  if (!options.backup.empty()) {
    guard.backup_ = std::exchange(guard.options_.backup, {});
  } else if (!options.restore.empty()) {
    Result<std::string> text = read_file(options.restore, std::numeric_limits<std::uint32_t>::max());
    if (!text) return fail(Code::bad_request, "--restore: {}", text.error().message);
    guard.backup_ = std::move(*text);
  }
  TRY_LET(kind, folder.read(DataFile::store_kind));
  const bool has_file = exists(folder.path_of(DataFile::store));
  // The way from SQLite to etcd leads through an empty etcd, and loses nothing.
  const bool moves_to_etcd = !options.store.empty() && has_file && kind != etcd_store;
  if (kind != no_store_yet && !moves_to_etcd)
    guard.evidence_ = kind.empty() ? trace_of_store(folder, options) : std::string(name_of(DataFile::store_kind));
  if (options.store.empty() && !has_file) TRY(guard.check_may_be_empty());
  // If this first start fails, the key that it has made must not pass for the trace of a store.
  if (kind.empty() && guard.evidence_.empty() && !has_file) TRY(folder.write(DataFile::store_kind, no_store_yet));
  return guard;
}

Result<> StoreGuard::check_may_be_empty() const {
  if (evidence_.empty() || backup_) return {};
  const std::string file = folder_->path_of(DataFile::store);
  std::string finding = fmt::format("{} is {}", file, exists(file) ? "empty" : "missing");
  std::string way_back = "put that file back";
  if (!options_.store.empty()) {
    finding = options_.store + " holds no cluster";
    way_back = "restore etcd's own snapshot";
  } else if (folder_->read(DataFile::store_kind) == std::string(etcd_store)) {
    way_back = "give --store again, as this server last used etcd";
  }
  return fail(Code::failed,
              "{}, but {} in {} shows that this server had a store, so it does not start empty. Either {}, or start it "
              "once with --restore BACKUP, a file from drover backup. For a new cluster, give --data another folder",
              finding, evidence_, folder_->absolute_path(), way_back);
}

Result<Snapshot> StoreGuard::first_contents(const Cluster& cluster) {
  TRY(check_may_be_empty());
  if (!backup_) return Snapshot();
  Result<Snapshot> snapshot = read_backup(*backup_, cluster);
  if (!snapshot) return fail(Code::bad_request, "cannot restore {}: {}", options_.restore, snapshot.error().message);
  has_restored_ = true;
  return snapshot;
}

void StoreGuard::note_store() {
  if (std::exchange(has_noted_, true)) return;
  evidence_ = name_of(DataFile::store_kind);
  if (has_restored_) {
    log::info("restored {}", options_.restore);
  } else if (backup_) {
    log::warning("{} is not restored, since the store holds a cluster; drover restore --force replaces that",
                 options_.restore);
  }
  backup_.reset();
  // A full disk is no reason to stay down.
  if (const Result<> written = folder_->write(DataFile::store_kind, options_.store.empty() ? sqlite_store : etcd_store);
      !written)
    log::warning("{}", written.error().message);
}

}  // namespace drover
