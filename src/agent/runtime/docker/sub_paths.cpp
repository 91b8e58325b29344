// Mounting a part of a volume. A container may put a link where the part was, and a plain bind would follow that to
// any path of the host. Newer engines guard against it themselves. For older ones the agent stages the part.

#include <unistd.h>

#include "agent/runtime/docker/docker_runtime.hpp"
#include "agent/runtime/docker/docker_volumes.hpp"

namespace drover {
namespace {

/// The number after "1." in the API of Engine 26.
constexpr std::int64_t first_api_with_subpath = 45;

/// Only the engine's answer counts, since the archive of a socket has no entry.
Task<Result<bool>> has_path(OpenVolume& volume, std::string path) {
  const Result<StreamPtr> archive = co_await volume.read_tar(std::move(path));
  if (!archive && archive.error().code != Code::not_found) co_return Failure(archive.error());
  co_return archive.has_value();
}

/// As in Kubernetes, a missing folder gets the mode and the group of the volume's top.
Task<Result<>> make_if_missing(CopyHelper& helper, const std::string& sub_path) {
  std::vector<ArchivedFile> missing;
  std::string path;
  for (const std::string_view step : split(sub_path, '/')) {
    path += step;
    CO_TRY_LET(found, co_await has_path(helper, path));
    path += '/';
    if (!found) missing.push_back({path});
  }
  if (missing.empty()) co_return {};
  CO_TRY_LET(archive, co_await helper.read_tar("."));
  CO_TRY_LET(first, co_await read_first_entry(*archive, 0));
  archive.reset();
  const FileHeader& top = first.header;
  for (ArchivedFile& folder : missing) std::tie(folder.mode, folder.group) = std::pair(top.mode, top.group);
  co_return co_await helper.unpack_into(std::string(CopyHelper::mount_point), std::move(missing));
}

}  // namespace

Task<Result<>> DockerVolumes::stage(SubPath part) {
  CO_TRY_LET(volume, co_await api_.call({.path = "/volumes/" + escape_segment(part.volume.engine_name)}));
  if (Peek(volume)["Driver"].text() != "local")
    co_return fail(Code::failed, "a subPath of a volume with a driver of its own needs Docker Engine 26 or newer");
  if (::geteuid() != 0)
    co_return fail(Code::failed, "a subPath needs Docker Engine 26 or newer, or an agent that runs as root");
  co_return staging_.stage(Peek(volume)["Mountpoint"].text(), part);
}

Task<Result<>> DockerVolumes::prepare_sub_path(SubPath part, bool needs_staging) {
  CO_TRY_LET(id, co_await create_copy_helper(part.lease));
  CopyHelper helper(api_, id);
  Result<> outcome;
  // The engine mounts a volume that has options, such as one on NFS, only while a container runs on it.
  if (!part.volume.options.empty()) outcome = co_await runtime_.start(id);
  if (outcome) outcome = co_await make_if_missing(helper, part.path);
  if (outcome && needs_staging) outcome = co_await stage(part);
  CO_TRY(co_await helper.close());
  co_return outcome;
}

Task<Result<MountSpec>> DockerVolumes::mount_sub_path(SubPath part) {
  const bool needs_staging = api_.version() < first_api_with_subpath;
  CO_TRY(co_await prepare_sub_path(part, needs_staging));
  if (needs_staging) co_return MountSpec{MountSpec::Type::bind, staging_path_of(part)};
  co_return MountSpec{.source = part.volume.engine_name, .no_copy = true, .sub_path = part.path};
}

Task<Result<>> DockerVolumes::restore_sub_path(std::string id, SubPath part) {
  // The container may be from before the engine was upgraded.
  CO_TRY_LET(container, co_await api_.call({.path = container_path(id, "/json")}));
  const auto is_staged = [&](Peek mount) { return mount["Source"].text() == staging_path_of(part); };
  co_return co_await prepare_sub_path(part,
                                      std::ranges::any_of(Peek(container)["HostConfig"]["Mounts"].items(), is_staged));
}

}  // namespace drover
