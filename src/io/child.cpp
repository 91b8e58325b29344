#include "io/child.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/waiting.hpp"
#include "io/detached.hpp"
#include "io/files.hpp"
#include "io/process.hpp"
#include "io/socket.hpp"

namespace drover {
namespace {

constexpr std::size_t largest_program_output = 16U << 20U;

/// A program says last why it gives up.
std::string failure_logs_of(std::string_view output) {
  constexpr std::size_t longest = 600;
  std::string words(trim(output));
  std::ranges::replace(words, '\n', ' ');
  return printable(words.size() > longest ? "..." + words.substr(words.size() - longest) : words);
}

Strings environment_with(const NameMap<std::string>& variables) {
  Strings all;
  for (const auto& [name, value] : variables) all.push_back(fmt::format("{}={}", name, value));
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!variables.contains(split(*entry, '=').front())) all.emplace_back(*entry);
  }
  return all;
}

/// With a null after them.
std::vector<char*> pointers_to(Strings& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

class Child {
 public:
  Child() = default;
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (pid_ == 0) return;
    ::kill(pid_, SIGKILL);
    // A process that hangs in a driver does not die at once, so a thread reaps it.
    reap_in_background(pid_);
  }

  /// `end` becomes its standard output, and its standard input too if it `takes_input`.
  Result<> start(Strings words, Strings environment, FileDescriptor end, bool takes_input, int errors) {
    const std::vector<char*> arguments = pointers_to(words);
    ::fcntl(end.get(), F_SETFL, 0);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    if (takes_input) {
      posix_spawn_file_actions_adddup2(&files, end.get(), STDIN_FILENO);
    } else {
      posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    }
    posix_spawn_file_actions_adddup2(&files, end.get(), STDOUT_FILENO);
    if (errors != STDERR_FILENO) posix_spawn_file_actions_adddup2(&files, errors, STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    const int error =
        ::posix_spawnp(&pid_, arguments[0], &files, &attributes, arguments.data(), pointers_to(environment).data());
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    if (error == 0) return {};
    errno = error;
    return system_failure("cannot run " + words[0]);
  }

  /// Gives its exit code.
  Task<int> wait() {
    int status = 0;
    for (std::int64_t tries = 0; ::waitpid(pid_, &status, WNOHANG) == 0; ++tries)
      co_await sleep(back_off(1ms, tries, 1s));
    pid_ = 0;
    co_return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }

 private:
  pid_t pid_ = 0;
};

class ProgramStream final : public Stream {
 public:
  explicit ProgramStream(StreamPtr end) : end_(std::move(end)) {}

  Task<Result<std::string>> read() override { return end_->read(); }
  Task<Result<>> write(std::string_view bytes) override { return end_->write(bytes); }
  void finish_writing() override { end_->finish_writing(); }
  Child& child() { return child_; }

 private:
  StreamPtr end_;
  Child child_;
};

Task<> feed_program(Stream& program, std::string_view input) {
  // A program may end without reading all of it, and its exit code says more than the failed write.
  if (!input.empty()) (void)co_await program.write(input);
  program.finish_writing();
}

/// Keeps what came before an error: a program that ends with input unread resets the connection.
Task<> collect_output(Stream& program, std::string& output) {
  while (true) {
    const Result<std::string> bytes = co_await program.read();
    if (!bytes || bytes->empty()) co_return;
    output += *bytes;
    if (output.size() > largest_program_output) output.erase(0, largest_program_output / 2);
  }
}

}  // namespace

bool has_program(std::string_view name) {
  const std::string path = environment_variable("PATH").value_or("");
  return std::ranges::any_of(split(path, ':'), [&](std::string_view folder) {
    return ::access(fmt::format("{}/{}", folder, name).c_str(), X_OK) == 0;
  });
}

Task<Result<std::string>> run_program(Strings words, NameMap<std::string> variables) {
  CO_TRY_LET(ends, socket_pair(co_await CurrentLoop()));
  Child child;
  const int errors = ends.second.get();
  CO_TRY(child.start(words, environment_with(variables), std::move(ends.second), false, errors));
  CO_TRY_LET(output, co_await read_to_end(*ends.first, largest_program_output));
  if (co_await child.wait() != 0) co_return fail(Code::failed, "{} failed: {}", words[0], failure_logs_of(output));
  co_return std::move(output);
}

std::string ProgramOutcome::last_words() const { return failure_logs_of(trim(errors).empty() ? output : errors); }

Task<Result<ProgramOutcome>> run_with_input(Strings words, std::string_view input) {
  Loop& loop = co_await CurrentLoop();
  CO_TRY_LET(ends, socket_pair(loop));
  CO_TRY_LET(error_ends, socket_pair(loop));
  Child child;
  {
    const FileDescriptor errors = std::move(error_ends.second);
    ::fcntl(errors.get(), F_SETFL, 0);
    CO_TRY(child.start(std::move(words), environment_with({}), std::move(ends.second), true, errors.get()));
  }
  ProgramOutcome outcome;
  std::vector<Task<>> transfers;
  transfers.push_back(feed_program(*ends.first, input));
  transfers.push_back(collect_output(*ends.first, outcome.output));
  transfers.push_back(collect_output(*error_ends.first, outcome.errors));
  co_await all_of(std::move(transfers));
  outcome.exit_code = co_await child.wait();
  co_return outcome;
}

Result<StreamPtr> start_program(Loop& loop, Strings words, const NameMap<std::string>& variables) {
  TRY_LET(ends, socket_pair(loop));
  auto program = std::make_unique<ProgramStream>(std::move(ends.first));
  TRY(program->child().start(std::move(words), environment_with(variables), std::move(ends.second), true,
                             STDERR_FILENO));
  return program;
}

}  // namespace drover
