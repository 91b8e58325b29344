// What each step of a VolumeTransfer does.

#include "cluster/deletion.hpp"
#include "cluster/events.hpp"
#include "cluster/stopping.hpp"
#include "cluster/volumes/rebinding.hpp"
#include "controllers/backups/repositories.hpp"
#include "controllers/volumes/destinations.hpp"
#include "controllers/volumes/transfer_run.hpp"
#include "state/volume_location.hpp"
#include "wire/labels.hpp"

namespace drover {
namespace {

/// A pass as short as this has left little for the last one.
constexpr Duration short_pass = 1s;
constexpr std::int64_t most_live_passes = 5;
constexpr Duration longest_last_pass = 15min;
/// How long agents get to find a server that has just begun to lead.
constexpr Duration time_to_connect = 15s;
constexpr Duration time_to_come_up = 2min;
/// How long a cluster on new hosts waits for as many nodes as it had.
constexpr Duration time_for_new_hosts = 5min;

/// Such as `drover_default_data_aside_20270101-093000`.
std::string aside_name_for(const std::string& engine_name, const VolumeTransfer& transfer) {
  std::string stamp = format_time(transfer.meta.created).substr(0, std::string_view("2027-01-01T09:30:00").size());
  std::erase_if(stamp, [](char letter) { return letter == '-' || letter == ':'; });
  std::ranges::replace(stamp, 'T', '-');
  return fmt::format("{}_aside_{}-{}", engine_name, stamp, transfer.meta.uid.substr(0, 4));
}

bool have_same_members(const std::vector<TransferredVolume>& one, const std::vector<TransferredVolume>& other) {
  return std::ranges::equal(one, other, {}, &TransferredVolume::uid, &TransferredVolume::uid);
}

/// Stopped replicas are kept to be started again where they are, which is no longer where their data will be.
Result<> delete_idle_replicas_elsewhere(Transaction& transaction, const Volume& volume, const std::string& node) {
  const State& state = transaction.state();
  for (const Replica* replica : DataGroup::of(state, volume).replicas) {
    if (replica->is_idle() && replica->spec.node != node && !replica->meta.is_being_deleted() && !replica->spec.run &&
        !replica->spec.manual && state.owner_of(*replica) != nullptr)
      TRY(delete_object(transaction, *replica));
  }
  return {};
}

/// The task that loads a dump into the Volume, once a replica is ready for that.
std::optional<wire::DataTask> load_command_for(const State& state, const Volume& volume, wire::DataTask task) {
  for (const Replica* replica : writers_of(state, volume)) {
    const Workload* owner = state.owner_of(*replica);
    const BackupPolicy* policy = owner == nullptr ? nullptr : backup_commands_for(*owner, volume);
    if (policy == nullptr || policy->load.empty() || replica->is_stopping()) continue;
    task.uid = replica->meta.uid;
    task.container =
        policy->container.empty() ? owner->spec.replica_template.containers.front().name : policy->container;
    task.command = policy->load;
    const auto is_ready = [&](const ContainerStatus& container) {
      return container.name == task.container && container.ready;
    };
    if (std::ranges::any_of(replica->status.containers, is_ready)) return task;
  }
  return std::nullopt;
}

}  // namespace

Result<wire::DataTask> TransferRun::task_for(const TransferredVolume& volume, wire::DataAction action) const {
  const Volume* found = volume_of(volume);
  if (found == nullptr) return fail(Code::conflict, "volume/{} has been deleted", volume.name);
  wire::DataTask task{
      .action = action, .volume = found->on_engine(), .copy = copy_name_for(cluster_.identity(), *snapshot_, volume)};
  task.aside = aside_name_for(task.volume.engine_name, *snapshot_);
  // A node finds a replica's own volumes by these.
  if (!found->status.identity_slot.empty())
    task.labels = {{labels::ns, ns_},
                   {labels::identity_slot, found->status.identity_slot},
                   {labels::volume, volume.name},
                   {labels::path, found->status.image_path}};
  if (!volume.position.empty()) task.labels[labels::position] = volume.position;
  return task;
}

TransferRun::Step TransferRun::until_connected(std::string node) {
  const auto is_there = [&] {
    const auto* found = state().get<Node>("", node);
    return found != nullptr && found->is_ready() && shared_.nodes.is_connected(node);
  };
  co_await first_of(until(is_there), sleep(time_to_connect));
  co_return is_there() ? Result<>() : fail(Code::unavailable, "{} is not ready", node);
}

std::vector<const Replica*> TransferRun::writers() const {
  std::vector<const Replica*> all;
  for (const TransferredVolume& volume : status().volumes) {
    if (volume_of(volume) == nullptr) continue;
    for (const Replica* writer : writers_of(state(), *volume_of(volume))) {
      if (std::ranges::count(all, writer) == 0) all.push_back(writer);
    }
  }
  return all;
}

TransferRun::Step TransferRun::choose_node() {
  const auto is_time = [&] {
    const auto takes_replicas = [](const NodeView* view) { return view->node->takes_replicas(); };
    const NodeView* namesake = state().node(status().from);
    return (namesake != nullptr && takes_replicas(namesake)) ||
           std::ranges::count_if(state().nodes_by_load(), takes_replicas) >= status().awaited_nodes ||
           cluster_.loop().now() >= snapshot_->meta.created + time_for_new_hosts;
  };
  if (!is_time())
    say(fmt::format("waiting for a node called {}, or for {} in all, or for {}", status().from,
                    counted(status().awaited_nodes, "node"), format_duration(time_for_new_hosts)));
  co_await until(is_time);
  const Volume* first = volume_of(status().volumes.front());
  if (first == nullptr) co_return fail(Code::conflict, "its Volume has been deleted");
  const DataGroup group = DataGroup::of(state(), *first);
  const bool is_on_new_hosts = status().awaited_nodes > 0;
  Result<std::string> node = status().from;
  if (!is_on_new_hosts || std::ranges::count(status().full_nodes, status().from) > 0 ||
      objection_to_node(cluster_, group, status().from))
    node = choose_node_for(cluster_, group, status().full_nodes);
  if (!node && !is_on_new_hosts) co_return fail(Code::conflict, "{}, and no other node will do", status().message);
  if (!node && status().to.empty()) co_return fail(Code::unavailable, "{}", node.error().message);
  co_return update([&](Transaction& /*transaction*/, VolumeTransferStatus& next) -> Result<> {
    // Room may have been made on any of them by the next try.
    if (!node) next.full_nodes.clear();
    std::tie(next.to, next.step, next.message) = std::tuple(node.value_or(next.to), TransferStep::copying, "");
    next.failures = 0;
    return {};
  });
}

std::optional<std::string> TransferRun::reason_to_wait() const {
  const std::vector<const Replica*> all = writers();
  for (const Replica* replica : all) {
    const Workload* owner = state().owner_of(*replica);
    if (replica->spec.run || replica->spec.manual || owner == nullptr)
      return fmt::format("waiting for {} to end, since nothing would start it again", replica->title());
    if (status().type != TransferType::move || !replica->is_ready()) continue;
    const std::int64_t leaving = std::ranges::count_if(
        all, [&](const Replica* other) { return other->is_ready() && state().owner_of(*other) == owner; });
    if (const std::int64_t floor = state().floor_of(*owner); state().replicas_of(*owner).ready - leaving < floor)
      return fmt::format("waiting, since a stop would take {} below its floor of {}", owner->title(), floor);
  }
  return std::nullopt;
}

TransferRun::Step TransferRun::copy_while_running() {
  CO_TRY(co_await until_connected(status().from));
  if (route_.to != status().to) route_ = {status().from, status().to};
  for (const TransferredVolume& volume : status().volumes) {
    if (volume_of(volume) != nullptr)
      CO_TRY(co_await bring_images_for(state(), shared_.nodes, *volume_of(volume), status().to));
  }
  Duration last = Duration::max();
  for (std::int64_t passes = 1;; ++passes) {
    const Duration began = cluster_.loop().uptime();
    for (const TransferredVolume& volume : status().volumes) {
      CO_TRY_LET(task, task_for(volume, wire::DataAction::send));
      if (volume_of(volume)->status.seen)
        CO_TRY(co_await copy_pass(shared_.nodes, route_, std::move(task), progress()));
    }
    // Once passes stop getting shorter, the workload writes as fast as they copy.
    const Duration taken = cluster_.loop().uptime() - began;
    if (taken < short_pass || passes == most_live_passes || taken > std::exchange(last, taken) / 4 * 3) co_return {};
  }
}

TransferRun::Step TransferRun::fetch_backups() {
  for (const TransferredVolume& volume : status().volumes) {
    CO_TRY_LET(repository, co_await shared_.repositories.open(volume.backup_target));
    CO_TRY_LET(task, task_for(volume, wire::DataAction::fetch));
    repository.lend_to(task);
    task.snapshot = volume.snapshot;
    task.generation = volume.generation;
    CO_TRY(co_await run_on_node(shared_.nodes, status().to, std::move(task), progress()));
  }
  co_return {};
}

TransferRun::Step TransferRun::copy() {
  while (const std::optional<std::string> why = reason_to_wait()) {
    say(*why);
    co_await until([&] { return reason_to_wait() != why; });
  }
  CO_TRY(co_await until_connected(status().to));
  {
    Semaphore::Turn turn(shared_.copy_slots);
    co_await turn.wait();
    CO_TRY(co_await (status().type == TransferType::move ? copy_while_running() : fetch_backups()));
  }
  co_await cluster_.until_writable();
  if (reason_to_give_up() || reason_to_wait()) co_return {};
  std::vector<TransferredVolume> volumes = status().volumes;
  if (status().type == TransferType::move) {
    // The workloads and the node may have changed during the copy.
    const DataGroup group = DataGroup::of(state(), *volume_of(volumes.front()));
    for (const Volume* volume : group.volumes) {
      if (std::ranges::count(volumes, volume->meta.uid, &TransferredVolume::uid) == 0)
        CO_TRY(check_not_in_transfer(state(), *volume));
    }
    if (const std::optional<std::string> tie = group.tie_to_node()) co_return fail(Code::conflict, "{}", *tie);
    if (const std::optional<std::string> objection = objection_to_node(cluster_, group, status().to))
      co_return fail(Code::failed, "{}", *objection);
    volumes = transferred_volumes_of(group);
  }
  co_return update([&](Transaction& transaction, VolumeTransferStatus& next) -> Result<> {
    const bool is_all_copied = have_same_members(volumes, next.volumes);
    next.volumes = volumes;
    next.message.clear();
    if (!is_all_copied) return {};
    next.step = TransferStep::stopping;
    next.stopped = writers().empty() ? Time() : transaction.now();
    // In this commit, so that another transfer sees what is left of the floor.
    for (const Replica* writer : writers()) {
      if (!writer->is_stopping()) begin_stop(transaction, *writer, StopCause::data_transfer, {.replace = true});
    }
    return {};
  });
}

TransferRun::Step TransferRun::stop_writers() {
  const auto is_all_asked = [this] { return std::ranges::all_of(writers(), &Replica::is_stopping); };
  while (!writers().empty()) {
    if (std::ranges::any_of(writers(), &Replica::is_lost))
      co_return fail(Code::unavailable, "{} is lost, and may still be writing", writers().front()->spec.node);
    CO_TRY(update([&](Transaction& transaction, VolumeTransferStatus& /*next*/) -> Result<> {
      for (const Replica* writer : writers()) {
        const bool is_replaced = !writer->spec.manual && !writer->spec.run;
        if (!writer->is_stopping())
          begin_stop(transaction, *writer, StopCause::data_transfer,
                     {.replace = is_replaced, .remains = is_replaced ? Remains::removed : Remains::kept});
      }
      return {};
    }));
    co_await shared_.changed.wait_for(is_all_asked() ? 1s : 100ms);
  }
  co_return {};
}

TransferRun::Step TransferRun::last_pass() {
  CO_TRY(co_await until_connected(status().from));
  CO_TRY(co_await until_connected(status().to));
  if (route_.to != status().to) route_ = {status().from, status().to};
  std::vector<TransferredVolume> volumes = status().volumes;
  for (TransferredVolume& volume : volumes) {
    CO_TRY_LET(task, task_for(volume, wire::DataAction::send));
    task.must_be_unused = true;
    task.generation = fmt::format("{}", cluster_.revision());
    const bool was_seen = volume_of(volume)->status.seen;
    const Result<bool> was_still = co_await copy_pass(shared_.nodes, route_, task);
    // A volume that was never made has nothing to bring along.
    if (!was_still && was_still.error().code == Code::not_found && !was_seen) continue;
    if (!was_still) co_return Failure(was_still.error());
    if (!*was_still) co_return fail(Code::failed, "volume/{} was written to during the last pass", volume.name);
    volume.generation = task.generation;
  }
  co_await cluster_.until_writable();
  co_return update([&](Transaction& /*transaction*/, VolumeTransferStatus& next) -> Result<> {
    next.volumes = volumes;
    next.step = TransferStep::switching;
    return {};
  });
}

TransferRun::Step TransferRun::stop_replicas() {
  CO_TRY(co_await stop_writers());
  if (status().type == TransferType::move)
    co_return co_await with_timeout(longest_last_pass, last_pass(), Code::failed);
  co_return update([](Transaction& /*transaction*/, VolumeTransferStatus& next) -> Result<> {
    next.step = TransferStep::switching;
    return {};
  });
}

TransferRun::Step TransferRun::switch_over() {
  CO_TRY(co_await until_connected(status().to));
  std::vector<TransferredVolume> volumes = status().volumes;
  std::set<std::string> present;
  for (TransferredVolume& volume : volumes) {
    if (volume.generation.empty()) continue;
    CO_TRY_LET(task, task_for(volume, volume.is_dump ? wire::DataAction::set_aside : wire::DataAction::adopt));
    if (!volume.is_dump) task.generation = volume.generation;
    // After a load that was cut off, the volume holds nothing worth keeping unless it was set aside before.
    if (status().has_begun_loading && volume.aside.empty()) task.aside.clear();
    CO_TRY_LET(outcome, co_await run_on_node(shared_.nodes, status().to, task));
    if (outcome.has_aside) volume.aside = task.aside;
    if (outcome.has_volume) present.insert(volume.name);
  }
  co_await cluster_.until_writable();
  if (reason_to_give_up()) co_return {};
  co_return update([&](Transaction& transaction, VolumeTransferStatus& next) -> Result<> {
    if (!writers().empty()) return fail(Code::failed, "{} has started on the old data", writers().front()->title());
    TRY(delete_idle_replicas_elsewhere(transaction, *volume_of(volumes.front()), next.to));
    for (const TransferredVolume& volume : volumes) {
      const Volume& bound = bind_to_copy(transaction, *volume_of(volume), next.to, present.contains(volume.name));
      // The standby is of the data that was replaced, and a failover to it would undo the restore.
      if (next.type == TransferType::restore)
        transaction.edit(bound, [](Volume& edited) { edited.status.standby.reset(); });
    }
    next.volumes = volumes;
    next.message.clear();
    next.has_begun_loading = false;
    next.step =
        std::ranges::any_of(volumes, &TransferredVolume::is_dump) ? TransferStep::loading : TransferStep::finishing;
    if (next.step == TransferStep::finishing) tell_of_success(transaction, next);
    return {};
  });
}

TransferRun::Step TransferRun::load_dumps() {
  if (status().has_begun_loading) {
    // Nobody knows how far it got, so the volume is emptied again.
    co_return update([](Transaction& /*transaction*/, VolumeTransferStatus& next) -> Result<> {
      next.step = TransferStep::stopping;
      return {};
    });
  }
  for (const TransferredVolume& volume : status().volumes) {
    if (!volume.is_dump) continue;
    CO_TRY_LET(task, task_for(volume, wire::DataAction::run));
    task.generation = volume.generation;
    std::optional<wire::DataTask> load;
    const auto can_load = [&] {
      load = volume_of(volume) == nullptr ? std::nullopt : load_command_for(state(), *volume_of(volume), task);
      return load && shared_.nodes.is_connected(status().to);
    };
    if (!can_load())
      say(fmt::format("waiting for a ready container that mounts {}, of a workload with backup.load", volume.name));
    co_await until(can_load);
    CO_TRY(update([](Transaction& /*transaction*/, VolumeTransferStatus& next) -> Result<> {
      std::tie(next.has_begun_loading, next.message) = std::pair(true, "");
      return {};
    }));
    CO_TRY(co_await cluster_.durable());
    const Result<wire::DataOutcome> loaded = co_await run_on_node(shared_.nodes, status().to, load.value_or(task));
    if (!loaded)
      co_return fail(loaded.error().code == Code::unavailable ? Code::unavailable : Code::failed, "{}",
                     loaded.error().message);
  }
  co_await cluster_.until_writable();
  co_return update([&](Transaction& transaction, VolumeTransferStatus& next) -> Result<> {
    next.step = TransferStep::finishing;
    tell_of_success(transaction, next);
    return {};
  });
}

TransferRun::Step TransferRun::revert() {
  CO_TRY(co_await stop_writers());
  CO_TRY(co_await until_connected(status().to));
  const bool has_come_from_elsewhere = !status().from.empty() && status().from != status().to;
  for (const TransferredVolume& volume : status().volumes) {
    const bool puts_back = !volume.aside.empty() && !has_come_from_elsewhere;
    CO_TRY_LET(task, task_for(volume, puts_back ? wire::DataAction::put_back : wire::DataAction::drop));
    CO_TRY(co_await run_on_node(shared_.nodes, status().to, std::move(task)));
  }
  co_await cluster_.until_writable();
  if (reason_to_give_up()) co_return {};
  co_return update([&](Transaction& transaction, VolumeTransferStatus& next) -> Result<> {
    // If there was no old data, the Volume now misses its Docker volume, so no replica starts on it empty.
    for (const TransferredVolume& volume : next.volumes)
      bind_to_copy(transaction, *volume_of(volume), has_come_from_elsewhere ? next.from : next.to, true);
    end_with_failure(transaction, next, std::string(next.message));
    return {};
  });
}

void TransferRun::tell_of_success(Transaction& transaction, const VolumeTransferStatus& status) const {
  for (const TransferredVolume& volume : status.volumes) {
    if (volume_of(volume) == nullptr) continue;
    const std::string aside =
        volume.aside.empty() ? ""
                             : fmt::format("; what {} had is kept in the Docker volume {}", status.to, volume.aside);
    std::string words = fmt::format("moved from {} to {}", status.from, status.to);
    if (status.type == TransferType::restore)
      words = fmt::format("restored on {} from the backup of {}", status.to, format_time(volume.taken));
    if (status.type == TransferType::failover && !volume.generation.empty())
      words =
          fmt::format("started on {} from the standby copy of {}, so up to {} of writes on {} are lost", status.to,
                      format_time(volume.taken),
                      format_duration(std::chrono::ceil<std::chrono::seconds>(snapshot_->meta.created - volume.taken)),
                      status.from);
    if (volume.is_live) words += "; it was copied while in use, so a database may not open from it";
    static constexpr std::array reasons{"Moved", "Restored", "FailedOver"};
    record_event(transaction, *volume_of(volume),
                 status.type == TransferType::failover ? Severity::warning : Severity::normal,
                 reasons.at(static_cast<std::size_t>(status.type)), words + aside);
  }
}

TransferRun::Step TransferRun::drop_old_copies() {
  for (const TransferredVolume& volume : status().volumes) {
    const Result<wire::DataTask> task = task_for(volume, wire::DataAction::drop);
    if (!task || !has_stale_copy(state(), task->volume.engine_name, status().from)) continue;
    CO_TRY(co_await until_connected(status().from));
    CO_TRY(co_await run_on_node(shared_.nodes, status().from, *task));
    co_await shared_.nodes.refresh(status().from);
  }
  co_return {};
}

TransferRun::Step TransferRun::finish() {
  // The node's word that these are ready was not taken while the dump was loading.
  Strings loaded;
  if (std::ranges::any_of(status().volumes, &TransferredVolume::is_dump))
    std::ranges::transform(writers(), std::back_inserter(loaded),
                           [](const Replica* writer) { return writer->meta.uid; });
  for (const std::string& uid : loaded) co_await shared_.nodes.refresh(status().to, uid);

  const auto is_up = [this] { return !writers().empty() && std::ranges::all_of(writers(), &Replica::is_ready); };
  const bool awaits_replicas = status().stopped != Time() && status().downtime == 0s;
  if (awaits_replicas) {
    const Duration left =
        std::clamp<Duration>(status().stopped + time_to_come_up - cluster_.loop().now(), 10s, time_to_come_up);
    co_await first_of(until([&] { return is_up() || find() == nullptr || find()->meta.is_being_deleted(); }),
                      sleep(left));
  }
  const Duration downtime = awaits_replicas && is_up() ? cluster_.loop().now() - status().stopped : 0s;
  std::string note = awaits_replicas && !is_up() ? "its replicas are not ready yet" : "";
  if (status().type == TransferType::move) {
    // The old copy is all that is left if the new node has died, or if the replicas cannot run on it.
    Result<> dropped = note.empty() ? co_await until_connected(status().to) : fail(Code::failed, "{}", note);
    if (dropped) dropped = co_await drop_old_copies();
    if (!dropped)
      note = fmt::format("the old copy is left on {0}, and is stale: {1}; remove it with drover volume discard",
                         status().from, dropped.error().message);
  }
  co_await cluster_.until_writable();
  co_return update([&](Transaction& transaction, VolumeTransferStatus& next) -> Result<> {
    std::tie(next.step, next.downtime, next.message, next.ended) =
        std::tuple(TransferStep::succeeded, downtime, note, transaction.now());
    return {};
  });
}

}  // namespace drover
