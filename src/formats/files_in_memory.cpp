#include "formats/files_in_memory.hpp"

#include <set>

namespace drover {

Result<std::string> FilesInMemory::read(const std::string& path, std::size_t limit) {
  const std::string inner = shown(resolve(working_folder, path));
  const std::string* bytes = lookup(files_, inner);
  if (bytes == nullptr) return fail(Code::not_found, "there is no file {}", quote(inner));
  return bytes->substr(0, limit + 1);
}

FileInfo FilesInMemory::look_at(const std::string& path) {
  // Modes do not travel with the files, so a script is known by its start.
  if (const Result<std::string> start = read(path, 1))
    return {FileInfo::Sort::file, false, *start == "#!" ? 0755 : 0644};
  return {entries(path).value_or(Strings()).empty() ? FileInfo::Sort::missing : FileInfo::Sort::folder, false, 0755};
}

Result<Strings> FilesInMemory::entries(const std::string& folder) {
  const std::string start = resolve(working_folder, folder);
  std::set<std::string> names;
  for (const auto& [name, bytes] : files_) {
    const std::string path = resolve(working_folder, name);
    if (path != start && is_within(path, start))
      names.emplace(split(path.substr(start == "/" ? 1 : start.size() + 1), '/').front());
  }
  return Strings(names.begin(), names.end());
}

}  // namespace drover
