#include "agent/runtime/copying/folder_copier.hpp"

#include "base/held_names.hpp"
#include "io/file_trees.hpp"
#include "wire/labels.hpp"

namespace drover {
namespace {

/// The folder of the generation, if the copy has it.
std::optional<std::string> find_generation(const std::string& copy, const std::string& generation) {
  for (const char* name : {"ready", "next"}) {
    std::string folder = qualified(copy, name);
    if (GenerationRecord::in(folder).value_or(GenerationRecord()).generation == generation) return folder;
  }
  return std::nullopt;
}

}  // namespace

void GenerationRecord::describe(Fields<GenerationRecord>& fields) {
  fields.add("generation", &GenerationRecord::generation);
  fields.add("origin", &GenerationRecord::origin);
  fields.add("mark", &GenerationRecord::mark);
  fields.add("allocatedBytes", &GenerationRecord::allocated_bytes);
  fields.add("position", &GenerationRecord::position);
}

std::optional<GenerationRecord> GenerationRecord::in(const std::string& generation_folder) {
  const Result<GenerationRecord> record =
      decode<GenerationRecord>(read_file(generation_folder + "/record", 1U << 16U).value_or(""), "record");
  return record ? std::optional(*record) : std::nullopt;
}

Result<> GenerationRecord::write_in(const std::string& generation_folder) const {
  TRY(sync_file_system(generation_folder));
  return write_private_file(generation_folder + "/record", encode(*this));
}

Result<FolderView> view_of(std::string folder, bool is_read_only) {
  std::string mount_point = qualified(view_folder, "files");
  TRY(make_private_folder(mount_point));
  return FolderView{std::move(folder), std::move(mount_point), is_read_only};
}

Task<Result<FolderCopier::LockedCopy>> FolderCopier::lock_copy(const wire::DataTask& task) {
  CO_TRY(co_await volumes_.create_volume({task.copy}, {}));
  CO_TRY_LET(folder, co_await folders_.folder_of(task.copy));
  // The programs of a call that was cut off may take a moment to go.
  for (std::int64_t tries = 0;; ++tries) {
    CO_TRY_LET(lock, try_to_lock_folder(folder.path));
    if (lock) co_return LockedCopy{folder.path, std::make_shared<FileDescriptor>(std::move(*lock))};
    co_await sleep(back_off(10ms, tries, 1s));
  }
}

Task<Result<>> FolderCopier::check_unused(std::string volume) {
  CO_TRY_LET(users, co_await folders_.containers_on({volume}, VolumeFolders::Frozen::included));
  if (users.empty()) co_return {};
  co_return fail(Code::failed, "the container {} is running on the Docker volume {}", quote(users.begin()->second),
                 quote(volume));
}

Task<Result<>> FolderCopier::pause(Strings volumes, Duration limit, Task<Result<>> during) {
  Semaphore::Turn turn(pausing_);
  co_await turn.wait();
  CO_TRY_LET(running, co_await folders_.containers_on(std::move(volumes), VolumeFolders::Frozen::left_out));
  HeldNames frozen(frozen_);
  Strings ids;
  for (const auto& [id, name] : running) frozen.add(ids.emplace_back(id));
  // Its own limit is for an agent that is frozen itself.
  CO_TRY_LET(thawer, DeadMansSwitch::arm(folders_.thawing_of(ids), limit + 5s));
  const auto freeze_and_wait = [&]() -> Task<Result<>> {
    for (const auto& [id, name] : running) CO_TRY(co_await folders_.freeze(id));
    co_return co_await std::move(during);
  };
  Result<> outcome = co_await unless(
      sleep(limit),
      {Code::failed,
       fmt::format("the last changes took longer than the standby's maxPause of {}", format_duration(limit))},
      freeze_and_wait());
  for (const auto& [id, name] : running) {
    // A container that was not frozen any more may have written meanwhile.
    if (Result<> thawed = co_await folders_.thaw(id); !thawed && outcome) outcome = std::move(thawed);
  }
  if (outcome) thawer->disarm();
  co_return outcome;
}

Task<Result<>> FolderCopier::vacate(const wire::DataTask& task, LockedCopy copy, std::string folder) {
  std::string destination = copy.path + "/trash";
  if (has_entries(folder) && !task.aside.empty()) {
    CO_TRY(co_await volumes_.create_volume({task.aside}, {}));
    CO_TRY_LET(aside, co_await folders_.folder_of(task.aside));
    // If that has data, this transfer has been here before, and what the volume holds now is of its making.
    if (!has_entries(aside.path)) destination = aside.path;
  }
  co_return co_await blocking<void>([copy, folder, destination]() -> Result<> {
    if (!exists(folder)) return {};
    remove_folder(copy.path + "/trash");
    remove_folder(copy.path + "/empty");
    TRY(make_folder_like(copy.path + "/empty", folder));
    return move_folder(folder, destination);
  });
}

VolumeCopier::Outcome FolderCopier::adopt(wire::DataTask task) {
  CO_TRY_LET(copy, co_await lock_copy(task));
  const std::string& name = task.volume.engine_name;
  std::string files = copy.path + "/empty";
  bool has_work = true;
  if (task.generation.empty()) {
    const Result<VolumeFolder> present = co_await folders_.folder_of(name);
    if (!present && present.error().code == Code::not_found) co_return wire::DataOutcome();
  } else {
    const std::optional<std::string> generation = find_generation(copy.path, task.generation);
    if (!generation) co_return fail(Code::not_found, "its copy is gone from the Docker volume {}", task.copy);
    files = *generation + "/files";
    has_work = exists(files);
    const std::string position = GenerationRecord::in(*generation).value_or(GenerationRecord()).position;
    if (!position.empty()) task.labels[labels::position] = position;
    if (has_work) CO_TRY(co_await volumes_.create_volume(task.volume, task.labels));
  }
  CO_TRY_LET(volume, co_await folders_.folder_of(name));
  if (has_work) {
    CO_TRY(co_await check_unused(name));
    CO_TRY(co_await vacate(task, copy, volume.path));
    CO_TRY(co_await blocking<void>([copy, files, volume] { return move_folder(files, volume.path); }));
  }
  if (task.aside.empty()) co_return wire::DataOutcome{.has_volume = true};
  const Result<VolumeFolder> aside = co_await folders_.folder_of(task.aside);
  if (!aside && aside.error().code != Code::not_found) co_return Failure(aside.error());
  co_return wire::DataOutcome{.has_aside = aside && has_entries(aside->path), .has_volume = true};
}

Task<Result<>> FolderCopier::put_back(wire::DataTask task) {
  CO_TRY_LET(copy, co_await lock_copy(task));
  const std::string aside_name = std::exchange(task.aside, {});
  const Result<VolumeFolder> aside = co_await folders_.folder_of(aside_name);
  if (!aside) co_return aside.error().code == Code::not_found ? Result<>() : Failure(aside.error());
  if (has_entries(aside->path)) {
    CO_TRY_LET(volume, co_await folders_.folder_of(task.volume.engine_name));
    CO_TRY(co_await check_unused(task.volume.engine_name));
    CO_TRY(co_await vacate(task, copy, volume.path));
    CO_TRY(co_await blocking<void>([copy, from = aside->path, volume] { return move_folder(from, volume.path); }));
  }
  // The engine does not remove a volume whose folder is missing.
  CO_TRY(make_public_folder(aside->path));
  co_return co_await volumes_.remove_volume(aside_name);
}

}  // namespace drover
