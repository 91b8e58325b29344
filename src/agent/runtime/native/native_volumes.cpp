#include "agent/runtime/native/native_volumes.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "agent/runtime/native/cgroups.hpp"
#include "agent/runtime/native/containers.hpp"
#include "agent/runtime/native/volume_mounts.hpp"
#include "base/relay.hpp"
#include "io/confined_transfers.hpp"
#include "io/confinement.hpp"
#include "io/file_trees.hpp"
#include "model/selector.hpp"
#include "wire/labels.hpp"

namespace drover {
namespace {

Failure no_such_volume(std::string_view name) { return fail(Code::not_found, "there is no volume {}", quote(name)); }

/// A scratch volume goes with its replica, so it need not outlast a loss of power.
Result<> write_volume_folder(const std::string& draft, const std::string& folder, const NativeVolume& volume) {
  const std::string record = to_json(json::object{{"labels", string_map(volume.labels)},
                                                  {"options", string_map(volume.options)},
                                                  {"created", format_time(volume.created)}});
  TRY(make_private_folder(draft));
  TRY(make_public_folder(draft + "/_data"));
  if (!volume.labels.contains(labels::uid))
    return write_private_file(draft + "/volume.json", record).and_then([&] { return move_folder(draft, folder); });
  TRY(update_file(draft + "/volume.json", record, 0600));
  return std::rename(draft.c_str(), folder.c_str()) == 0 ? Result<>() : system_failure("cannot make " + folder);
}

/// As in Kubernetes, a missing folder gets the mode and the group of the volume's top.
Result<> make_sub_path(const std::string& sub_path) {
  struct stat top{};
  ::stat("/", &top);
  std::string path;
  for (const std::string_view step : split(sub_path, '/')) {
    path = fmt::format("{}/{}", path, step);
    if (struct stat found{}; ::lstat(path.c_str(), &found) == 0) continue;
    if (::mkdir(path.c_str(), 0700) != 0 || ::chown(path.c_str(), 0, top.st_gid) != 0 ||
        ::chmod(path.c_str(), top.st_mode & 07777U) != 0)
      return system_failure("cannot make the subPath " + quote(sub_path));
  }
  return {};
}

}  // namespace

class NativeVolumes::Opened final : public OpenVolume {
 public:
  Opened(NativeVolumes& volumes, std::string lease, std::string folder)
      : volumes_(volumes), lease_(std::move(lease)), folder_(std::move(folder)) {}

  Task<Result<StreamPtr>> read_tar(std::string path) override {
    return read_confined_tar(volumes_.context_.threads, confined_to(folder_), "/" + path,
                             std::string(split(path, '/').back()));
  }

  Task<Result<>> write_tar(Stream& tar) override { return unpack(tar, Unpacking::files); }

  Task<Result<>> write_files(std::vector<ArchivedFile> files) override {
    for (ArchivedFile& file : files) file.path.insert(0, "./");
    CO_TRY_LET(tar, make_tar(files));
    const StreamPtr source = produced_by(volumes_.context_.loop, [&tar](Stream& sink) { return sink.write(tar); });
    co_return co_await unpack(*source, Unpacking::files_and_top);
  }

  Task<Result<>> close() override {
    CO_TRY(co_await volumes_.break_lease(lease_));
    co_return {};
  }

 private:
  Task<Result<>> unpack(Stream& tar, Unpacking how) {
    CO_TRY(co_await write_confined_tar(volumes_.context_.threads, confined_to(folder_), tar, "/", how));
    co_return {};
  }

  NativeVolumes& volumes_;
  std::string lease_;
  std::string folder_;
};

Result<> NativeVolumes::load() {
  const std::string top = context_.folders.volumes();
  TRY_LET(names, names_in_folder(top));
  for (const std::string& name : names) {
    const bool is_lease = name.starts_with(".lease-");
    const std::string path = qualified(top, is_lease ? name : name + "/volume.json");
    // A volume whose record is lost keeps its data, as one that someone else has made.
    const json::object record = read_file(path, 16U << 20U).and_then(parse_json_object).value_or(json::object());
    const Peek fields(record);
    if (is_lease && !record.empty()) {
      leases_[fields["name"].text()] = {fields["name"].text(), fields["labels"].texts(), fields["volume"].text()};
    } else if (is_folder(qualified(top, name))) {
      volumes_[name] = {fields["labels"].texts(), fields["options"].texts(),
                        parse_time(fields["created"].text()).value_or(Time())};
    }
  }
  return {};
}

std::vector<VolumeLease> NativeVolumes::stored_leases() const {
  std::vector<VolumeLease> found;
  for (const auto& [name, lease] : leases_) {
    if (lease.labels.contains(labels::transfer)) found.push_back(lease);
  }
  return found;
}

Strings NativeVolumes::users_of(std::string_view volume) const {
  Strings ids;
  for (const auto& [id, container] : containers_.all()) {
    if (container->record->mounts_volume(volume)) ids.push_back(id);
  }
  return ids;
}

Task<Result<std::string>> NativeVolumes::create_volume(VolumeSpec spec, Labels labels) {
  const std::string& name = spec.engine_name;
  if (!spec.driver.empty() && spec.driver != "local")
    co_return fail(Code::invalid, "the volume {} has the driver {}, which needs a Docker node", name,
                   quote(spec.driver));
  if (check_data_key(name) || name.starts_with('.'))
    co_return fail(Code::invalid, "{} cannot be the name of a volume", quote(name));
  CO_TRY(check_volume_options(spec.options));

  if (const NativeVolume* present = lookup(volumes_, name)) {
    if (!spec.options.empty() && present->options != spec.options)
      co_return fail(Code::failed, "the volume {} exists already, with other options", name);
    co_return data_folder(name);
  }
  labels.merge(spec.labels);
  const NativeVolume volume{std::move(labels), spec.options, context_.loop.now()};
  // On this thread, so that a call which is cancelled cannot leave a folder that the index lacks.
  CO_TRY(write_volume_folder(context_.new_scratch_path(), qualified(context_.folders.volumes(), name), volume));
  volumes_[name] = volume;
  context_.events.add({"volume", "create", name, {{"driver", "local"}}});
  co_return data_folder(name);
}

Task<Result<std::vector<VolumeFacts>>> NativeVolumes::list_volumes(Labels having) {
  std::vector<VolumeFacts> found;
  for (const auto& [name, volume] : volumes_) {
    if (has_labels(volume.labels, having)) found.push_back({name, volume.labels});
  }
  co_return found;
}

Task<Result<>> NativeVolumes::remove_volume(std::string name) {
  const NativeVolume* volume = lookup(volumes_, name);
  if (volume == nullptr) co_return {};
  Strings users = users_of(name);
  for (const auto& [lease_name, lease] : leases_) {
    if (lease.volume == name) users.push_back(lease_name);
  }
  if (!users.empty()) co_return fail(Code::conflict, "remove {}: volume is in use - [{}]", name, join(users, ", "));
  if (!volume->options.empty()) CO_TRY(unmount_volume(data_folder(name)));
  CO_TRY(context_.discard(qualified(context_.folders.volumes(), name)));
  volumes_.erase(name);
  context_.events.add({"volume", "destroy", name, {{"driver", "local"}}});
  co_return {};
}

Task<Result<std::string>> NativeVolumes::mount(std::string volume) {
  if (!volumes_.contains(volume)) co_return no_such_volume(volume);
  const NameMap<std::string> options = volumes_.at(volume).options;
  if (options.empty()) co_return data_folder(volume);
  Semaphore::Turn turn(mounting_);
  co_await turn.wait();
  const Result<> mounted = co_await mount_by_options(context_.threads, options, data_folder(volume));
  if (!mounted) co_return while_doing("the volume " + volume, mounted.error());
  co_return data_folder(volume);
}

Task<> NativeVolumes::unmount_if_unused(std::string volume) {
  if (!volumes_.contains(volume) || volumes_.at(volume).options.empty()) co_return;
  const auto runs = [this](const std::string& id) {
    return containers_.all().at(id)->is_running() || containers_.all().at(id)->is_starting;
  };
  if (std::ranges::none_of(users_of(volume), runs) &&
      std::ranges::none_of(leases_, [&](const auto& lease) { return lease.second.volume == volume; }))
    (void)unmount_volume(data_folder(volume));
}

Task<Result<std::unique_ptr<OpenVolume>>> NativeVolumes::open_volume(VolumeLease lease) {
  if (lease.labels.contains(labels::transfer))
    CO_TRY(write_private_file(
        lease_path(lease.name),
        to_json(json::object{{"name", lease.name}, {"labels", string_map(lease.labels)}, {"volume", lease.volume}})));
  leases_[lease.name] = lease;
  const Result<std::string> folder = co_await mount(lease.volume);
  if (folder) co_return std::make_unique<Opened>(*this, lease.name, *folder);
  (void)co_await break_lease(lease.name);
  co_return Failure(folder.error());
}

Task<Result<bool>> NativeVolumes::break_lease(std::string name) {
  if (!leases_.contains(name)) co_return false;
  const std::string volume = leases_.at(name).volume;
  CO_TRY(remove_file(lease_path(name)));
  leases_.erase(name);
  co_await unmount_if_unused(volume);
  co_return true;
}

Task<Result<>> NativeVolumes::in_volume(VolumeLease lease, std::function<Result<>()> work) {
  return context_.threads.run<Result<>>([folder = data_folder(lease.volume), work = std::move(work)] {
    return confine_thread_to(folder).and_then(work);
  });
}

Task<Result<>> NativeVolumes::erase_files(VolumeLease lease, Strings paths) {
  CO_TRY_LET(volume, co_await open_volume(lease));
  const Result<> erased = co_await in_volume(lease, [paths]() -> Result<> {
    for (const std::string& path : paths) {
      if (std::remove(path.c_str()) != 0 && errno != ENOENT && errno != ENOTEMPTY)
        return system_failure("cannot remove " + quote(path));
    }
    return {};
  });
  CO_TRY(co_await volume->close());
  co_return erased;
}

VolumeCopier* NativeVolumes::copier() {
  if (!copier_) copier_ = std::make_unique<FolderCopier>(*this, *this);
  return copier_.get();
}

Task<Result<MountSpec>> NativeVolumes::mount_sub_path(SubPath part) {
  CO_TRY_LET(volume, co_await open_volume(part.lease));
  Result<> staged = co_await in_volume(part.lease, [path = part.path] { return make_sub_path(path); });
  if (staged) staged = staging_.stage(data_folder(part.volume.engine_name), part);
  CO_TRY(co_await volume->close());
  CO_TRY(staged);
  co_return MountSpec{MountSpec::Type::bind, staging_path_of(part)};
}

Task<Result<>> NativeVolumes::restore_sub_path(std::string /*id*/, SubPath part) {
  CO_TRY(co_await mount_sub_path(std::move(part)));
  co_return {};
}

Task<Result<bool>> NativeVolumes::restore_host_paths(std::string id, ConfinedPaths paths) {
  CO_TRY_LET(container, containers_.find(id));
  Strings sources;
  for (const ContainerMount& mount : container->record->mounts()) sources.push_back(mount.source);
  CO_TRY(co_await staging_.restore(std::move(paths), std::move(sources)));
  co_return false;
}

Result<> NativeVolumes::release_mounts(std::string_view uid) {
  // A step of the replica that was cancelled has not given its lease back.
  std::erase_if(leases_,
                [&](const auto& lease) { return has_labels(lease.second.labels, {{labels::uid, std::string(uid)}}); });
  return staging_.release(uid);
}

Task<Result<VolumeFolder>> NativeVolumes::folder_of(std::string volume) {
  const NativeVolume* found = lookup(volumes_, volume);
  if (found == nullptr) co_return no_such_volume(volume);
  if (!found->options.empty())
    co_return fail(Code::conflict, "the volume {} has options, so its data is not Drover's to copy", quote(volume));
  co_return VolumeFolder{data_folder(volume), found->labels};
}

Task<Result<NameMap<std::string>>> NativeVolumes::containers_on(Strings volumes, Frozen frozen) {
  NameMap<std::string> names;
  for (const std::string& volume : volumes) {
    for (const std::string& id : users_of(volume)) {
      const NativeContainer& container = *containers_.all().at(id);
      const bool is_live = container.is_running() || (container.is_starting && frozen == Frozen::included);
      if (is_live && (!container.run.is_frozen || frozen == Frozen::included)) names[id] = container.record->name;
    }
  }
  co_return names;
}

Task<Result<>> NativeVolumes::freeze(std::string id) {
  CO_TRY_LET(container, containers_.find(id));
  co_return co_await containers_.set_frozen(container, true);
}

Task<Result<>> NativeVolumes::thaw(std::string id) {
  CO_TRY_LET(container, containers_.find(id));
  // The dead man's switch may have thawed it behind our back.
  const bool was_frozen = Cgroup(container->run_id()).is_frozen();
  CO_TRY(co_await containers_.set_frozen(container, false));
  co_return was_frozen ? Result<>() : fail(Code::conflict, "container {} is not paused", id);
}

std::function<void()> NativeVolumes::thawing_of(const Strings& ids) {
  std::vector<std::pair<std::string, std::string>> settings;
  for (const std::string& id : ids) {
    if (const Result<NativeContainerPtr> container = containers_.find(id))
      settings.push_back(Cgroup((*container)->run_id()).freezer_setting(false));
  }
  return [settings] {
    for (const auto& [path, state] : settings)
      (void)::write(::open(path.c_str(), O_WRONLY), state.data(), state.size());
  };
}

}  // namespace drover
