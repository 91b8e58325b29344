#include "io/child.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "base/waiting.hpp"
#include "io/files.hpp"
#include "io/process.hpp"
#include "io/socket.hpp"

namespace drover {
namespace {

/// A program says last why it gives up.
std::string last_words(std::string_view output) {
  constexpr std::size_t longest = 600;
  std::string words(trim(output));
  std::ranges::replace(words, '\n', ' ');
  return words.size() > longest ? "..." + words.substr(words.size() - longest) : words;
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
    // One that hangs in a driver does not die at once.
    std::thread([pid = pid_] { ::waitpid(pid, nullptr, 0); }).detach();
  }

  Result<> start(Strings words, Strings environment, FileDescriptor output) {
    const std::vector<char*> arguments = pointers_to(words);
    ::fcntl(output.get(), F_SETFL, 0);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) posix_spawn_file_actions_adddup2(&files, output.get(), fd);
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

  /// Whether it exited 0.
  Task<bool> wait() {
    int status = 0;
    for (std::int64_t tries = 0; ::waitpid(pid_, &status, WNOHANG) == 0; ++tries)
      co_await sleep(back_off(1ms, tries, 1s));
    pid_ = 0;
    co_return status == 0;
  }

 private:
  pid_t pid_ = 0;
};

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
  CO_TRY(child.start(words, environment_with(variables), std::move(ends.second)));
  CO_TRY_LET(output, co_await read_to_end(*ends.first, 16U << 20U));
  if (!co_await child.wait()) co_return fail(Code::failed, "{} failed: {}", words[0], printable(last_words(output)));
  co_return std::move(output);
}

}  // namespace drover
