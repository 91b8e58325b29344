#include "cli/workloads/upload/working_folder.hpp"

#include <algorithm>
#include <filesystem>

#include "cli/workloads/upload/ignore_rules.hpp"
#include "model/upload.hpp"

namespace drover {
namespace {

constexpr std::string_view oversize_advice = "Add them to .gitignore, and mount data with -v";

/// The five with the greatest amounts, each with its amount in words.
std::string greatest_of(const NameMap<std::int64_t>& amounts, std::string (*in_words)(std::int64_t)) {
  std::vector<std::pair<std::string, std::int64_t>> sorted(amounts.begin(), amounts.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& entry) { return entry.second; });
  sorted.resize(std::min<std::size_t>(sorted.size(), 5));
  Strings named;
  for (const auto& [name, amount] : sorted) named.push_back(fmt::format("{} ({})", name, in_words(amount)));
  return join(named, ", ");
}

Failure refuse_entry_count(const WorkingFolder& folder) {
  NameMap<std::int64_t> counts;
  for (const DiskEntry& entry : folder.entries) {
    const auto halves = cut(entry.name, '/');
    ++counts[fmt::format("{}/", halves ? halves->first : ".")];
  }
  return fail(Code::too_large, "it has more than the limit of {} files and folders. Most of the first are in {}. {}",
              most_upload_entries, greatest_of(counts, [](std::int64_t count) { return std::to_string(count); }),
              oversize_advice);
}

bool climbs_out(const std::filesystem::path& relative) { return relative.empty() || *relative.begin() == ".."; }

/// A target that leads to the same file wherever the folder is put. Nothing if the link leads out of `top`.
std::optional<std::string> portable_link_target(const std::filesystem::path& top, const DiskEntry& link) {
  const std::filesystem::path target = link.header.link_target;
  const std::filesystem::path folder = std::filesystem::path(link.path).parent_path();
  std::error_code error;
  std::filesystem::path end = std::filesystem::weakly_canonical(folder / target, error);
  // Links that go round in a circle have no end.
  if (error) end = (folder / target).lexically_normal();
  if (climbs_out(end.lexically_relative(top))) return std::nullopt;
  const bool passes_outside =
      target.is_absolute() || climbs_out((std::filesystem::path(link.name).parent_path() / target).lexically_normal());
  return passes_outside ? end.lexically_relative(folder) : target;
}

Task<Result<>> add_folder_contents(const std::filesystem::path& top, std::string inner, const IgnoreRules& rules,
                                   WorkingFolder& listed) {
  CO_TRY_LET(names, names_in_folder(top / inner));
  for (const std::string& last : names) {
    const std::string name = std::filesystem::path(inner) / last;
    CO_TRY_LET(header, header_of(top / name));
    DiskEntry entry{top / name, name, header};
    const bool is_folder = header.type == FileHeader::Type::folder;
    if (header.type == FileHeader::Type::other || rules.leaves_out(entry.path, is_folder)) continue;
    if (header.type == FileHeader::Type::link) {
      entry.header.link_target = portable_link_target(top, entry).value_or("");
      if (entry.header.link_target.empty()) {
        listed.outward_links.push_back(name);
        continue;
      }
    }
    listed.entries.push_back(std::move(entry));
    if (std::ssize(listed.entries) > most_upload_entries) co_return refuse_entry_count(listed);
    if (!is_folder) continue;
    CO_TRY_LET(inner_rules, co_await rules.enter(top / name));
    CO_TRY(co_await add_folder_contents(top, name, inner_rules, listed));
  }
  co_return {};
}

}  // namespace

std::string size_in_words(std::int64_t bytes) {
  if (bytes < 1024) return counted(bytes, "byte");
  const double kibibytes = static_cast<double>(bytes) / 1024;
  return kibibytes < 1024 ? fmt::format("{:.1f} KiB", kibibytes) : fmt::format("{:.1f} MiB", kibibytes / 1024);
}

std::int64_t WorkingFolder::count_files() const {
  return std::ranges::count_if(entries,
                               [](const DiskEntry& entry) { return entry.header.type != FileHeader::Type::folder; });
}

Failure WorkingFolder::refuse_size(std::string_view excess) const {
  NameMap<std::int64_t> sizes;
  for (const DiskEntry& entry : entries) {
    if (entry.header.size > 0) sizes[entry.name] = entry.header.size;
  }
  return fail(Code::too_large, "{}. The largest files are {}. {}", excess, greatest_of(sizes, size_in_words),
              oversize_advice);
}

Task<Result<WorkingFolder>> list_working_folder(std::string path) {
  std::error_code error;
  const std::filesystem::path top = std::filesystem::canonical(path, error);
  if (error || !is_folder(top)) co_return fail(Code::bad_request, "{}", error ? error.message() : "it is not a folder");
  CO_TRY_LET(rules, co_await IgnoreRules::for_top(top));
  WorkingFolder listed;
  CO_TRY(co_await add_folder_contents(top, "", rules, listed));
  std::int64_t bytes = 0;
  for (const DiskEntry& entry : listed.entries) bytes += entry.header.size;
  if (bytes > largest_upload_contents)
    co_return listed.refuse_size(
        fmt::format("it holds {}, and the limit is {} MiB", size_in_words(bytes), largest_upload_contents >> 20));
  co_return listed;
}

}  // namespace drover
