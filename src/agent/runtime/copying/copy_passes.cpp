// One pass of a copy. The receiver says what it has, the sender says what has changed since, and rsync does the rest.
//
// rsync checks each file that it transfers against a checksum of the whole, but skips a file by its length and time.
// Those can stay the same through a write, so the sender lists every file whose inode has changed since the last pass.

#include "agent/runtime/copying/folder_copier.hpp"
#include "base/byte_sizes.hpp"
#include "io/file_trees.hpp"
#include "io/process.hpp"
#include "io/socket.hpp"
#include "wire/labels.hpp"

namespace drover {
namespace {

/// A file system may round a time down by this much.
constexpr Duration coarsest_file_time = 1s;
constexpr std::size_t longest_change_list = 32U << 20U;
/// Some files went while rsync was at work, as they do in a volume that is in use.
constexpr int files_vanished = 24;

struct PassRequest {
  std::string origin;
  Time since;

  static void describe(Fields<PassRequest>& fields) {
    fields.add("origin", &PassRequest::origin);
    fields.add("since", &PassRequest::since);
  }
};

struct PassOffer {
  /// What the copy's record is to say after the pass.
  GenerationRecord record;
  std::int64_t entries = 0;
  std::int64_t bytes = 0;
  /// As in a TreeSurvey. Nothing if any file may have changed.
  std::optional<Bytes> changed;
  std::int64_t changed_bytes = 0;

  static void describe(Fields<PassOffer>& fields) {
    fields.add("record", &PassOffer::record);
    fields.add("entries", &PassOffer::entries);
    fields.add("bytes", &PassOffer::bytes);
    fields.add("changed", &PassOffer::changed);
    fields.add("changedBytes", &PassOffer::changed_bytes);
  }
};

/// The two ends speak by turns, so nothing follows the line until it is answered.
template <class Message>
Task<Result<Message>> read_turn(Stream& link) {
  const Result<std::optional<std::string>> line = co_await StreamReader(link).line();
  const std::optional<std::string> text = line.value_or(std::nullopt);
  if (!text) co_return fail(Code::unavailable, "the other node has broken off");
  co_return decode<Message>(*text, "pass");
}

Failure rsync_failure(const SupervisedProgram& rsync, int exit_code) {
  if (exit_code > 128) return fail(Code::unavailable, "rsync was ended by signal {}", exit_code - 128);
  if (rsync.errors().find("No space left on device") != std::string::npos)
    return fail(Code::too_large, "its disk has filled up");
  // These are about the connection, or a signal.
  const bool may_pass = is_among(std::to_string(exit_code), "5 10 12 13 14 16 19 20 30");
  return fail(may_pass ? Code::unavailable : Code::failed, "rsync failed with code {}: {}", exit_code,
              rsync.last_words());
}

/// The receiver can read through the daemon nothing but the volume, whatever it asks for.
Result<std::string> daemon_settings() {
  std::string path = qualified(view_folder, "rsyncd.conf");
  TRY(update_file(path,
                  fmt::format("log file = /dev/null\nreverse lookup = no\n[volume]\npath = {}/files\nread only = yes\n"
                              "use chroot = yes\nuid = 0\ngid = 0\nnumeric ids = yes\nmunge symlinks = no\n",
                              view_folder),
                  0600));
  return path;
}

Task<> pump_then_wait(Stream& from, Stream& to) {
  (void)co_await copy_stream(from, to);
  to.finish_writing();
  co_await forever();
}

Task<Result<>> serve_files(std::string folder, Stream& link) {
  // The receiver says nothing more if it has no room.
  const std::string greeting = (co_await link.read()).value_or("");
  if (greeting.empty()) co_return fail(Code::unavailable, "the other node has broken off");
  CO_TRY_LET(view, view_of(std::move(folder), true));
  CO_TRY_LET(settings, daemon_settings());
  Loop& loop = co_await CurrentLoop();
  CO_TRY_LET(rsync, SupervisedProgram::start(
                        loop, {.words = {"rsync", "--server", "--daemon", "--config=" + settings, "."}, .view = view}));
  (void)co_await rsync->stdio().write(greeting);
  Scope input(loop);
  input.spawn(pump_then_wait(link, rsync->stdio()));
  if (!co_await copy_stream(rsync->stdio(), link)) co_await rsync->stop(1s);
  const int exit_code = co_await rsync->wait();
  // The receiver is told of trouble with a file, and has the words for it.
  if (exit_code == 0 || exit_code == files_vanished || exit_code == 23) co_return {};
  co_return rsync_failure(*rsync, exit_code);
}

/// Makes `next` ready for a pass, and gives the flags for rsync that go with how it was found.
Result<Strings> prepare_next(const std::string& copy, const PassOffer& offer) {
  const std::string next = copy + "/next";
  const std::optional<std::string_view> changed =
      offer.changed ? std::optional<std::string_view>(offer.changed->raw) : std::nullopt;
  const std::optional<GenerationRecord> ready = GenerationRecord::in(copy + "/ready");
  std::optional<GenerationRecord> basis = GenerationRecord::in(next);
  const bool starts_from_ready = !basis && ready;
  if (starts_from_ready) {
    remove_folder(next);
    basis = ready;
  }
  TRY(make_private_folder(next + "/files"));
  const bool has_files = starts_from_ready || has_entries(next + "/files");
  TRY_LET(held, basis ? TreeSurvey{.allocated_bytes = basis->allocated_bytes} : survey_tree(next + "/files"));
  TRY_LET(room, free_bytes_in(copy));
  // Beside the last generation, a file that has changed takes its room a second time.
  const std::int64_t needed =
      std::max(offer.record.allocated_bytes - held.allocated_bytes, starts_from_ready ? offer.changed_bytes : 0);
  if (needed + needed / 20 > room)
    return fail(Code::too_large, "it has {} free, and the volume takes {}", format_bytes(room), format_bytes(needed));

  if (exists(next + "/record")) TRY(move_folder(next + "/record", next + "/old-record"));
  Strings flags;
  if (starts_from_ready) {
    // What has not changed is shared with the last generation, and the rest is built from it.
    flags.push_back(fmt::format("--link-dest={}/files/ready/files", view_folder));
    TRY(mark_for_comparison(copy + "/ready/files", changed, SharedFiles::stay));
  } else {
    TRY(mark_for_comparison(next + "/files", changed, SharedFiles::are_unlinked));
  }
  if (has_files && !changed) flags.emplace_back("--checksum");
  return flags;
}

Task<Result<>> pull_files(ProgramSpec spec, Strings flags, Stream& link, std::function<void(std::int64_t)> progress) {
  Loop& loop = co_await CurrentLoop();
  spec.words = {"rsync",          "--archive",        "--hard-links",        "--acls",        "--xattrs",
                "--sparse",       "--inplace",        "--numeric-ids",       "--delete",      "--modify-window=-1",
                "--timeout=3600", "--info=progress2", "--no-human-readable", "--outbuf=none", "--no-inc-recursive"};
  std::ranges::move(flags, std::back_inserter(spec.words));
  spec.words.insert(spec.words.end(), {"rsync://source/volume/", "files/next/files/"});
  // rsync takes a connection only from a program, so this one joins it to the link.
  spec.variables = {{"RSYNC_CONNECT_PROG",
                     fmt::format("exec 4<&0; cat <&4 >&{0} & exec cat <&{0}", SupervisedProgram::link_descriptor)},
                    {"RSYNC_SHELL", "/bin/sh"}};
  CO_TRY_LET(ends, socket_pair(loop));
  spec.link = ends.second.get();
  CO_TRY_LET(rsync, SupervisedProgram::start(loop, std::move(spec)));
  Scope pumps(loop);
  pumps.spawn(pump_then_wait(link, *ends.first));
  pumps.spawn(pump_then_wait(*ends.first, link));
  const int exit_code = co_await rsync->follow([&](std::string_view line) {
    if (const std::optional<std::int64_t> bytes = parse_integer(split(trim(line), ' ').front())) progress(*bytes);
  });
  if (exit_code != 0 && exit_code != files_vanished) co_return rsync_failure(*rsync, exit_code);
  co_return {};
}

}  // namespace

VolumeCopier::Outcome FolderCopier::send(wire::DataTask task, Stream& link) {
  CO_TRY_LET(volume, co_await folders_.folder_of(task.volume.engine_name));
  if (task.must_be_unused) CO_TRY(co_await check_unused(task.volume.engine_name));
  CO_TRY_LET(request, co_await read_turn<PassRequest>(link));
  CO_TRY_LET(identity, identity_of_folder(volume.path));
  const Time now = (co_await CurrentLoop()).now();
  PassOffer offer{{.origin = fmt::format("{} {}", host_name(), identity), .position = volume.labels[labels::position]}};
  const bool follows_on = request.origin == offer.record.origin && request.since <= now;
  // A write to a mapped page changes the file's times only if the page is clean, so a new mark needs a sync. A last
  // pass has no time for that, and keeps the old mark.
  const bool sets_mark = !follows_on || task.generation.empty();
  offer.record.mark = sets_mark ? now - coarsest_file_time : request.since;
  const auto survey = [folder = volume.path, sets_mark,
                       since = follows_on ? request.since : Time::max()]() -> Result<TreeSurvey> {
    if (sets_mark) TRY(sync_file_system(folder));
    return survey_tree(folder, since);
  };
  CO_TRY_LET(before, co_await blocking<TreeSurvey>(survey));
  std::tie(offer.entries, offer.bytes, offer.record.allocated_bytes) =
      std::tie(before.entries, before.bytes, before.allocated_bytes);
  offer.changed_bytes = before.changed_bytes;
  if (follows_on && before.changed.size() <= longest_change_list) offer.changed = Bytes{std::move(before.changed)};
  CO_TRY(co_await link.write(encode(offer) + '\n'));
  CO_TRY(co_await serve_files(volume.path, link));
  if (task.generation.empty()) co_return wire::DataOutcome();
  CO_TRY_LET(after, co_await blocking<TreeSurvey>([folder = volume.path] { return survey_tree(folder); }));
  co_return wire::DataOutcome{.was_still = after.digest == before.digest};
}

VolumeCopier::Outcome FolderCopier::receive(wire::DataTask task, Stream& link, Progress progress) {
  CO_TRY_LET(copy, co_await lock_copy(task));
  const std::string next = copy.path + "/next";
  const std::string ready = copy.path + "/ready";
  CO_TRY(co_await blocking<void>(
      [copy, next, ready, kept = task.kept_generation, is_frozen = task.is_frozen]() -> Result<> {
        const bool next_is_kept =
            !kept.empty() && GenerationRecord::in(next).value_or(GenerationRecord()).generation == kept;
        for (const std::string& generation : {ready, next}) {
          // One that has been adopted has left only its record.
          if (exists(generation + "/files") && !(next_is_kept && generation == ready)) continue;
          TRY(remove_file(generation + "/record"));
          remove_folder(generation);
        }
        if (next_is_kept && exists(next)) return move_folder(next, ready);
        // The two share files. One that changed after the sender's list was made would be written in place, in both.
        if (!is_frozen && GenerationRecord::in(ready)) return remove_file(next + "/record");
        return {};
      }));
  const std::optional<GenerationRecord> last = GenerationRecord::in(next);
  const GenerationRecord basis = last.value_or(GenerationRecord::in(ready).value_or(GenerationRecord()));
  CO_TRY(co_await link.write(encode(PassRequest{basis.origin, basis.mark}) + '\n'));
  CO_TRY_LET(offer, co_await read_turn<PassOffer>(link));
  CO_TRY_LET(flags, co_await blocking<Strings>([copy, offer] { return prepare_next(copy.path, offer); }));
  CO_TRY_LET(view, view_of(copy.path, false));
  progress(0, offer.bytes);
  const Result<> pulled = co_await pull_files({.view = view, .lock = copy.lock->get()}, flags, link,
                                              [&](std::int64_t bytes) { progress(bytes, offer.bytes); });
  if (!pulled) {
    // The old mark still holds, and spares the next pass from comparing all contents.
    if (last)
      (void)co_await blocking<void>(
          [copy, next, record = GenerationRecord{"", basis.origin, basis.mark, basis.allocated_bytes}] {
            return record.write_in(next);
          });
    co_return Failure(pulled.error());
  }
  offer.record.generation = task.generation;
  CO_TRY(co_await blocking<void>([copy, next, record = offer.record] { return record.write_in(next); }));
  if (task.generation.empty()) co_return wire::DataOutcome();
  CO_TRY_LET(got, co_await blocking<TreeSurvey>([copy, next] { return survey_tree(next + "/files"); }));
  co_return wire::DataOutcome{.was_still = got.entries == offer.entries && got.bytes == offer.bytes};
}

}  // namespace drover
