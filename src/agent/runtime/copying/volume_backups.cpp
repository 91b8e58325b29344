// The FolderCopier's work with restic.

#include <fcntl.h>
#include <unistd.h>

#include "agent/runtime/copying/folder_copier.hpp"
#include "base/byte_sizes.hpp"
#include "io/file_trees.hpp"
#include "io/restic.hpp"
#include "wire/labels.hpp"

namespace drover {

VolumeCopier::Outcome FolderCopier::back_up(wire::DataTask task, DumpSource dump, std::string cache) {
  CO_TRY_LET(volume, co_await folders_.folder_of(task.volume.engine_name));
  if (const std::string* position = lookup(volume.labels, labels::position))
    task.tags.push_back("position=" + *position);
  Strings flags{"--host=" + task.subject};
  for (const std::string& tag : task.tags) flags.push_back("--tag=" + tag);
  CO_TRY_LET(view, view_of(volume.path, true));
  const Restic restic(task.repository, task.login, std::move(cache));
  CO_TRY_LET(snapshot, co_await (dump ? restic.save_stream("dump", dump, flags) : restic.save_folder(view, flags)));
  co_return wire::DataOutcome{.snapshot = snapshot};
}

Task<Result<>> FolderCopier::fetch(wire::DataTask task, std::string cache, Progress progress) {
  CO_TRY_LET(copy, co_await lock_copy(task));
  const std::string next = copy.path + "/next";
  if (GenerationRecord::in(next).value_or(GenerationRecord()).generation == task.generation &&
      (exists(next + "/files") || exists(next + "/dump")))
    co_return {};
  CO_TRY(co_await blocking<void>([copy, next]() -> Result<> {
    TRY(remove_file(next + "/record"));
    remove_folder(next);
    return make_private_folder(next);
  }));
  const Restic restic(task.repository, task.login, std::move(cache));
  CO_TRY_LET(text, co_await restic.run({"stats", "--json", "--no-lock", task.snapshot}));
  const json::value sizes = parse_json(split(trim(text), '\n').back()).value_or(nullptr);
  const std::int64_t total = Peek(sizes)["total_size"].integer();
  CO_TRY_LET(room, free_bytes_in(next));
  if (total > room)
    co_return fail(Code::too_large, "it has {} free, and the backup holds {}", format_bytes(room), format_bytes(total));
  CO_TRY_LET(view, view_of(next, false));
  // Not every release of restic says how far a restore is.
  const auto measure = [&]() -> Task<Result<>> {
    while (true) {
      progress(std::clamp<std::int64_t>(room - free_bytes_in(next).value_or(room), 0, total), total);
      co_await sleep(1s);
    }
  };
  CO_TRY(co_await race(restic.restore(task.snapshot, view, copy.lock->get()), measure()));
  if (!exists(next + "/files") && !exists(next + "/dump"))
    co_return fail(Code::not_found, "the snapshot {} is no backup of a Volume", task.snapshot);
  const GenerationRecord record{.generation = task.generation, .position = task.labels[labels::position]};
  co_return co_await blocking<void>([copy, next, record] { return record.write_in(next); });
}

Task<Result<>> FolderCopier::read_dump(wire::DataTask task, Stream& into) {
  CO_TRY_LET(copy, co_await lock_copy(task));
  const std::string path = copy.path + "/next/dump";
  const auto file = std::make_shared<FileDescriptor>(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
  if (!*file) co_return system_failure("cannot read " + path);
  while (true) {
    CO_TRY_LET(bytes, co_await blocking<std::string>([file, path]() -> Result<std::string> {
                 std::string piece(1U << 20U, '\0');
                 const ssize_t count = ::read(file->get(), piece.data(), piece.size());
                 if (count < 0) return system_failure("cannot read " + path);
                 piece.resize(count);
                 return piece;
               }));
    // A command that has stopped reading says why by its exit code.
    if (bytes.empty() || !co_await into.write(bytes)) co_return {};
  }
}

}  // namespace drover
