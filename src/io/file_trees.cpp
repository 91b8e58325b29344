#include "io/file_trees.hpp"

#include <fcntl.h>
#include <fts.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <functional>
#include <memory>
#include <unordered_set>

namespace drover {
namespace {

using TreeVisitor = std::function<Result<>(const char* path, std::string_view relative, const struct stat& facts)>;

Result<> walk_tree(std::string top, const TreeVisitor& visit) {
  const std::array<char*, 2> roots{top.data(), nullptr};
  const std::unique_ptr<FTS, int (*)(FTS*)> walk(
      ::fts_open(roots.data(), FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, nullptr), ::fts_close);
  if (!walk) return system_failure("cannot read " + top);
  while (const FTSENT* entry = ::fts_read(walk.get())) {
    if (entry->fts_info == FTS_DP) continue;
    if (entry->fts_info != FTS_NS && entry->fts_info != FTS_DNR && entry->fts_info != FTS_ERR) {
      TRY(visit(entry->fts_path, std::string_view(entry->fts_path).substr(top.size()), *entry->fts_statp));
    } else if (entry->fts_level == 0 || (entry->fts_errno != ENOENT && entry->fts_errno != ENOTDIR)) {
      errno = entry->fts_errno;
      return system_failure("cannot read " + quote(entry->fts_path));
    }
  }
  return {};
}

Time time_of(const timespec& moment) {
  return Time(std::chrono::seconds(moment.tv_sec) + Duration(moment.tv_nsec / 1'000'000));
}

Result<FileDescriptor> open_folder_itself(const std::string& path) {
  FileDescriptor folder(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder) return system_failure("cannot open " + path);
  return folder;
}

Result<> sync_parent_of(const std::string& path) {
  TRY_LET(parent, open_folder_itself(std::filesystem::path(path).parent_path()));
  return ::fsync(parent.get()) == 0 ? Result<>() : system_failure("cannot write " + path);
}

}  // namespace

Result<TreeSurvey> survey_tree(const std::string& top, Time changed_since) {
  TreeSurvey survey;
  std::unordered_set<ino_t> shared;
  std::string renamed;
  TRY(walk_tree(top, [&](const char* /*path*/, std::string_view relative, const struct stat& facts) -> Result<> {
    ++survey.entries;
    if (!S_ISREG(facts.st_mode) || facts.st_nlink == 1 || shared.insert(facts.st_ino).second)
      survey.allocated_bytes += facts.st_blocks * S_BLKSIZE;
    survey.digest += std::hash<std::string>()(
        fmt::format("{} {} {}.{}", relative, facts.st_size, facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec));
    const bool is_in_renamed = !renamed.empty() && relative.starts_with(renamed);
    const bool has_changed = time_of(facts.st_ctim) >= changed_since;
    // A rename sets the folder's ctime alone, and nothing of the files in it. A new entry sets both times.
    if (S_ISDIR(facts.st_mode) && !relative.empty() && !is_in_renamed && has_changed &&
        time_of(facts.st_ctim) != time_of(facts.st_mtim))
      renamed = fmt::format("{}/", relative);
    if (!S_ISREG(facts.st_mode)) return {};
    survey.bytes += facts.st_size;
    if (!has_changed && !is_in_renamed) return {};
    survey.changed.append(relative).push_back('\0');
    survey.changed_bytes += facts.st_blocks * S_BLKSIZE;
    return {};
  }));
  return survey;
}

Result<> mark_for_comparison(const std::string& top, std::optional<std::string_view> changed, SharedFiles shared) {
  const std::vector<std::string_view> list = split(changed.value_or(""), '\0');
  const std::unordered_set<std::string_view> names(list.begin(), list.end());
  return walk_tree(top, [&](const char* path, std::string_view relative, const struct stat& facts) -> Result<> {
    if (!S_ISREG(facts.st_mode) || (changed && !names.contains(relative))) return {};
    if (facts.st_nlink > 1 && shared == SharedFiles::are_unlinked) return remove_file(path);
    // With no list, rsync is told to compare all contents.
    if (!changed) return {};
    timespec earlier = facts.st_mtim;
    if (--earlier.tv_nsec < 0) earlier = {earlier.tv_sec - 1, 999'999'999};
    const std::array<timespec, 2> times{timespec{0, UTIME_OMIT}, earlier};
    return ::utimensat(AT_FDCWD, path, times.data(), AT_SYMLINK_NOFOLLOW) == 0
               ? Result<>()
               : system_failure("cannot change " + quote(path));
  });
}

Result<> sync_file_system(const std::string& folder) {
  TRY_LET(opened, open_folder_itself(folder));
  return ::syncfs(opened.get()) == 0 ? Result<>() : system_failure("cannot write " + folder + " to disk");
}

Result<> move_folder(const std::string& from, const std::string& to) {
  if (::rename(from.c_str(), to.c_str()) != 0) return system_failure(fmt::format("cannot rename {} to {}", from, to));
  TRY(sync_parent_of(to));
  return sync_parent_of(from);
}

Result<> make_folder_like(const std::string& path, const std::string& model) {
  struct stat facts{};
  if (::stat(model.c_str(), &facts) != 0 || ::mkdir(path.c_str(), 0700) != 0 ||
      ::chown(path.c_str(), facts.st_uid, facts.st_gid) != 0 || ::chmod(path.c_str(), facts.st_mode & ALLPERMS) != 0)
    return system_failure("cannot make " + path);
  return sync_parent_of(path);
}

bool has_entries(const std::string& folder) {
  std::error_code error;
  const bool is_empty = std::filesystem::is_empty(folder, error);
  // A folder that cannot be read may hold data.
  return error ? error != std::errc::no_such_file_or_directory : !is_empty;
}

Result<std::int64_t> free_bytes_in(const std::string& folder) {
  struct statvfs disk{};
  if (::statvfs(folder.c_str(), &disk) != 0) return system_failure("cannot measure " + folder);
  return static_cast<std::int64_t>(disk.f_bavail * disk.f_frsize);
}

Result<std::string> identity_of_folder(const std::string& folder) {
  struct statx facts{};
  if (::statx(AT_FDCWD, folder.c_str(), 0, STATX_INO | STATX_BTIME, &facts) != 0)
    return system_failure("cannot read " + folder);
  return fmt::format("{} {}.{}", facts.stx_ino, facts.stx_btime.tv_sec, facts.stx_btime.tv_nsec);
}

Result<std::optional<FileDescriptor>> try_to_lock_folder(const std::string& folder) {
  TRY_LET(opened, open_folder_itself(folder));
  if (::flock(opened.get(), LOCK_EX | LOCK_NB) == 0) return std::move(opened);
  if (errno == EWOULDBLOCK) return std::nullopt;
  return system_failure("cannot lock " + folder);
}

bool is_nearly_full(const struct statvfs& disk) {
  const fsblkcnt_t reserved = disk.f_bfree - disk.f_bavail;
  return disk.f_bavail < (disk.f_blocks - reserved) / 5 || disk.f_favail < disk.f_files / 5;
}

bool is_filling_up(const std::string& folder) {
  struct statvfs disk{};
  return ::statvfs(folder.c_str(), &disk) == 0 && is_nearly_full(disk);
}

}  // namespace drover
