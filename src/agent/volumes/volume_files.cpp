#include "agent/volumes/volume_files.hpp"

#include "base/encoding.hpp"

namespace drover {

std::string fingerprint_of(const FileHeader& header, std::string_view contents) {
  if (header.type == FileHeader::Type::folder) return std::string(folder_fingerprint);
  if (header.type == FileHeader::Type::link) return "link-" + short_hash(header.link_target, 16);
  if (header.type == FileHeader::Type::other) return "special";
  return header.size > largest_hashed_file ? fmt::format("{}-{}", header.size, header.modified)
                                           : short_hash(contents, 16);
}

Task<Result<NameMap<std::string>>> fingerprints_in(OpenVolume& volume, Strings paths) {
  NameMap<std::string> found;
  std::ranges::sort(paths);
  for (const std::string& path : paths) {
    // Nothing is below what was asked about and is no folder, and the runtime would follow a link there.
    const std::string parent = path.substr(0, path.rfind('/'));
    const std::string* above = lookup(found, parent);
    if (parent != path && std::ranges::binary_search(paths, parent) &&
        (above == nullptr || *above != folder_fingerprint))
      continue;
    const Result<StreamPtr> archive = co_await volume.read_tar(path);
    if (!archive && archive.error().code == Code::not_found) continue;
    if (!archive) co_return while_doing("cannot read " + quote(path), archive.error());
    CO_TRY_LET(first, co_await read_first_entry(**archive, largest_hashed_file));
    found[path] = fingerprint_of(first.header, first.contents);
  }
  co_return found;
}

}  // namespace drover
