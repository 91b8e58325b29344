#include "cli/apply/seed_record.hpp"

#include "agent/volumes/volume_files.hpp"
#include "base/encoding.hpp"

namespace drover {
namespace {

/// So that the record fits into a Secret.
constexpr std::size_t most_listed_files = 10'000;
constexpr std::size_t most_listed_bytes = 600U << 10U;
constexpr std::size_t bytes_beside_a_name = 28;

bool can_be_listed(const std::vector<DiskEntry>& entries) {
  std::size_t bytes = 0;
  for (const DiskEntry& entry : entries) {
    if (!is_utf8(entry.name)) return false;
    bytes += entry.name.size() + bytes_beside_a_name;
  }
  return entries.size() <= most_listed_files && bytes <= most_listed_bytes;
}

std::string digest_of_headers(const std::vector<DiskEntry>& entries) {
  std::string all;
  for (const DiskEntry& entry : entries) {
    const bool is_folder = entry.header.type == FileHeader::Type::folder;
    all += fmt::format("{} {} {}\n", entry.name, entry.header.size, is_folder ? 0 : entry.header.modified);
  }
  return short_hash(all, 16);
}

bool is_database(const DiskEntry& entry, std::string_view contents) {
  const std::string name = lowercase(last_part_of(entry.name));
  return contents.starts_with("SQLite format 3") ||
         is_among(name.substr(name.rfind('.') + 1), "db db-wal db-shm sqlite sqlite3 rdb aof pg_control ibdata1");
}

std::string fingerprint_in(const SeedRecord& record, const std::string& path) {
  const std::string* line = lookup(record.files, path);
  return line == nullptr ? "" : line->substr(0, line->find(' '));
}

}  // namespace

void SeedRecord::describe(Fields<SeedRecord>& fields) {
  fields.add("files", &SeedRecord::files);
  fields.add("kept", &SeedRecord::kept);
  fields.add("digest", &SeedRecord::digest);
}

std::string SeedRecord::digest_below(const std::string& path) const {
  std::string all = digest;
  for (const auto& [name, line] : files) {
    if (path.empty() || is_within(name, path)) all += fmt::format("{} {}\n", name, line);
  }
  return all.empty() ? "" : short_hash(all, 12);
}

bool LocalTree::is_blank() const {
  return std::ranges::all_of(entries, [](const DiskEntry& entry) {
    return entry.header.type == FileHeader::Type::folder || is_placeholder_file(entry.name);
  });
}

Result<LocalTree> scan_seed(const Seed& seed) {
  LocalTree tree;
  if (!exists(seed.source)) return tree;
  if (seed.is_file == is_folder(seed.source))
    return fail(Code::invalid, "{} is a {}, and the Volume {} holds it as a {}", seed.source,
                seed.is_file ? "folder" : "file", seed.volume, seed.is_file ? "file" : "folder");
  TRY_LET(entries, list_tree(seed.source, seed.is_file ? last_part_of(seed.source) : "."));
  for (DiskEntry& entry : entries) entry.name.erase(0, entry.name.starts_with("./") ? 2 : 0);
  tree.entries = std::move(entries);
  if (!can_be_listed(tree.entries)) {
    tree.record.digest = digest_of_headers(tree.entries);
    return tree;
  }
  for (const DiskEntry& entry : tree.entries) {
    if (entry.name == ".") continue;
    const bool is_file = entry.header.type == FileHeader::Type::file;
    constexpr std::int64_t signature_size = 16;
    const std::int64_t wanted = entry.header.size > largest_hashed_file ? signature_size : largest_hashed_file;
    TRY_LET(contents, is_file ? read_file(entry.path, wanted) : "");
    // Of a mode, git keeps only whether a file can be run. The rest differs from one checkout to the next.
    const bool is_program = is_file && (entry.header.mode & 0100) != 0;
    tree.record.files[entry.name] = fingerprint_of(entry.header, contents) + (is_program ? " x" : "");
    if (is_file && is_database(entry, contents)) tree.databases.insert(entry.name);
  }
  return tree;
}

Strings changed_paths(const SeedRecord& before, const SeedRecord& now) {
  Strings paths;
  for (const auto& [path, line] : now.files) {
    const std::string* old = lookup(before.files, path);
    if (old == nullptr || *old != line) paths.push_back(path);
  }
  const std::set<std::string_view> kept(before.kept.begin(), before.kept.end());
  for (const auto& [path, line] : before.files) {
    if (!now.files.contains(path) && !kept.contains(path)) paths.push_back(path);
  }
  return paths;
}

SeedChanges sort_changes(const SeedRecord& before, const LocalTree& now, const NameMap<std::string>& in_volume,
                         bool is_writable) {
  SeedChanges changes;
  for (const std::string& path : changed_paths(before, now.record)) {
    const std::string old = fingerprint_in(before, path);
    const std::string local = fingerprint_in(now.record, path);
    const std::string remote = in_volume.contains(path) ? in_volume.at(path) : "";
    if (local.empty()) {
      // A folder goes only if it is empty.
      const bool is_safe = remote == old && (!is_writable || remote == folder_fingerprint);
      if (remote.empty()) continue;
      if (is_safe) {
        changes.erased.push_back(path);
      } else {
        changes.orphaned.push_back(path);
      }
    } else if (remote == local) {
      const bool has_new_mode = old == local;
      if (has_new_mode) changes.copied.push_back(path);
    } else {
      const bool is_live_database = !remote.empty() && now.databases.contains(path);
      const bool was_written = remote != old || remote == folder_fingerprint || is_live_database;
      if (is_writable && was_written) {
        changes.clashing.push_back(path);
      } else {
        changes.copied.push_back(path);
      }
    }
  }
  return changes;
}

}  // namespace drover
