#include "agent/runtime/native/containers.hpp"

#include <sys/stat.h>

#include <csignal>

#include "agent/runtime/native/cgroups.hpp"
#include "agent/runtime/native/health.hpp"
#include "agent/runtime/native/native_volumes.hpp"
#include "agent/runtime/native/security.hpp"
#include "agent/runtime/pause_program.hpp"
#include "base/encoding.hpp"
#include "base/log.hpp"

namespace drover {
namespace {

constexpr const char* record_file = "record.json";

/// SIGKILL ends any process that is not stuck in the kernel.
constexpr Duration patience_after_kill = 2min;

Task<Result<>> until_run_has_ended(NativeContainerPtr container, std::int64_t number) {
  while (container->is_running() && container->run.number == number) co_await container->changed.wait();
  co_return {};
}

}  // namespace

Result<> NativeContainers::load() {
  pause_layer_ = "pause-" + short_hash(pause_program(), 12);
  const std::string pause_folder = qualified(context_.folders.layers(), pause_layer_);
  TRY(make_public_folder(pause_folder));
  TRY(update_file(pause_folder + "/pause", pause_program(), 0555));
  TRY_LET(watch, FolderWatch::open(context_.loop));
  log_watch_ = std::move(watch);
  tasks_.spawn(keep_rotating_logs());

  TRY_LET(ids, names_in_folder(context_.folders.containers()));
  for (const std::string& id : ids) {
    const std::string folder = qualified(context_.folders.containers(), id);
    TRY_LET(text, exists(qualified(folder, record_file)) ? read_file(qualified(folder, record_file), 64U << 20U) : "");
    Result<ContainerRecord> record = ContainerRecord::parse(text);
    if (!record) {
      // Only a crash during its creation, or a loss of power just after that, leaves a container so.
      log::warning("removing the container {:.12}, whose record is not whole", id);
      TRY(context_.discard(folder));
      continue;
    }
    const auto container = std::make_shared<NativeContainer>();
    container->record = std::make_shared<const ContainerRecord>(std::move(*record));
    container->folder = folder;
    for (const std::int64_t number : container->load_run()) {
      if (number > container->run.number) abandoned_runs_.push_back(container->run_id(number));
      TRY(context_.discard(container->run_folder(number)));
    }
    container->run.health = container->run.number == 0 ? Health::unchecked : known_health_of(*container);
    container->run.is_frozen = container->is_running() && Cgroup(container->run_id()).is_frozen();
    by_id_[id] = by_name_[container->record->name] = container;
  }
  return {};
}

Task<Result<>> NativeContainers::prepare() {
  CO_TRY_LET(programs, OciPrograms::find(context_.folders.state()));
  CO_TRY_LET(profile, co_await load_apparmor_profile());
  programs_ = programs;
  apparmor_profile_ = profile;
  while (!abandoned_runs_.empty()) {
    co_await destroy_run(abandoned_runs_.back());
    abandoned_runs_.pop_back();
  }
  if (std::exchange(is_prepared_, true)) co_return {};
  for (const auto& [id, container] : by_id_) {
    if (container->run.is_from_earlier_boot) programs_.forget(container->run_id());
    if (!container->is_running()) continue;
    if (programs_.awaits_start(container->run_id()))
      context_.threads.start([programs, run_id = container->run_id()] { (void)programs.start(run_id); });
    tasks_.spawn(watch(container));
  }
  // Those that have died meanwhile are noted before anyone asks.
  co_await yield();
  co_return {};
}

Result<NativeContainerPtr> NativeContainers::find(std::string_view name) const {
  for (const NameMap<NativeContainerPtr>* index : {&by_name_, &by_id_}) {
    if (const NativeContainerPtr* found = lookup(*index, name)) return *found;
  }
  return fail(Code::not_found, "No such container: {}", printable(name));
}

void NativeContainers::announce(const NativeContainer& container, std::string action, Labels details) {
  details.merge(container.attributes());
  context_.events.add({"container", std::move(action), container.record->id, std::move(details)});
}

Result<> NativeContainers::add(ContainerRecord record) {
  if (by_name_.contains(record.name))
    return fail(Code::conflict, "the container name {} is already in use", quote(record.name));
  const auto container = std::make_shared<NativeContainer>();
  container->folder = qualified(context_.folders.containers(), record.id);
  const auto write = [&]() -> Result<> {
    TRY(make_private_folder(container->folder));
    // The container's root has the mode of `upper`.
    for (const char* part : {"upper", "work", "root"}) TRY(make_public_folder(qualified(container->folder, part)));
    TRY(update_file(qualified(container->folder, record_file), record.text(), 0600));
    return {};
  };
  if (Result<> written = write(); !written) {
    remove_folder(container->folder);
    return written;
  }
  container->record = std::make_shared<const ContainerRecord>(std::move(record));
  by_id_[container->record->id] = by_name_[container->record->name] = container;
  announce(*container, "create");
  return {};
}

Task<Result<>> NativeContainers::to_its_end(Task<Result<>> change) {
  struct Progress {
    std::optional<Result<>> outcome;
    Signal ended;
  };
  const auto run = [](Task<Result<>> work, std::shared_ptr<Progress> progress) -> Task<> {
    progress->outcome = co_await work;
    progress->ended.notify();
  };
  const auto progress = std::make_shared<Progress>();
  tasks_.spawn(run(std::move(change), progress));
  while (!progress->outcome) co_await progress->ended.wait();
  co_return progress->outcome.value_or(Result<>());
}

Task<Result<>> NativeContainers::start(NativeContainerPtr container) {
  return to_its_end(start_in_turn(std::move(container)));
}

Task<Result<>> NativeContainers::remove(NativeContainerPtr container) {
  return to_its_end(remove_in_turn(std::move(container)));
}

void NativeContainers::send_signal(NativeContainer& container, int number) {
  if (!container.is_running()) return;
  container.send_signal(number);
  announce(container, "kill", {{"signal", std::to_string(number)}});
  // A frozen process takes no signal.
  const auto [freezer, thawed] = Cgroup(container.run_id()).freezer_setting(false);
  if (std::exchange(container.run.is_frozen, false)) (void)write_setting(freezer, thawed);
}

Task<Result<>> NativeContainers::stop(NativeContainerPtr container, Duration timeout, std::string signal) {
  while (container->is_starting) co_await container->changed.wait();
  if (!container->is_running()) co_return {};
  if (!is_prepared_) co_return fail(Code::unavailable, "the native runtime is not ready");
  const std::int64_t number = container->run.number;
  send_signal(
      *container,
      parse_signal(signal.empty() ? container->record->config()["StopSignal"].text() : signal).value_or(SIGTERM));
  if (!co_await with_timeout(timeout, until_run_has_ended(container, number)) && container->run.number == number)
    send_signal(*container, SIGKILL);
  co_return co_await with_timeout(patience_after_kill, until_run_has_ended(container, number), Code::failed);
}

Task<Result<>> NativeContainers::remove_in_turn(NativeContainerPtr container) {
  Semaphore::Turn turn(container->one_change);
  co_await turn.wait();
  if (container->is_removed) co_return {};
  CO_TRY(co_await stop(container, 0s, "KILL"));
  CO_TRY(context_.discard(container->folder));
  by_id_.erase(container->record->id);
  by_name_.erase(container->record->name);
  container->is_removed = true;
  container->changed.notify();
  connect_consoles(*container, 0);
  announce(*container, "destroy");
  co_return {};
}

Task<Result<>> NativeContainers::set_frozen(NativeContainerPtr container, bool freezes) {
  if (!container->is_running() || container->run.is_frozen == freezes)
    co_return fail(Code::conflict, "container {} is not {}", container->record->id, freezes ? "running" : "paused");
  const Cgroup cgroup(container->run_id());
  const auto [freezer, state] = cgroup.freezer_setting(freezes);
  CO_TRY(write_setting(freezer, state));
  container->run.is_frozen = freezes;
  announce(*container, freezes ? "pause" : "unpause");
  constexpr std::int64_t most_looks = 200;
  for (std::int64_t looks = 0; container->run.is_frozen && !cgroup.is_frozen(); ++looks) {
    if (looks == most_looks) {
      (void)co_await set_frozen(container, false);
      co_return fail(Code::failed, "a process of the container {} does not come to a halt", container->record->name);
    }
    co_await sleep(back_off(1ms, looks, 50ms));
  }
  co_return {};
}

Result<StreamPtr> NativeContainers::attach(NativeContainer& container) const {
  const auto link = std::make_shared<ConsoleLink>();
  container.consoles.push_back(link);
  if (container.is_running()) connect_consoles(container, container.run.number);
  return console_stream(link, container.record->has_terminal());
}

void NativeContainers::connect_consoles(NativeContainer& container, std::int64_t number) const {
  for (const std::weak_ptr<ConsoleLink>& waiting : std::exchange(container.consoles, {})) {
    const std::shared_ptr<ConsoleLink> link = waiting.lock();
    if (!link) continue;
    if (Result<FileDescriptor> socket = connect_to_conmon(container.run_folder(number))) {
      link->connect(context_.loop, std::move(*socket));
    } else {
      link->give_up();
    }
  }
}

Task<Result<>> NativeContainers::load_host_ports() {
  return host_ports_.load([this] {
    std::vector<const ContainerRecord*> served;
    for (const auto& [id, container] : by_id_) {
      if (container->is_running() || container->is_starting) served.push_back(container->record.get());
    }
    return host_port_rules(served);
  });
}

Task<Result<>> NativeContainers::restore_host_ports() {
  host_ports_.invalidate();
  return load_host_ports();
}

Task<> NativeContainers::keep_rotating_logs() {
  while (true) {
    for (const std::string& folder : co_await log_watch_->next()) {
      if (const Result<NativeContainerPtr> container = find(split(folder, '/').back()))
        (*container)->log_files().rotate();
    }
  }
}

}  // namespace drover
