#include "agent/runtime/native/container.hpp"

#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "agent/runtime/container_process.hpp"
#include "agent/runtime/native/cgroups.hpp"
#include "agent/runtime/native/oci_programs.hpp"
#include "wire/labels.hpp"

namespace drover {
namespace {

const std::string& present_boot() {
  static const std::string id(trim(read_file("/proc/sys/kernel/random/boot_id", 64).value_or("")));
  return id;
}

Time time_of_last_write(const std::string& path) {
  struct stat found{};
  ::stat(path.c_str(), &found);
  return Time(std::chrono::seconds(found.st_mtim.tv_sec) + Duration(found.st_mtim.tv_nsec / 1'000'000));
}

}  // namespace

ContainerFacts NativeContainer::facts() const {
  const std::string* uid = lookup(record->labels, labels::uid);
  RunState state = run.number == 0 ? RunState::created : RunState::exited;
  if (is_running()) state = run.is_frozen && Cgroup(run_id()).is_frozen() ? RunState::busy : RunState::running;
  return {.id = record->id,
          .uid = uid == nullptr ? "" : *uid,
          .state = state,
          .health = run.health,
          .out_of_memory = run.is_out_of_memory,
          .tty = record->has_terminal(),
          .is_on_host_network = record->is_on_host_network(),
          .exit_code = run.exit_code.value_or(0),
          .pid = is_running() ? run.pid : 0,
          .started = run.started,
          .finished = run.finished,
          .address = is_running() && record->wiring ? record->wiring.value_or(Wiring()).address.text() : "",
          .sandbox_id = record->sandbox_id()};
}

Labels NativeContainer::attributes() const {
  Labels all = record->labels;
  all["name"] = record->name;
  all["image"] = record->config()["Image"].text();
  return all;
}

Result<> NativeContainer::note_start(std::int64_t number, Time now) const {
  TRY(update_file(qualified(run_folder(number), "began"),
                  fmt::format("{} {}", present_boot(), now.time_since_epoch().count()), 0600));
  return {};
}

std::vector<std::int64_t> NativeContainer::load_run() {
  std::vector<std::int64_t> numbers;
  for (const std::string& name : names_in_folder(folder).value_or(Strings())) {
    if (!name.starts_with("run-")) continue;
    const std::int64_t number = numbers.emplace_back(parse_integer(name.substr(4)).value_or(0));
    if (exists(qualified(run_folder(number), "began"))) run.number = std::max(run.number, number);
  }
  if (run.number == 0) return numbers;
  std::erase(numbers, run.number);
  // A crash of the host may have left any of these files empty.
  const std::string began = read_file(run_file("began"), 128).value_or("");
  const auto [boot, millis] = cut(began, ' ').value_or(std::pair("", ""));
  run.started = std::max(Time(Duration(parse_integer(millis).value_or(0))), record->created);
  run.is_from_earlier_boot = boot != present_boot();
  run.pid = run.is_from_earlier_boot ? 0 : static_cast<std::int32_t>(number_in_file(run_file("pid")).value_or(0));
  run.exit_code = number_in_file(run_file("exit"));
  run.is_out_of_memory = exists(run_file("oom"));
  if (run.exit_code) run.finished = std::max(time_of_last_write(run_file("exit")), run.started);
  return numbers;
}

void NativeContainer::send_signal(int number) const {
  // The descriptor pins the process, so its id cannot pass to another between the check and the signal.
  const FileDescriptor process(static_cast<int>(::syscall(SYS_pidfd_open, run.pid, 0)));
  if (!process || !proc_folder_of(facts())) return;
  (void)update_file(run_file("signalled"), "yes", 0600);
  ::syscall(SYS_pidfd_send_signal, process.get(), number, nullptr, 0);
}

Result<int> parse_signal(std::string_view name) {
  const std::string given = lowercase(name);
  const std::string bare = given.substr(given.starts_with("sig") ? 3 : 0);
  for (int number = 1; number <= SIGRTMAX; ++number) {
    const char* usual = ::sigabbrev_np(number);
    // Images count from the GNU C library's first real-time signal.
    const Strings names{std::to_string(number), lowercase(usual == nullptr ? "-" : usual),
                        number == SIGRTMIN ? "rtmin" : fmt::format("rtmin+{}", number - SIGRTMIN),
                        number == SIGRTMAX ? "rtmax" : fmt::format("rtmax-{}", SIGRTMAX - number)};
    if (std::ranges::count(names, bare) > 0) return number;
  }
  return fail(Code::bad_request, "there is no signal {}", quote(name));
}

}  // namespace drover
