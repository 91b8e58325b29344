#include "agent/runtime/native/oci_programs.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "base/json.hpp"
#include "base/waiting.hpp"
#include "io/child.hpp"
#include "io/confinement.hpp"
#include "io/process.hpp"
#include "model/names.hpp"

namespace drover {
namespace {

constexpr timeval patience_with_oci_runtime{.tv_sec = 120};
constexpr int last_conmon_pipe = 5;

std::string path_of_program(std::string_view name) {
  const std::string folders = environment_variable("PATH").value_or("");
  for (const std::string_view folder : split(folders, ':')) {
    std::string path = qualified(folder, name);
    if (path.starts_with('/') && ::access(path.c_str(), X_OK) == 0) return path;
  }
  return "";
}

std::vector<char*> argument_list(Strings& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

/// A program with one socket as its output, its errors, and all three of conmon's pipes.
class Dialogue {
 public:
  static Result<Dialogue> begin(Strings words, const std::string& folder, Strings variables) {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      return system_failure("cannot make a socket");
    Dialogue dialogue(ends[0]);
    const FileDescriptor its_end(ends[1]);
    ::setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience_with_oci_runtime, sizeof(timeval));
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, its_end.get(), STDOUT_FILENO);
    for (int number = STDERR_FILENO; number <= last_conmon_pipe; ++number)
      posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, number);
    posix_spawn_file_actions_addclosefrom_np(&files, last_conmon_pipe + 1);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addchdir_np(&files, folder.c_str());
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    // sigfillset would leave out the two signals of the C library, which the container would then find ignored.
    std::memset(&signals, 0xff, sizeof(signals));
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSID);
    // None of our own variables: given systemd's NOTIFY_SOCKET, an OCI runtime would hand that to the container.
    variables.insert(variables.end(), {"TZ=UTC0", "PATH=" + environment_variable("PATH").value_or("")});
    errno = ::posix_spawn(&dialogue.pid_, words[0].c_str(), &files, &attributes, argument_list(words).data(),
                          argument_list(variables).data());
    const int error = errno;
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    errno = error;
    if (error != 0) return system_failure("cannot run " + words[0]);
    return dialogue;
  }

  /// conmon goes on in a child of its own, so this ends at once for that too.
  bool has_succeeded() const {
    int status = 0;
    return ::waitpid(pid_, &status, 0) == pid_ && status == 0;
  }

  std::string all_output() const { return read_all(socket_.get(), "its output", 1U << 16U).value_or(""); }
  void let_go_on() const { (void)::send(socket_.get(), "\n", 1, MSG_NOSIGNAL); }

  /// conmon reports in lines of JSON, with a negative number for a failure. Any other line is a complaint.
  Result<std::int64_t> next_report() {
    for (std::string complaints;;) {
      const std::size_t end = unread_.find('\n');
      if (end == std::string::npos) {
        std::array<char, 4096> buffer{};
        const ssize_t count = ::read(socket_.get(), buffer.data(), buffer.size());
        if (count <= 0) return refusal(complaints + unread_);
        unread_.append(buffer.data(), count);
        continue;
      }
      const std::string line = unread_.substr(0, end + 1);
      unread_.erase(0, end + 1);
      const Result<json::object> report = parse_json_object(line);
      if (report && Peek(*report)["data"].integer() >= 0) return Peek(*report)["data"].integer();
      if (report) return refusal(Peek(*report)["message"].text());
      complaints += line;
    }
  }

  static Failure refusal(std::string words) {
    if (trim(words).empty()) words = "the OCI runtime has failed, or has not answered for two minutes";
    return fail(Code::failed, "{}", ProgramOutcome{.errors = std::move(words)}.last_words());
  }

 private:
  explicit Dialogue(int socket) : socket_(socket) {}

  FileDescriptor socket_;
  pid_t pid_ = 0;
  std::string unread_;
};

}  // namespace

Result<OciPrograms> OciPrograms::find(std::string state) {
  OciPrograms found;
  found.state_ = std::move(state);
  found.conmon_ = path_of_program("conmon");
  // Neither can read the other's records, so a node stays with the one that it began with.
  const std::string choice = qualified(found.state_, "program");
  const bool is_in_use = names_in_folder(found.state_).value_or(Strings()).size() > 2;
  const std::string usual = path_of_program("crun").empty() && !path_of_program("runc").empty() ? "runc" : "crun";
  const std::string name = is_in_use ? read_file(choice, 8).value_or(usual) : usual;
  found.runtime_ = path_of_program(name);
  Strings missing;
  if (found.runtime_.empty()) missing.push_back(name);
  if (found.conmon_.empty()) missing.emplace_back("conmon");
  if (!missing.empty())
    return fail(Code::failed, "the native runtime lacks {}; install that, or Docker", join(missing, " and "));
  // crun keeps compiled seccomp filters in the second.
  TRY(update_file(choice, name, 0600));
  TRY(make_private_folder(qualified(found.state_, ".cache")));
  return found;
}

Strings OciPrograms::conmon_words(const Monitored& process) const {
  Strings words{conmon_,
                "--api-version=1",
                "--cid=" + process.run_id,
                "--cuuid=" + process.run_id,
                "--runtime=" + runtime_,
                "--runtime-arg=--root=" + state_,
                "--bundle=" + process.folder,
                "--persist-dir=" + process.folder,
                "--container-pidfile=" + qualified(process.folder, "pid"),
                "--conmon-pidfile=" + qualified(process.folder, "monitor-pid"),
                "--full-attach",
                "--no-sync-log",
                "--log-path=" + (process.log.empty() ? "off:" : "k8s-file:" + process.log)};
  if (process.log_bytes > 0) words.push_back(fmt::format("--log-size-max={}", process.log_bytes));
  if (process.has_terminal) words.emplace_back("--terminal");
  if (process.has_input) words.emplace_back("--stdin");
  if (process.keeps_input_open) words.emplace_back("--leave-stdin-open");
  return words;
}

Result<int> OciPrograms::create(const Monitored& container, json::object spec) const {
  const bool is_known = !is_crun() || !Peek(spec)["linux"]["seccomp"].exists() || filters_->add_compiled_filter(spec);
  auto turn = is_known ? std::unique_lock<std::timed_mutex>() : filters_->turn_to_compile();
  const bool has_compiled_filter = is_known || filters_->add_compiled_filter(spec);
  if (has_compiled_filter) turn = {};
  TRY(update_file(qualified(container.folder, "config.json"), to_json(spec), 0600));
  Strings words = conmon_words(container);
  words.push_back("--exit-command=" + runtime_);
  for (const std::string& word : Strings{"--root=" + state_, "delete", "--force", container.run_id})
    words.push_back("--exit-command-arg=" + word);
  TRY_LET(conmon, Dialogue::begin(std::move(words), container.folder, {"_OCI_SYNCPIPE=3"}));
  const Result<std::int64_t> pid = conmon.next_report();
  (void)conmon.has_succeeded();
  if (pid && !has_compiled_filter) filters_->keep(spec, fmt::format("{}/{}/seccomp.bpf", state_, container.run_id));
  return pid.map([](std::int64_t number) { return static_cast<int>(number); });
}

Result<FileDescriptor> OciPrograms::exec(const Monitored& command) const {
  Strings words = conmon_words(command);
  words.insert(words.end(),
               {"--exec", "--exec-attach", "--exec-process-spec=" + qualified(command.folder, "process.json")});
  TRY_LET(conmon, Dialogue::begin(std::move(words), command.folder,
                                  {"_OCI_SYNCPIPE=3", "_OCI_STARTPIPE=4", "_OCI_ATTACHPIPE=5"}));
  conmon.let_go_on();
  (void)conmon.has_succeeded();
  // First it says that it listens, and then that the command runs.
  TRY(conmon.next_report());
  TRY_LET(attached, connect_to_conmon(command.folder));
  conmon.let_go_on();
  TRY(conmon.next_report());
  return std::move(attached);
}

Result<> OciPrograms::run_runtime(const Strings& arguments) const {
  Strings words{runtime_, "--root=" + state_};
  words.insert(words.end(), arguments.begin(), arguments.end());
  TRY_LET(program, Dialogue::begin(std::move(words), "/", {}));
  std::string output = program.all_output();
  return program.has_succeeded() ? Result<>() : Dialogue::refusal(std::move(output));
}

Result<> OciPrograms::start(const std::string& run_id) const {
  // Unless there are hooks, all that `crun start` does is this write, at the cost of a tenth of a container's start.
  const std::string folder = qualified(state_, run_id);
  const bool is_plain =
      is_crun() &&
      read_file(folder + "/config.json", 16U << 20U).value_or("poststart").find("poststart") == std::string::npos;
  const FileDescriptor pipe(is_plain ? ::open((folder + "/exec.fifo").c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC) : -1);
  if (!pipe) return run_runtime({"start", run_id});
  TRY(remove_file(folder + "/exec.fifo"));
  return write_all(pipe.get(), "the container's start", std::string(1, '\0'));
}

bool OciPrograms::awaits_start(std::string_view run_id) const {
  return exists(fmt::format("{}/{}/exec.fifo", state_, run_id));
}

void OciPrograms::destroy(const std::string& run_id) const { (void)run_runtime({"delete", "--force", run_id}); }

void OciPrograms::forget(std::string_view run_id) const { remove_folder(qualified(state_, run_id)); }

Result<FileDescriptor> connect_to_conmon(const std::string& folder) {
  // The socket's own path is too long for an address.
  const FileDescriptor place(::open(folder.c_str(), O_PATH | O_CLOEXEC));
  sockaddr_un address{.sun_family = AF_UNIX};
  qualified(path_of_descriptor(place), "attach").copy(address.sun_path, sizeof(address.sun_path) - 1);
  FileDescriptor socket(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket || ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0)
    return system_failure("cannot attach to it");
  return socket;
}

Result<> resize_terminal_in(const std::string& folder, std::int64_t rows, std::int64_t columns) {
  const FileDescriptor control(::open(qualified(folder, "ctl").c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
  if (!control) return system_failure("cannot resize its terminal");
  return write_all(control.get(), "its terminal's size", fmt::format("1 {} {}\n", rows, columns));
}

std::optional<std::int64_t> number_in_file(const std::string& path) {
  return parse_integer(trim(read_file(path, 32).value_or("")));
}

Task<std::optional<std::int64_t>> await_exit_code(std::string folder) {
  const std::string exit_file = qualified(folder, "exit");
  for (std::int64_t tries = 0; !exists(exit_file); ++tries) {
    const std::int64_t monitor = number_in_file(qualified(folder, "monitor-pid")).value_or(0);
    if (read_file(fmt::format("/proc/{}/cmdline", monitor), 1U << 16U).value_or("").find(folder) == std::string::npos)
      break;
    co_await sleep(back_off(1ms, tries / 8, 500ms));
  }
  co_return number_in_file(exit_file);
}

}  // namespace drover
