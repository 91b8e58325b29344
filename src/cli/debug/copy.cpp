#include "cli/debug/copy.hpp"

#include <unistd.h>

#include <filesystem>

#include "base/encoding.hpp"
#include "base/relay.hpp"
#include "cli/client/targets.hpp"
#include "cli/debug/remote_command.hpp"
#include "cli/output.hpp"
#include "io/archive.hpp"
#include "io/unpack.hpp"
#include "model/needs.hpp"
#include "model/workload.hpp"

namespace drover {
namespace {

using CopyPath = std::filesystem::path;

/// A path as it was typed. One that starts with `/` or `.` is local even if it has a colon.
struct CopyOperand {
  /// Empty for a local path.
  std::string target;
  std::string path;

  static CopyOperand parse(const std::string& word) {
    const auto halves = word.starts_with('/') || word.starts_with('.') ? std::nullopt : cut(word, ':');
    return halves ? CopyOperand{std::string(halves->first), std::string(halves->second)} : CopyOperand{"", word};
  }
  /// As with `cp -r`, `folder/.` stands for what is in the folder.
  bool means_contents() const { return path == "." || path == "/" || path.ends_with("/.") || path.ends_with(".."); }
};

CopyPath without_trailing_slash(const CopyPath& path) { return (path / "").lexically_normal().parent_path(); }

enum class PathKind : std::uint8_t { missing, file, folder };

/// Where the source ends up, by the rules of `cp -r`.
Result<CopyPath> final_path(const CopyOperand& source, PathKind source_kind, const CopyOperand& destination,
                            const CopyPath& resolved, PathKind destination_kind) {
  if (destination_kind == PathKind::folder)
    return source.means_contents() ? resolved : resolved / without_trailing_slash(source.path).filename();
  if (source_kind == PathKind::folder && destination_kind == PathKind::file)
    return fail(Code::bad_request, "{} is a folder, and {} is a file", source.path, destination.path);
  if (source_kind == PathKind::file && destination.path.ends_with('/'))
    return fail(Code::bad_request, "there is no folder {}", destination.path);
  return resolved;
}

PathKind kind_of_local(const std::string& path) {
  if (!exists(path)) return PathKind::missing;
  return is_folder(path) ? PathKind::folder : PathKind::file;
}

/// The files of one container, through the archive routes of the Docker API. Where those are closed to the caller
/// because the engine acts as root, the container's own `tar` does the work, under the container's uid.
class ContainerFiles {
 public:
  struct Entry {
    PathKind kind = PathKind::missing;
    /// With a link at its end followed.
    CopyPath path;
    /// Null if it is missing.
    StreamPtr tar;
  };

  static Task<Result<ContainerFiles>> of(Client& client, std::string id) {
    const std::string route = "/v1.44/containers/" + escape_segment(id);
    CO_TRY_LET(description, co_await client.call({"GET", route + "/json"}));
    co_return ContainerFiles(client, route + "/archive", std::move(description));
  }

  Task<> use_if_engine_is_closed(RemoteCommands commands) {
    const Result<HttpResponse> reply = co_await client_.exchange({"GET", route_, {{"path", "/etc/hostname"}}});
    if (!reply && reply.error().code == Code::forbidden) commands_.emplace(std::move(commands));
  }

  /// A relative path starts where `exec` does.
  Task<Result<Entry>> open(CopyPath given) {
    constexpr std::int64_t folder_bit = std::int64_t{1} << 31U;
    const CopyPath path =
        without_trailing_slash(CopyPath("/") / Peek(description_)["Config"]["WorkingDir"].text() / given);
    if (commands_) co_return co_await open_with(*commands_, path);
    CO_TRY(check_is_on_disk(path));
    Result<HttpResponse> reply = co_await client_.exchange({"GET", route_, {{"path", path}}});
    if (!reply && reply.error().code == Code::not_found) co_return Entry{PathKind::missing, path};
    if (!reply) co_return Failure(reply.error());
    CO_TRY_LET(facts, parse_json(from_base64(reply->headers.get("x-docker-container-path-stat")).value_or("")));
    if (const std::string target = Peek(facts)["linkTarget"].text(); !target.empty() && target != path) {
      reply->stream.reset();
      co_return co_await open(target);
    }
    const bool is_a_folder = (Peek(facts)["mode"].integer() & folder_bit) != 0;
    co_return Entry{is_a_folder ? PathKind::folder : PathKind::file, path, std::move(reply->stream)};
  }

  /// Unpacks `entries` in `folder`, as files of the user that the container runs as.
  Task<Result<>> put(CopyPath folder, std::vector<DiskEntry> entries) {
    for (const DiskEntry& entry : entries) CO_TRY(check_is_on_disk(folder / entry.name));
    CO_TRY_LET(owner, co_await find_owner());
    TarProducer producer(std::move(entries), owner);
    Result<> packed;
    const StreamPtr tar = produced_by(co_await CurrentLoop(), [&](Stream& engine) -> Task<Result<>> {
      while (true) {
        const Result<std::string> piece = producer.next();
        if (!piece) co_return packed = Failure(piece.error());
        if (piece->empty()) co_return {};
        CO_TRY(co_await engine.write(*piece));
      }
    });
    if (commands_) {
      const Result<> done = co_await commands_->run({"tar", "-xf", "-", "-C", folder.native()}, tar.get(), nullptr);
      co_return packed ? done : packed;
    }
    const Result<StreamPtr> reply = co_await client_.open({"PUT",
                                                           route_,
                                                           {{"path", folder}, {"noOverwriteDirNonDir", "true"}},
                                                           {{"content-type", "application/x-tar"}},
                                                           {},
                                                           tar.get()});
    if (packed && !reply) co_return Failure(reply.error());
    co_return packed;
  }

 private:
  ContainerFiles(Client& client, std::string route, json::object description)
      : client_(client), route_(std::move(route)), description_(std::move(description)) {}

  static Task<Result<Entry>> open_with(const RemoteCommands& commands, CopyPath path) {
    constexpr const char* describe =
        R"([ -e "$1" ] || exit 0; if [ -d "$1" ]; then printf d; else printf f; fi; readlink -f "$1")";
    CO_TRY_LET(answer, co_await commands.output_of({"sh", "-c", describe, "sh", path.native()}));
    if (answer.size() < 3) co_return Entry{PathKind::missing, path};
    const CopyPath real = answer.substr(1, answer.size() - 2);
    const Strings pack{"tar",
                       "-cf",
                       "-",
                       "-C",
                       real.parent_path().native(),
                       "--",
                       real.has_filename() ? real.filename().native() : "."};
    StreamPtr tar = produced_by(co_await CurrentLoop(),
                                [commands, pack](Stream& sink) { return commands.run(pack, nullptr, &sink); });
    co_return Entry{answer.front() == 'd' ? PathKind::folder : PathKind::file, real, std::move(tar)};
  }

  /// The engine does not see into these mounts. It would read and write the folder beneath, and call that a success.
  Result<> check_is_on_disk(const CopyPath& path) const {
    NameMap<bool> is_in_memory{{"/dev", true}, {"/proc", true}, {"/sys", true}};
    for (const auto& mount : Peek(description_)["HostConfig"]["Tmpfs"].members()) is_in_memory[mount.key()] = true;
    for (const Peek mount : Peek(description_)["Mounts"].items())
      is_in_memory[mount["Destination"].text()] = mount["Type"].text() == "tmpfs";
    for (CopyPath above = path; above.has_relative_path(); above = above.parent_path()) {
      const bool* found = lookup(is_in_memory, above.native());
      if (found != nullptr && *found)
        return fail(Code::bad_request,
                    "{} is in the container's memory, where the engine cannot copy; use drover exec with cat",
                    above.native());
      if (found != nullptr) break;
    }
    return {};
  }

  /// The fields of the line of /etc/passwd or /etc/group that has this name or number. Empty if there is none.
  Task<Result<Strings>> look_up_account(std::string file, std::string account) {
    constexpr std::int64_t largest_list = 16 << 20;
    CO_TRY_LET(entry, co_await open(file));
    if (entry.kind != PathKind::file) co_return Strings();
    CO_TRY_LET(tar, co_await read_to_end(*entry.tar, largest_list));
    CO_TRY_LET(list, first_entry_of(tar, largest_list));
    for (const std::string_view line : split(list.contents, '\n')) {
      const std::vector<std::string_view> fields = split(line, ':');
      if (fields.size() >= 4 && (fields[0] == account || fields[2] == account))
        co_return Strings(fields.begin(), fields.end());
    }
    co_return Strings();
  }

  /// The engine's own option for this looks names up on the node in some versions, and refuses `UID:GID` in others.
  Task<Result<FileOwner>> find_owner() {
    const std::string both = Peek(description_)["Config"]["User"].text();
    if (both.empty()) co_return FileOwner();
    const auto [user, group] = cut(both, ':').value_or(std::pair<std::string_view, std::string_view>(both, ""));
    const std::optional<std::int64_t> uid = parse_integer(user);
    const std::optional<std::int64_t> gid = parse_integer(group);
    if (uid && gid) co_return FileOwner{*uid, *gid};
    CO_TRY_LET(account, co_await look_up_account("/etc/passwd", std::string(user)));
    FileOwner owner{parse_integer(account.empty() ? user : account[2]).value_or(0),
                    account.empty() ? 0 : parse_integer(account[3]).value_or(0)};
    if (group.empty()) co_return owner;
    CO_TRY_LET(team, co_await look_up_account("/etc/group", std::string(group)));
    owner.group = parse_integer(team.empty() ? group : team[2]).value_or(0);
    co_return owner;
  }

  Client& client_;
  std::string route_;
  json::object description_;
  std::optional<RemoteCommands> commands_;
};

/// The whole archive is fetched before any of it is unpacked, so a broken connection leaves the destination as it was.
Task<Result<FileDescriptor>> spool_archive(Stream& tar, CopyPath folder) {
  std::string name = folder / ".drover-cp-XXXXXX";
  FileDescriptor file(::mkstemp(name.data()));
  if (!file) co_return system_failure("cannot write in " + folder.native());
  ::unlink(name.c_str());
  while (true) {
    const Result<std::string> bytes = co_await tar.read();
    if (!bytes) co_return while_doing("the copy was cut off", bytes.error());
    if (bytes->empty()) co_return std::move(file);
    CO_TRY(write_all(file.get(), folder.native(), *bytes));
  }
}

Task<Result<>> copy_from_container(ContainerFiles& files, const CopyOperand& source, const CopyOperand& destination) {
  CO_TRY_LET(entry, co_await files.open(source.path));
  if (entry.kind == PathKind::missing) co_return fail(Code::not_found, "there is no {}", entry.path.native());
  const CopyPath named = without_trailing_slash(std::filesystem::absolute(destination.path));
  CO_TRY_LET(path, final_path(source, entry.kind, destination, named, kind_of_local(named)));
  if (const PathKind present = kind_of_local(path); present != PathKind::missing && present != entry.kind)
    co_return fail(Code::bad_request, "only one of {} and {} is a folder", entry.path.native(), path.native());
  CO_TRY_LET(tar, co_await spool_archive(*entry.tar, is_folder(path) ? path : path.parent_path()));
  // A link that an earlier copy has left inside the destination is not the user's word for where to write.
  if (std::error_code unreadable; path != named && std::filesystem::is_symlink(path, unreadable))
    CO_TRY(remove_file(path));
  CO_TRY_LET(left_out, unpack_tar(tar, path));
  if (!left_out.empty()) say_to_stderr("warning: devices and pipes are not copied: " + join_some(left_out));
  co_return {};
}

Task<Result<>> copy_to_container(ContainerFiles& files, const CopyOperand& source, const CopyOperand& destination) {
  CO_TRY_LET(present, co_await files.open(destination.path));
  // The engine holds a lock on the container for as long as it is sending.
  present.tar.reset();
  CO_TRY_LET(path, final_path(source, kind_of_local(source.path), destination, present.path, present.kind));
  const bool fills_folder = present.kind == PathKind::folder && path == present.path;
  CO_TRY_LET(entries, list_tree(source.path, fills_folder ? "." : path.filename().native()));
  if (entries.empty()) co_return fail(Code::bad_request, "{} is neither a file nor a folder", source.path);
  // The folder that is filled keeps its own owner and mode.
  if (fills_folder) entries.erase(entries.begin());
  const CopyPath folder = fills_folder ? path : path.parent_path();
  Result<> done = co_await files.put(folder, std::move(entries));
  if (!done && done.error().code == Code::not_found)
    co_return fail(Code::not_found, "there is no folder {}", folder.native());
  co_return done;
}

Task<Result<ContainerFiles>> files_of_container(Client& client, const Replica& replica, std::string name) {
  CO_TRY_LET(revision, co_await fetch_typed<Revision>(client, replica.spec.revision));
  if (name.empty()) name = revision->spec.replica_template.containers.front().name;
  Strings names;
  for (const Container* container : revision->spec.replica_template.all_containers()) names.push_back(container->name);
  if (std::ranges::count(names, name) == 0)
    co_return fail(Code::bad_request, "it has no container {}; it has {}", quote(name), join(names, ", "));
  const auto status = std::ranges::find(replica.status.containers, name, &ContainerStatus::name);
  if (status == replica.status.containers.end() || status->id.empty())
    co_return fail(Code::conflict, "the container {} has not been made yet", name);
  CO_TRY_LET(files, co_await ContainerFiles::of(client, status->id));
  if (const Template& pod = revision->spec.replica_template; pod.run_as && mounts_host_paths(pod))
    co_await files.use_if_engine_is_closed({client, {&Replica::info(), replica.meta.ns, replica.meta.name}, name});
  co_return std::move(files);
}

Task<Result<>> copy_with_replica(Client& client, const Replica& replica, const CopyOptions& options) {
  const CopyOperand source = CopyOperand::parse(options.source);
  const CopyOperand destination = CopyOperand::parse(options.destination);
  CO_TRY_LET(files, co_await files_of_container(client, replica, options.container));
  co_return co_await (source.target.empty() ? copy_to_container(files, source, destination)
                                            : copy_from_container(files, source, destination));
}

}  // namespace

Exit run_copy(Client& client, CopyOptions options) {
  const CopyOperand source = CopyOperand::parse(options.source);
  const CopyOperand destination = CopyOperand::parse(options.destination);
  const bool uploads = source.target.empty();
  if (uploads == destination.target.empty() || source.path.empty() || destination.path.empty())
    co_return fail(Code::bad_request, "give one local path and one NAME:PATH, as in: drover cp web:/etc/app.conf .");
  if ((uploads ? source : destination).path == "-")
    co_return fail(Code::bad_request, "cp takes no standard input or output; use drover exec with cat");
  if (uploads && !exists(source.path)) co_return fail(Code::bad_request, "there is no {}", source.path);

  CO_TRY_LET(target, co_await find_workload_or_replica(client, (uploads ? destination : source).target));
  CO_TRY_LET(replicas, co_await current_replicas_of(client, target));
  if (replicas.empty()) co_return fail(Code::not_found, "{} has no replicas", target.title());
  const bool has_several = replicas.size() > 1;
  // A file that only one of a workload's replicas got would seem to come and go.
  if (!uploads) replicas.resize(1);

  std::size_t failures = 0;
  for (const auto& replica : replicas) {
    const Result<> done = co_await copy_with_replica(client, *replica, options);
    if (done && has_several) say(fmt::format("Copied {} {}.", uploads ? "to" : "from", replica->title()));
    if (done) continue;
    if (++failures == replicas.size()) co_return while_doing(replica->title(), done.error());
    print_error(while_doing(replica->title(), done.error()).value());
  }
  co_return failures == 0 ? exit_code::done : exit_code::done_in_part;
}

}  // namespace drover
