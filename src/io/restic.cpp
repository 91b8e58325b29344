#include "io/restic.hpp"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "io/endpoint.hpp"

namespace drover {
namespace {

constexpr std::size_t largest_restic_output = std::size_t{2} << 30U;
/// restic has made a snapshot, but could not read every file.
constexpr int incomplete_snapshot = 3;

struct SftpAddress {
  std::string user;
  std::string host;
  std::string port = "22";
};

/// These go into ssh's command line, so none may pass for a flag or for two words.
bool is_plain_ssh_word(std::string_view word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("._-:").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  return !word.empty() && !word.starts_with('-') && std::ranges::all_of(word, is_plain);
}

std::optional<SftpAddress> sftp_address_of(std::string_view repository) {
  const bool is_url = repository.starts_with("sftp://");
  repository.remove_prefix(std::string_view(is_url ? "sftp://" : "sftp:").size());
  const auto place_and_path = cut(repository, is_url ? '/' : ':');
  if (!place_and_path || place_and_path->second.empty()) return std::nullopt;
  const auto user_and_host = cut(place_and_path->first, '@');
  if (!user_and_host) return std::nullopt;
  SftpAddress address{std::string(user_and_host->first), std::string(user_and_host->second)};
  if (const Result<Endpoint> endpoint = Endpoint::parse(address.host))
    address = {address.user, endpoint->host, std::to_string(endpoint->port)};
  if (!is_plain_ssh_word(address.user) || address.user.find(':') != std::string::npos ||
      !is_plain_ssh_word(address.host))
    return std::nullopt;
  return address;
}

/// Gives a path at which a child reads `contents`, for as long as `files` lives.
Result<std::string> file_in_memory(std::string_view contents, std::vector<FileDescriptor>& files) {
  const int descriptor = files.emplace_back(::memfd_create("login", MFD_CLOEXEC)).get();
  if (descriptor < 0 || ::fchmod(descriptor, 0600) != 0) return system_failure("cannot make a file in memory");
  // ssh cannot read a key whose last line has no end.
  TRY(write_all(descriptor, "a file in memory", fmt::format("{}\n", contents)));
  return fmt::format("/proc/{}/fd/{}", ::getpid(), descriptor);
}

Result<std::string> ssh_command_for(const SftpAddress& address, const NameMap<std::string>& login,
                                    std::vector<FileDescriptor>& files) {
  std::string command = "ssh -o BatchMode=yes -o ConnectTimeout=20 -o ServerAliveInterval=30";
  if (const std::string* key = lookup(login, restic_login::ssh_key)) {
    const std::string* known_hosts = lookup(login, restic_login::known_hosts);
    TRY_LET(key_file, file_in_memory(*key, files));
    TRY_LET(hosts_file, file_in_memory(known_hosts == nullptr ? "" : *known_hosts, files));
    command += fmt::format(
        " -F /dev/null -o IdentitiesOnly=yes -o IdentityAgent=none -i {} -o StrictHostKeyChecking=yes"
        " -o GlobalKnownHostsFile=/dev/null -o UserKnownHostsFile={} -o UpdateHostKeys=no",
        key_file, hosts_file);
  }
  return fmt::format("{} -p {} -l {} {} -s sftp", command, address.port, address.user, address.host);
}

Failure restic_failure(const SupervisedProgram& program, int exit_code) {
  const auto says = [&](std::string_view words) { return program.errors().find(words) != std::string::npos; };
  if (exit_code > 128) return fail(Code::unavailable, "restic was ended by signal {}", exit_code - 128);
  if (says("wrong password")) return fail(Code::unauthorized, "the password does not open the repository");
  Code code = says("already locked") ? Code::unavailable : Code::failed;
  if (says("Is there a repository at the following location")) code = Code::not_found;
  return fail(code, "restic failed: {}", program.last_words());
}

/// Files that go while a volume in use is read are no fault of the backup.
bool has_only_missed_vanished_files(const SupervisedProgram& program) {
  return std::ranges::all_of(split(program.errors(), '\n'), [](std::string_view line) {
    return trim(line).empty() || line.find("no such file or directory") != std::string_view::npos ||
           line.find(R"("Err":2})") != std::string_view::npos ||
           line.find("at least one source file could not be read") != std::string_view::npos;
  });
}

Task<Result<std::string>> id_of_new_snapshot(SupervisedProgram& program) {
  std::string id;
  const int exit_code = co_await program.follow([&](std::string_view line) {
    const json::value message = parse_json(line).value_or(nullptr);
    if (Peek(message)["message_type"].text() == "summary") id = Peek(message)["snapshot_id"].text().substr(0, 8);
  });
  if (exit_code != 0 && (exit_code != incomplete_snapshot || !has_only_missed_vanished_files(program)))
    co_return restic_failure(program, exit_code);
  if (id.empty()) co_return fail(Code::failed, "restic has made no snapshot: {}", program.last_words());
  co_return id;
}

/// Ends only with a failure of the source, so that restic is interrupted before it sees the end of its input.
Task<Result<std::string>> feed_restic(Restic::Source source, Stream& input) {
  CO_TRY(co_await source(input));
  input.finish_writing();
  co_await forever();
  co_return "";
}

}  // namespace

Result<RepositoryType> type_of_repository(std::string_view repository) {
  if (printable(repository) != repository || trim(repository) != repository)
    return fail(Code::invalid, "it has a control character, or a space at one end");
  if (repository.starts_with('/')) return RepositoryType::folder;
  if (repository.starts_with("sftp:") && sftp_address_of(repository)) return RepositoryType::sftp;
  if (repository.starts_with("s3:") && cut(repository, '/') && !cut(repository, '@')) return RepositoryType::s3;
  return fail(
      Code::invalid,
      "write an absolute path, sftp:USER@HOST:PATH, sftp://USER@HOST:PORT//PATH or s3:https://HOST/BUCKET, with "
      "no password in it");
}

std::string ResticSnapshot::tag(std::string_view key) const {
  const std::string* value = lookup(tags, key);
  return value == nullptr ? "" : *value;
}

struct Restic::Invocation {
  std::vector<FileDescriptor> files;
  std::unique_ptr<SupervisedProgram> program;
};

Restic Restic::with_password(std::string password) const {
  Restic other = *this;
  other.login_[restic_login::password] = std::move(password);
  return other;
}

Result<Restic::Invocation> Restic::invoke(Loop& loop, Strings words, ProgramSpec spec) const {
  TRY_LET(type, type_of_repository(repository_));
  Invocation call;
  spec.words = {"restic", cache_.empty() ? "--no-cache" : "--cache-dir=" + cache_};
  if (!cache_.empty()) spec.words.emplace_back("--cleanup-cache");
  spec.variables = {{"RESTIC_REPOSITORY", repository_}, {"RESTIC_PROGRESS_FPS", "0.1"}};
  for (const auto& [key, variable] : {std::pair(restic_login::password, "RESTIC_PASSWORD"),
                                      std::pair(restic_login::access_key_id, "AWS_ACCESS_KEY_ID"),
                                      std::pair(restic_login::secret_access_key, "AWS_SECRET_ACCESS_KEY"),
                                      std::pair(restic_login::region, "AWS_DEFAULT_REGION")}) {
    if (const std::string* value = lookup(login_, key)) spec.variables[variable] = *value;
  }
  // Without keys, restic would ask the cloud's metadata service for the host's own.
  if (type == RepositoryType::s3 &&
      (!login_.contains(restic_login::access_key_id) || !login_.contains(restic_login::secret_access_key)))
    return fail(Code::invalid, "S3 needs an access key's id and its secret");
  if (const std::string* certificate = lookup(login_, restic_login::ca_certificate)) {
    TRY_LET(file, file_in_memory(*certificate, call.files));
    spec.words.push_back("--cacert=" + file);
  }
  if (const std::optional<SftpAddress> address =
          type == RepositoryType::sftp ? sftp_address_of(repository_) : std::nullopt) {
    TRY_LET(command, ssh_command_for(*address, login_, call.files));
    spec.words.push_back("--option=sftp.command=" + command);
  }
  std::ranges::move(words, std::back_inserter(spec.words));
  TRY_LET(program, SupervisedProgram::start(loop, std::move(spec)));
  call.program = std::move(program);
  return call;
}

Task<Result<std::string>> Restic::run(Strings words) const {
  CO_TRY_LET(call, invoke(co_await CurrentLoop(), std::move(words)));
  call.program->stdio().finish_writing();
  Result<std::string> output = co_await read_to_end(call.program->stdio(), largest_restic_output);
  if (!output) co_return output;
  if (const int exit_code = co_await call.program->wait(); exit_code != 0)
    co_return restic_failure(*call.program, exit_code);
  co_return output;
}

Task<Result<std::string>> Restic::id() const {
  CO_TRY_LET(text, co_await run({"cat", "config", "--no-lock", "--quiet"}));
  CO_TRY_LET(config, parse_json(text));
  co_return Peek(config)["id"].text();
}

Task<Result<>> Restic::add_password(std::string password) const {
  std::vector<FileDescriptor> files;
  CO_TRY_LET(file, file_in_memory(password, files));
  CO_TRY(co_await run({"key", "add", "--user=drover-nodes", "--new-password-file=" + file}));
  co_return {};
}

Task<Result<std::vector<ResticSnapshot>>> Restic::snapshots(Strings filters) const {
  filters.insert(filters.begin(), {"snapshots", "--json", "--no-lock"});
  CO_TRY_LET(text, co_await run(std::move(filters)));
  CO_TRY_LET(listed, parse_json(text));
  std::vector<ResticSnapshot> found;
  for (const Peek entry : Peek(listed).items()) {
    CO_TRY_LET(taken, parse_time(entry["time"].text()));
    ResticSnapshot& snapshot = found.emplace_back(ResticSnapshot{entry["id"].text(), taken, entry["hostname"].text()});
    for (const Peek tag : entry["tags"].items()) {
      const std::string words = tag.text();
      if (const auto halves = cut(words, '=')) snapshot.tags.emplace(halves->first, halves->second);
    }
  }
  std::ranges::stable_sort(found, {}, &ResticSnapshot::taken);
  co_return found;
}

Task<Result<std::string>> Restic::save_folder(FolderView view, Strings flags) const {
  // By its name and not as ".", so that the snapshot has the owner and the mode of the top folder too.
  flags.insert(flags.begin(), {"backup", "--json", std::string(split(view.mount_point, '/').back())});
  CO_TRY_LET(call, invoke(co_await CurrentLoop(), std::move(flags), {.view = std::move(view)}));
  co_return co_await id_of_new_snapshot(*call.program);
}

Task<Result<std::string>> Restic::save_stream(std::string file_name, Source source, Strings flags) const {
  flags.insert(flags.begin(), {"backup", "--json", "--stdin", "--stdin-filename=" + file_name});
  CO_TRY_LET(call, invoke(co_await CurrentLoop(), std::move(flags), {.keeps_input_open = true}));
  co_return co_await race(id_of_new_snapshot(*call.program), feed_restic(std::move(source), call.program->stdio()));
}

Task<Result<>> Restic::restore(std::string snapshot, FolderView into, int lock) const {
  Strings words{"restore", std::move(snapshot), "--no-lock", "--verify", "--target=" + into.mount_point};
  // restic 0.15 added this. Before that, a sparse file comes back with its holes filled.
  CO_TRY_LET(help, co_await run({"restore", "--help"}));
  if (help.find("--sparse") != std::string::npos) words.emplace_back("--sparse");
  CO_TRY_LET(call, invoke(co_await CurrentLoop(), std::move(words), {.view = std::move(into), .lock = lock}));
  bool has_skipped_errors = false;
  // Some releases of restic report a file that they could not write, and exit 0.
  const int exit_code = co_await call.program->follow(
      [&](std::string_view line) { has_skipped_errors |= line.starts_with("There were"); });
  if (exit_code != 0 || has_skipped_errors || call.program->errors().find("ignoring error") != std::string::npos)
    co_return restic_failure(*call.program, exit_code);
  co_return {};
}

}  // namespace drover
