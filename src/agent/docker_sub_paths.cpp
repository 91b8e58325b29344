// Mounting a part of a volume. A container may put a link where the part was, and a plain bind would follow that to
// any path of the host. Newer engines guard against it themselves. For older ones the agent opens the part without
// leaving the volume and binds it at a path that no container can change, as a kubelet does.

#include <unistd.h>

#include "agent/docker_engine.hpp"
#include "agent/tar.hpp"
#include "base/encoding.hpp"
#include "io/files.hpp"
#include "io/mounts.hpp"

namespace drover {
namespace {

/// The number after "1." in the API of Engine 26.
constexpr std::int64_t first_api_with_subpath = 45;

std::string staging_folder(std::string_view uid) { return fmt::format("/run/drover-sub-paths/{}", uid); }

std::string staging_path(const SubPath& part) {
  return qualified(staging_folder(part.uid), short_hash(join({part.container, part.volume, part.path}, "\n"), 16));
}

/// Nothing if there is no such path in the helper container. Of anything but a folder, the mode means nothing.
Task<Result<std::optional<ArchivedFile>>> look_up(Engine& engine, const std::string& helper, std::string path) {
  Result<StreamPtr> archive = co_await engine.get_files(helper, std::move(path));
  if (!archive && archive.error().code == Code::not_found) co_return std::nullopt;
  if (!archive) co_return Failure(archive.error());
  std::string block;
  for (bool more = true; more && block.size() < tar_block_size;) {
    CO_TRY_LET(bytes, co_await (*archive)->read());
    block += bytes;
    more = !bytes.empty();
  }
  co_return top_folder_of(block).value_or(ArchivedFile{.mode = 0755});
}

Task<Result<>> make_if_missing(Engine& engine, const std::string& helper, const std::string& sub_path) {
  std::vector<ArchivedFile> missing;
  std::string path;
  for (const std::string_view step : split(sub_path, '/')) {
    path += fmt::format("/{}", step);
    CO_TRY_LET(found, co_await look_up(engine, helper, std::string(SubPath::whole_volume) + path));
    if (!found) missing.push_back({path.substr(1) + "/"});
  }
  if (missing.empty()) co_return {};
  CO_TRY_LET(found, co_await look_up(engine, helper, qualified(SubPath::whole_volume, ".")));
  const ArchivedFile top = found.value_or(ArchivedFile());
  for (ArchivedFile& folder : missing) std::tie(folder.mode, folder.group) = std::pair(top.mode, top.group);
  co_return co_await engine.put_files(helper, std::string(SubPath::whole_volume), make_tar(missing));
}

}  // namespace

Task<Result<>> DockerEngine::stage(SubPath part) {
  CO_TRY_LET(volume, co_await api_.call({.path = "/volumes/" + escape_segment(part.volume)}));
  if (Peek(volume)["Driver"].text() != "local")
    co_return fail(Code::failed, "a subPath of a volume with a driver of its own needs Docker Engine 26 or newer");
  if (::geteuid() != 0)
    co_return fail(Code::failed, "a subPath needs Docker Engine 26 or newer, or an agent that runs as root");
  co_return bind_beneath(socket_path_, Peek(volume)["Mountpoint"].text(), part.path, staging_path(part));
}

Task<Result<json::object>> DockerEngine::mount_sub_path(SubPath part) {
  CO_TRY(co_await make_if_missing(*this, part.helper, part.path));
  if (api_.version() >= first_api_with_subpath) {
    const json::object options{{"Subpath", part.path}, {"NoCopy", true}};
    co_return json::object{{"Type", "volume"}, {"Source", part.volume}, {"VolumeOptions", options}};
  }
  CO_TRY(co_await stage(part));
  co_return json::object{{"Type", "bind"}, {"Source", staging_path(part)}};
}

Task<Result<>> DockerEngine::restore_sub_path(std::string id, SubPath part) {
  CO_TRY(co_await make_if_missing(*this, part.helper, part.path));
  // The container may be from before the engine was upgraded.
  CO_TRY_LET(container, co_await api_.call({.path = fmt::format("/containers/{}/json", escape_segment(id))}));
  const auto is_staged = [&](Peek mount) { return mount["Source"].text() == staging_path(part); };
  if (std::ranges::none_of(Peek(container)["HostConfig"]["Mounts"].items(), is_staged)) co_return {};
  co_return co_await stage(part);
}

Result<> DockerEngine::release_sub_paths(std::string_view uid) {
  for (const std::string& folder : {staging_folder(uid), host_path_staging_folder(uid)}) {
    if (is_folder(folder)) TRY(unbind_all_in(socket_path_, folder));
  }
  return {};
}

}  // namespace drover
