// One run of a native container, from its start to its exit.

#include <fcntl.h>
#include <unistd.h>

#include "agent/runtime/container_process.hpp"
#include "agent/runtime/native/cgroups.hpp"
#include "agent/runtime/native/containers.hpp"
#include "agent/runtime/native/health.hpp"
#include "agent/runtime/native/native_volumes.hpp"
#include "base/log.hpp"
#include "io/confinement.hpp"
#include "io/daemon.hpp"

namespace drover {
namespace {

/// What a Docker Engine gives a container that it finds dead.
constexpr std::int64_t unknown_exit_code = 255;

Task<> until_first_process_exits(ContainerFacts container) {
  if (proc_folder_of(container)) co_await until_exit(container.pid);
}

}  // namespace

Result<FileDescriptor> NativeContainers::join_sandbox(const std::string& id, RunSetting& setting) const {
  TRY_LET(sandbox, find(id));
  FileDescriptor network(::open(fmt::format("/proc/{}/ns/net", sandbox->run.pid).c_str(), O_RDONLY | O_CLOEXEC));
  // Checked after the opening, in case the process id has passed to another.
  if (!network || !proc_folder_of(sandbox->facts()))
    return fail(Code::conflict, "its sandbox {:.12} is not running", id);
  setting.network_namespace = fmt::format("/proc/{}/fd/{}", ::getpid(), network.get());
  setting.network_files = sandbox->folder;
  setting.hostname = sandbox->record->config()["Hostname"].text();
  return network;
}

Task<Result<Launch>> NativeContainers::plan_run(NativeContainerPtr container, std::int64_t number) {
  const ContainerRecord& record = *container->record;
  const LogFiles log = container->log_files();
  const bool has_input = record.config()["OpenStdin"].is_true();
  Launch launch{container->record,
                context_.folders,
                programs_,
                {container->run_id(number), container->run_folder(number), record.has_terminal(), has_input,
                 has_input && !record.config()["StdinOnce"].is_true(), log.current(), log.bytes_of_a_file()},
                {.cgroup = Cgroup(container->run_id(number)).path(),
                 .hostname = record.config()["Hostname"].text(),
                 .network_files = container->folder,
                 .init_program = fmt::format("{}/{}/pause", context_.folders.layers(), pause_layer_),
                 .apparmor_profile = apparmor_profile_},
                container->run.number == 0};
  for (const ContainerMount& mount : record.mounts()) {
    if (mount.type != DockerMount::Type::volume) continue;
    CO_TRY_LET(folder, co_await volumes_.mount(mount.source));
    launch.setting.volumes[mount.source] = folder;
  }
  CO_TRY(check_host_ports_are_free(record));
  CO_TRY(log.prepare());
  CO_TRY(make_private_folder(launch.process.folder));
  co_return std::move(launch);
}

Task<Result<>> NativeContainers::begin_run(NativeContainerPtr container, std::int64_t number) {
  CO_TRY_LET(launch, co_await plan_run(container, number));
  const std::string sandbox = container->record->sandbox_id();
  const Result<FileDescriptor> network = sandbox.empty() ? FileDescriptor() : join_sandbox(sandbox, launch.setting);
  if (!network) co_return Failure(network.error());
  CO_TRY_LET(pid, co_await context_.threads.run<Result<int>>([launch] { return set_up_run(launch); }));
  if (has_host_ports(*container->record)) {
    CO_TRY(co_await load_host_ports());
    co_await forget_flows_to(container->record);
  }
  connect_consoles(*container, number);
  const Time started = context_.loop.now();
  CO_TRY(container->note_start(number, started));
  CO_TRY(co_await context_.threads.run<Result<>>(
      [programs = programs_, id = launch.process.run_id] { return programs.start(id); }));
  if (container->run.number > 0) (void)context_.discard(container->run_folder(container->run.number));
  container->run = {.number = number, .pid = pid, .started = started};
  container->run.health = known_health_of(*container);
  // Someone may have attached while it started.
  connect_consoles(*container, number);
  co_return {};
}

Task<Result<>> NativeContainers::start_in_turn(NativeContainerPtr container) {
  Semaphore::Turn turn(container->one_change);
  co_await turn.wait();
  if (!is_prepared_) co_return fail(Code::unavailable, "the native runtime is not ready");
  if (container->is_removed) co_return fail(Code::not_found, "No such container: {}", container->record->id);
  if (container->is_running()) co_return {};
  const std::int64_t number = container->run.number + 1;
  container->is_starting = true;
  const Result<> begun = co_await begin_run(container, number);
  if (!begun && exists(qualified(container->run_folder(number), "monitor-pid"))) {
    co_await destroy_run(container->run_id(number));
    // The next try has the same name, which this conmon destroys once more as it ends.
    const std::int64_t monitor = number_in_file(qualified(container->run_folder(number), "monitor-pid")).value_or(0);
    if (monitor > 0) co_await first_of(until_exit(static_cast<int>(monitor)), sleep(2s));
  }
  container->is_starting = false;
  container->changed.notify();
  if (begun) {
    announce(*container, "start");
    tasks_.spawn(watch(container));
  } else {
    (void)context_.discard(container->run_folder(number));
    co_await release(container);
  }
  co_return begun;
}

Task<> NativeContainers::destroy_run(std::string run_id) {
  (void)co_await context_.threads.run<Result<>>([programs = programs_, run_id]() -> Result<> {
    TRY(detach_thread_from_host_mounts());
    hide_hybrid_cgroups();
    programs.destroy(run_id);
    return {};
  });
}

Task<> NativeContainers::watch(NativeContainerPtr container) {
  if (const Result<> watched = log_watch_->add(container->folder); !watched)
    log::warning("the log of {} will keep only its first and its last file: {}", container->record->name,
                 watched.error().message);
  container->log_files().rotate();
  co_await first_of(until_first_process_exits(container->facts()),
                    keep_checking_health(context_, sessions_, programs_, container));
  const std::optional<std::int64_t> code = co_await await_exit_code(container->run_folder(container->run.number));
  if (!code) {
    (void)update_file(container->run_file("signalled"), "yes", 0600);
    (void)update_file(container->run_file("exit"), std::to_string(unknown_exit_code), 0600);
    if (!container->run.is_from_earlier_boot) co_await destroy_run(container->run_id());
  }
  container->log_files().rotate();
  ContainerRun& run = container->run;
  run.exit_code = code.value_or(unknown_exit_code);
  run.finished = context_.loop.now();
  run.is_frozen = false;
  run.is_out_of_memory = exists(container->run_file("oom"));
  if (run.is_out_of_memory) announce(*container, "oom");
  announce(*container, "die", {{"exitCode", std::to_string(code.value_or(unknown_exit_code))}});
  container->changed.notify();
  co_await release(container);
}

Task<> NativeContainers::release(NativeContainerPtr container) {
  for (const ContainerMount& mount : container->record->mounts()) {
    if (mount.type == DockerMount::Type::volume) co_await volumes_.unmount_if_unused(mount.source);
  }
  const Result<> closed = has_host_ports(*container->record) ? co_await load_host_ports() : Result<>();
  if (!closed) log::warning("cannot close the host ports of {}: {}", container->record->name, closed.error().message);
}

}  // namespace drover
