#include "agent/network/dns/resolv_files.hpp"

#include <sys/xattr.h>

#include "io/files.hpp"

namespace drover {
namespace {

constexpr std::string_view folder_in_snap = "/drover/resolvers";

std::string usual_resolv_folder(const std::string& data_folder) { return data_folder + "/resolvers"; }
/// Names the snap's folder, for `node leave`, which may find no engine to ask.
std::string snap_record(const std::string& data_folder) { return usual_resolv_folder(data_folder) + "/snap-folder"; }

}  // namespace

Result<ResolvFiles> ResolvFiles::open(const std::string& data_folder, const std::string& snap_folder) {
  TRY(make_private_folder(usual_resolv_folder(data_folder)));
  if (snap_folder.empty()) return ResolvFiles(usual_resolv_folder(data_folder));
  std::string folder = snap_folder + std::string(folder_in_snap);
  TRY(update_file(snap_record(data_folder), snap_folder, 0600));
  TRY(make_private_folder(folder));
  return ResolvFiles(std::move(folder));
}

void ResolvFiles::remove_all(const std::string& data_folder) {
  if (const Result<std::string> snap_folder = read_file(snap_record(data_folder), 1U << 12U))
    remove_folder(*snap_folder + std::string(folder_in_snap));
  remove_folder(usual_resolv_folder(data_folder));
}

Result<std::string> ResolvFiles::write(std::string_view name, std::string_view text) const {
  std::string path = fmt::format("{}/{}", folder_, name);
  TRY(update_file(path, text, 0644));
  // Under SELinux a container can read only files of this type, and the engine labels no mount that it is given. A
  // host that refuses the label has no policy for containers.
  const std::string label = "system_u:object_r:container_file_t:s0";
  (void)::setxattr(path.c_str(), "security.selinux", label.c_str(), label.size() + 1, 0);
  return path;
}

}  // namespace drover
