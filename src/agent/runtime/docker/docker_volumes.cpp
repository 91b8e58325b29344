#include "agent/runtime/docker/docker_volumes.hpp"

#include <system_error>

#include "agent/runtime/copying/folder_copier.hpp"
#include "agent/runtime/docker/create_body.hpp"
#include "agent/runtime/docker/docker_runtime.hpp"
#include "wire/labels.hpp"

namespace drover {
namespace {

/// The pause program's exit code is the errno of its first failure.
Task<Result<>> run_eraser(Runtime& runtime, const std::string& id) {
  CO_TRY(co_await runtime.start(id));
  for (std::int64_t polls = 0;; ++polls) {
    CO_TRY_LET(found, co_await runtime.inspect(id));
    const ContainerFacts facts = found.value_or(ContainerFacts{.state = RunState::exited, .exit_code = EINTR});
    if (facts.state == RunState::exited && facts.exit_code == 0) co_return {};
    if (facts.state == RunState::exited)
      co_return fail(Code::failed, "cannot remove a file: {}",
                     std::generic_category().message(static_cast<int>(facts.exit_code)));
    co_await sleep(back_off(5ms, polls, 1s));
  }
}

}  // namespace

Task<Result<StreamPtr>> CopyHelper::read_tar(std::string path) {
  return api_.open({"GET", container_path(id_, "/archive"), {{"path", qualified(mount_point, path)}}});
}

Task<Result<>> CopyHelper::write_tar(Stream& tar) {
  CO_TRY(co_await api_.open({"PUT",
                             container_path(id_, "/archive"),
                             {{"path", std::string(mount_point)}},
                             {{"content-type", "application/x-tar"}},
                             {},
                             &tar}));
  co_return {};
}

Task<Result<>> CopyHelper::unpack_into(std::string folder, std::vector<ArchivedFile> files) {
  CO_TRY_LET(tar, make_tar(files));
  co_return co_await api_.command({"PUT",
                                   container_path(id_, "/archive"),
                                   {{"path", folder}},
                                   {{"content-type", "application/x-tar"}},
                                   std::move(tar)});
}

Task<Result<>> CopyHelper::write_files(std::vector<ArchivedFile> files) {
  // Unpacked from above the volume, since the engine passes over the entry of the folder that it unpacks into.
  for (ArchivedFile& file : files) file.path = qualified(mount_point.substr(1), file.path);
  return unpack_into("/", std::move(files));
}

Task<Result<>> CopyHelper::close() {
  return api_.command_unless_gone({"DELETE", container_path(id_), {{"force", "true"}}});
}

Task<Result<std::string>> DockerVolumes::create_volume(VolumeSpec spec, Labels labels) {
  labels.merge(spec.labels);
  const json::object body{{"Name", spec.engine_name},
                          {"Driver", spec.driver},
                          {"DriverOpts", string_map(spec.options)},
                          {"Labels", string_map(labels)}};
  CO_TRY_LET(reply, co_await api_.call(json_request("POST", "/volumes/create", body)));
  // If it was there already, the engine has kept it as it was.
  if (!spec.options.empty() && Peek(reply)["Options"].texts() != spec.options) {
    co_return fail(Code::failed, "the Docker volume {} exists already, with other options", spec.engine_name);
  }
  co_return Peek(reply)["Mountpoint"].text();
}

Task<Result<std::vector<VolumeFacts>>> DockerVolumes::list_volumes(Labels having) {
  CO_TRY_LET(reply, co_await api_.call({.path = "/volumes", .query = {{"filters", label_filter(having)}}}));
  std::vector<VolumeFacts> found;
  for (const Peek volume : Peek(reply)["Volumes"].items()) {
    found.push_back({volume["Name"].text(), volume["Labels"].texts()});
  }
  co_return found;
}

Task<Result<>> DockerVolumes::remove_volume(std::string name) {
  return api_.command_unless_gone({"DELETE", "/volumes/" + escape_segment(name)});
}

Task<Result<std::string>> DockerVolumes::create_copy_helper(VolumeLease lease, Strings paths_to_erase) {
  CO_TRY_LET(image, co_await runtime_.images().pause_image());
  if (const std::string* uid = lookup(lease.labels, labels::uid)) {
    CO_TRY_LET(left_over, co_await runtime_.inspect(lease.name));
    if (left_over && left_over->uid == *uid) CO_TRY(co_await runtime_.remove(left_over->id));
  }
  json::object body =
      pause_body(image, lease.labels, {{.source = lease.volume, .target = std::string(CopyHelper::mount_point)}});
  if (!paths_to_erase.empty()) {
    body["WorkingDir"] = CopyHelper::mount_point;
    body["Cmd"] = string_list(paths_to_erase);
    body["NetworkDisabled"] = true;
  }
  co_return co_await runtime_.create_helper(lease.name, std::move(body));
}

Task<Result<std::unique_ptr<OpenVolume>>> DockerVolumes::open_volume(VolumeLease lease) {
  CO_TRY_LET(id, co_await create_copy_helper(std::move(lease)));
  co_return std::make_unique<CopyHelper>(api_, std::move(id));
}

Task<Result<>> DockerVolumes::erase_files(VolumeLease lease, Strings paths) {
  // Given no paths, the pause program would never exit.
  if (paths.empty()) co_return {};
  CO_TRY_LET(id, co_await create_copy_helper(std::move(lease), std::move(paths)));
  const Result<> erased = co_await run_eraser(runtime_, id);
  // A helper that stays is removed as an abandoned lease.
  (void)co_await runtime_.remove(id);
  co_return erased;
}

VolumeCopier* DockerVolumes::copier() {
  if (!copier_) copier_ = std::make_unique<FolderCopier>(*this, *this);
  return copier_.get();
}

Task<Result<bool>> DockerVolumes::break_lease(std::string name) {
  CO_TRY_LET(helper, co_await runtime_.inspect(std::move(name)));
  if (!helper) co_return false;
  CO_TRY(co_await runtime_.remove(helper->id));
  co_return true;
}

Task<Result<Strings>> DockerVolumes::confine_host_paths(ConfinedPaths paths) {
  return staging_.confine(std::move(paths));
}

Task<Result<bool>> DockerVolumes::restore_host_paths(std::string id, ConfinedPaths paths) {
  CO_TRY_LET(container, co_await api_.call({.path = container_path(id, "/json")}));
  const std::string folder = host_path_staging_folder(paths.uid);
  Strings sources;
  for (const Peek mount : Peek(container)["HostConfig"]["Mounts"].items()) sources.push_back(mount["Source"].text());
  CO_TRY(co_await staging_.restore(std::move(paths), std::move(sources)));
  co_return Peek(container)["State"]["Error"].text().find(folder) != std::string::npos;
}

}  // namespace drover
