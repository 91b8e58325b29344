#include "agent/volumes/uploads.hpp"

#include <algorithm>
#include <deque>

#include "base/relay.hpp"
#include "io/compression.hpp"
#include "io/tar_rewriter.hpp"
#include "model/upload.hpp"

namespace drover {
namespace {

/// The fields of the first line of /etc/passwd or /etc/group that has `wanted` as its name or as its number.
Strings account_in(std::string_view table, std::string_view wanted) {
  for (const std::string_view line : split(table, '\n')) {
    const std::vector<std::string_view> fields = split(trim(line), ':');
    if (fields.size() >= 4 && (fields[0] == wanted || fields[2] == wanted)) return {fields.begin(), fields.end()};
  }
  return {};
}

/// Whom the container runs as. A name that the image does not know gives root, and the runtime then refuses the start.
Task<Result<FileOwner>> user_of(const AssignmentContext& context, const Container& container, std::string id) {
  if (const auto& run_as = context.replica_template().run_as) co_return FileOwner{run_as->uid, run_as->gid};
  Runtime& runtime = context.host.runtime;
  std::string given = container.docker.options().user;
  if (given.empty()) {
    CO_TRY_LET(image, co_await runtime.images().config_of(image_to_run(container, *context.bundle)));
    given = image.value_or(ImageConfig()).user;
  }
  if (given.empty()) co_return FileOwner();
  const auto [user, group] = cut(given, ':').value_or(std::pair<std::string_view, std::string_view>(given, ""));
  const auto look_up = [&](std::string path, std::string_view name) -> Task<Result<Strings>> {
    const Result<std::string> table = co_await runtime.read_container_file(id, std::move(path));
    if (!table && table.error().code != Code::not_found) co_return Failure(table.error());
    Strings fields = account_in(table.value_or(""), name);
    co_return fields.empty() ? Strings{"", "", std::string(name), "0"} : fields;
  };
  CO_TRY_LET(account, co_await look_up("/etc/passwd", user));
  if (!group.empty()) {
    CO_TRY_LET(named, co_await look_up("/etc/group", group));
    account[3] = named[2];
  }
  co_return FileOwner{parse_integer(account[2]).value_or(0), parse_integer(account[3]).value_or(0)};
}

Task<Result<std::deque<std::string>>> fetch_parts(const AssignmentContext& context, std::string upload) {
  CO_TRY_LET(tunnel, co_await context.host.fetch_upload(qualified(context.assignment.ns, upload)));
  StreamReader reader(*tunnel);
  std::deque<std::string> parts;
  for (std::int64_t size = 0; size <= largest_upload; size += std::ssize(parts.back())) {
    CO_TRY_LET(frame, co_await reader.frame());
    if (!frame) co_return fail(Code::failed, "the server stopped sending it");
    if (frame->payload.empty()) co_return std::move(parts);
    parts.push_back(std::move(frame->payload));
  }
  co_return fail(Code::too_large, "it is larger than the limit");
}

/// A server that restarts meanwhile must not cost the Job a try, so only its refusal ends this.
Task<Result<std::deque<std::string>>> fetch_parts_patiently(const AssignmentContext& context, std::string upload) {
  for (std::int64_t tries = 0;; ++tries) {
    Result<std::deque<std::string>> parts = co_await fetch_parts(context, upload);
    if (parts || parts.error().code == Code::not_found || parts.error().code == Code::too_large) co_return parts;
    co_await sleep(back_off(100ms, tries, 5s));
  }
}

/// The runtime sees only that the archive breaks off, so the cause is left in `soundness`.
Task<Result<>> write_rewritten(TarRewriter& archive, Stream& sink, Result<>& soundness) {
  while (true) {
    const Result<std::string> piece = archive.next();
    if (!piece) soundness = Failure(piece.error());
    if (!piece || piece->empty()) co_return soundness;
    CO_TRY(co_await sink.write(*piece));
    // The agent may share its thread with a server.
    co_await yield();
  }
}

Task<Result<>> unpack_upload(const AssignmentContext& context, std::string upload, std::string volume,
                             FileOwner owner) {
  Semaphore::Turn turn(context.host.upload_slots);
  co_await turn.wait();
  CO_TRY_LET(parts, co_await fetch_parts_patiently(context, std::move(upload)));
  const auto next_part = [&waiting = parts]() -> Result<std::string> {
    if (waiting.empty()) return "";
    Result<std::string> plain = decompress_bytes(waiting.front(), largest_part_contents);
    waiting.pop_front();
    return plain;
  };
  TarRewriter archive(next_part, owner, {most_upload_entries, largest_upload_contents});
  Result<> soundness;
  const StreamPtr tar =
      produced_by(context.host.loop, [&](Stream& sink) { return write_rewritten(archive, sink, soundness); });
  CO_TRY_LET(opened, co_await context.host.volumes.open_volume(context.lease_on(std::move(volume))));
  Result<> written = co_await opened->write_tar(*tar);
  if (!soundness) written = soundness;
  if (written) written = co_await opened->write_files({{"", 0755, {}, owner.user, owner.group}});
  CO_TRY(co_await opened->close());
  co_return written;
}

}  // namespace

Task<Result<>> unpack_uploads(const AssignmentContext& context, const Container& container, std::string id) {
  if (!context.host.runtime.capabilities().runs_processes) co_return {};
  const std::vector<const Container*> all = context.replica_template().all_containers();
  for (const TemplateVolume& volume : context.replica_template().volumes) {
    if (!volume.upload) continue;
    const std::string upload = volume.upload->name;
    const auto first = std::ranges::find_if(
        all, [&](const Container* other) { return std::ranges::count(other->mounts, volume.name, &Mount::name) > 0; });
    if (first == all.end() || (*first)->name != container.name) continue;
    CO_TRY_LET(owner, co_await user_of(context, container, id));
    if (const Result<> unpacked = co_await unpack_upload(context, upload, context.engine_name(volume.name), owner);
        !unpacked)
      co_return while_doing("cannot unpack the Upload " + upload, unpacked.error());
  }
  co_return {};
}

}  // namespace drover
