#include "sim/data_scenario.hpp"

#include "model/volume_transfer.hpp"
#include "support/workbench.hpp"

namespace drover::sim {
namespace {

/// solo: one named volume. twin: two, which must move together. each: an image's VOLUME for each of two replicas.
const Strings data_workloads{"solo", "twin", "each"};
constexpr Duration time_off = 90s;

bool is_data(std::string_view source) {
  return source.starts_with("drover_default_") && source.find("_aside_") == std::string_view::npos;
}

}  // namespace

DataScenario::DataScenario(std::uint64_t seed) : world_(seed, *this, *this, 3), writers_(world_.loop) {
  for (World::Machine& machine : world_.machines) disks_.emplace_back(machine.engine, world_.random);
  checked_.resize(disks_.size());
  world_.add_follower();
  writers_.spawn(keep_writing());
}

void DataScenario::changed(const Change& change) {
  if (const auto* event = change.object().as<Event>();
      event != nullptr && change.after && event->subject.kind == "Volume") {
    ++seen_[event->reason];
    note(fmt::format("    volume/{} {}", event->subject.name, event->message));
  }
  const auto* transfer = change.after ? change.after->as<VolumeTransfer>() : nullptr;
  if (transfer == nullptr ||
      (change.before && change.before->as<VolumeTransfer>()->status.step == transfer->status.step))
    return;
  note(fmt::format("    {} to {} is {} {}", transfer->title(), transfer->status.to, name_of(transfer->status.step),
                   transfer->status.message));
  if (transfer->status.type != TransferType::failover || transfer->status.step != TransferStep::finishing) return;
  for (const TransferredVolume& volume : transfer->status.volumes) {
    const std::int64_t taken = (volume.taken - world_.loop.now() + world_.loop.uptime()).count();
    // Two failovers may follow each other before any replica has run.
    std::int64_t& limit = may_lose_from_.try_emplace(default_engine_name("default", volume.name), taken).first->second;
    limit = std::min(limit, taken);
  }
}

void DataScenario::check_rows(const std::string& volume, const Rows& rows) {
  require(!rows.is_torn, "no replica gets a copy that was made while it changed", volume);
  std::vector<std::int64_t>& truth = truth_[volume];
  const auto allowance = may_lose_from_.extract(volume);
  if (rows.times == truth) return;
  const bool is_start_of_truth =
      rows.times.size() < truth.size() && std::ranges::equal(rows.times, std::span(truth).first(rows.times.size()));
  require(allowance && is_start_of_truth, "only a failover loses rows", volume);
  if (has_failed()) return;
  require(truth[rows.times.size()] >= allowance.mapped(), "a standby copy has all from before its time", volume);
  ++seen_["rows lost by a failover"];
  truth = rows.times;
}

void DataScenario::check() {
  bool has_news = false;
  for (std::size_t at = 0; at < disks_.size(); ++at)
    has_news |= std::exchange(checked_[at], disks_[at].changes()) != disks_[at].changes();
  if (!has_news) return;
  NameMap<std::string> writers;
  for (std::size_t at = 0; at < disks_.size(); ++at) {
    disks_[at].tidy();
    const World::Machine& machine = world_.machines[at];
    for (const FaultyEngine::Sighting& container : machine.engine.containers()) {
      for (const std::string& source : container.is_running ? container.sources : Strings()) {
        if (!is_data(source)) continue;
        const std::string writer = fmt::format("{} on {}", container.replica, machine.name);
        const std::string& first = writers.emplace(source, writer).first->second;
        require(first == writer, "data has one writer in the whole cluster",
                fmt::format("{}, by {} and {}", source, first, writer));
        check_rows(source, disks_[at].rows_of(source));
      }
    }
  }
}

Task<> DataScenario::keep_writing() {
  while (true) {
    co_await sleep(1s);
    for (std::size_t at = 0; at < disks_.size(); ++at) {
      for (const FaultyEngine::Sighting& container : world_.machines[at].engine.containers()) {
        for (const std::string& source : container.is_running ? container.sources : Strings()) {
          if (!is_data(source) || disks_[at].is_paused(source)) continue;
          disks_[at].rows_of(source).times.push_back(world_.loop.uptime().count());
          truth_[source].push_back(world_.loop.uptime().count());
        }
      }
    }
  }
}

void DataScenario::apply_workloads() {
  const std::string image = fmt::format("image: 'app:{}'", world_.random.below(2));
  json::object body;
  array_at(body, "items") = {
      workload_document("solo", "replicas: 1", image + ", volumeMounts: [{name: rows, mountPath: /rows}]",
                        "{name: rows}"),
      workload_document("twin", "replicas: 1, stop: {wait: 2s}",
                        image + ", volumeMounts: [{name: heap, mountPath: /heap}, {name: wal, mountPath: /wal}]",
                        "{name: heap}, {name: wal}"),
      workload_document("each", "replicas: 2, floor: 1", fmt::format("image: {}", image_with_volume))};
  note("apply with " + image);
  world_.request({"POST", "/apis/drover.dev/v1/apply", {}, {}, to_json(body)});
}

void DataScenario::act_on_volume() {
  const State* state = world_.state();
  if (state == nullptr || state->count(Volume::info()) == 0) return;
  const std::vector<const Volume*> volumes = state->view<Volume>();
  const std::string path =
      qualified(Volume::info().path("default"), volumes[world_.random.below(volumes.size())]->meta.name);
  const std::vector<const VolumeTransfer*> transfers = state->view<VolumeTransfer>();
  const std::uint64_t choice = world_.random.below(12);
  if (choice < 5)
    return send("POST", path + "/move",
                {{"node", choice == 0 ? "" : world_.machines[world_.random.below(world_.machines.size())].name}});
  if (choice < 7) return send("POST", path + "/failover");
  if (choice == 7 && !transfers.empty())
    return send("DELETE", qualified(VolumeTransfer::info().path("default"),
                                    transfers[world_.random.below(transfers.size())]->meta.name));
  send("PATCH", path, {},
       fmt::format("{{spec: {{standby: {}}}}}",
                   one_of({"{every: 10s}", "{every: 10s}", "{every: 30s, failover: onFence}",
                           "{every: 10s, failover: manual}", "null"})));
}

void DataScenario::crash_something(World::Machine& machine) {
  const auto has_stopped_replicas = [](const VolumeTransfer* transfer) { return transfer->holds_replicas_back(); };
  if (world_.state() != nullptr && std::ranges::any_of(world_.state()->view<VolumeTransfer>(), has_stopped_replicas))
    ++seen_["crashes while a move had its replicas stopped"];
  const auto length = one_of<Duration>({0s, 300ms, 3s, 15s});
  const std::uint64_t choice = world_.random.below(6);
  if (choice < 3) {
    harm_server(choice, length);
  } else if (off_until_[machine.name] > world_.loop.uptime()) {
    return;
  } else if (choice == 3) {
    machine.is_cut_off = !machine.is_cut_off && length > 1s;
    note(fmt::format("{} is cut off: {}", machine.name, machine.is_cut_off));
  } else {
    note(fmt::format("crash the agent of {} for {}", machine.name, format_duration(length)));
    world_.restart_agent(machine, length);
  }
}

void DataScenario::lose_host(World::Machine& machine) {
  const std::string path = qualified(Node::info().path(), machine.name);
  const Duration now = world_.loop.uptime();
  Duration& until = off_until_[machine.name];
  if (until + 5s < now && machine.agent) {
    note("switch off " + machine.name);
    until = now + time_off;
    world_.power_cycle(machine, time_off);
    // A host that comes back with no server in reach has only its saved assignments to go by.
    machine.is_cut_off = world_.random.below(2) == 0;
    if (machine.is_cut_off) ++seen_["returns without a server"];
    pass(one_of<Duration>({1s, 12s, 12s}));
  }
  // Fencing or removing a node is a promise that its host is off.
  if (until < world_.loop.uptime() + 5s) return;
  if (world_.random.below(4) > 0) return send("PATCH", path, {}, "{spec: {availability: fenced}}");
  ++seen_["removed nodes"];
  send("DELETE", path, {{"gracePeriodSeconds", "0"}});
}

void DataScenario::act() {
  World::Machine& machine = world_.machines[world_.random.below(world_.machines.size())];
  const std::uint64_t choice = world_.random.below(30);
  if (choice < 13) return act_on_volume();
  if (choice < 22) return crash_something(machine);
  if (choice < 24) return lose_host(machine);
  if (choice == 24) return apply_workloads();
  if (off_until_[machine.name] > world_.loop.uptime()) return;
  if (choice < 27) machine.is_cut_off = false;
  send("PATCH", qualified(Node::info().path(), machine.name), {},
       choice == 29 ? "{spec: {availability: draining}}" : "{spec: {availability: active}}");
}

void DataScenario::expect_calm_to_mend_all() {
  note("heal");
  world_.store.next_fault = MemoryStore::Fault::none;
  for (World::Machine& machine : world_.machines) machine.is_cut_off = false;
  pass(time_off + 30s);
  for (const World::Machine& machine : world_.machines)
    send("PATCH", qualified(Node::info().path(), machine.name), {}, "{spec: {availability: active}}");
  pass(6min);
  const State* state = world_.state();
  require(state != nullptr, "the server starts", world_.boot_error);
  if (has_failed()) return;
  for (const std::string& name : data_workloads) {
    const auto* workload = state->get<Workload>("default", name);
    require(workload != nullptr && workload->status.ready == workload->status.desired, "every workload comes back",
            workload == nullptr ? name : object_text(*workload));
  }
  for (const VolumeTransfer* transfer : state->view<VolumeTransfer>())
    require(transfer->has_ended(), "every transfer ends", object_text(*transfer));
  for (const Volume* volume : state->view<Volume>()) {
    const StandbyStatus& standby = volume->status.standby.or_default();
    require(!volume->spec.standby || (world_.loop.now() - standby.taken < 1min && standby.node != volume->status.node),
            "every standby copy is fresh, and on another node", object_text(*volume));
    send("PATCH", qualified(Volume::info().path("default"), volume->meta.name), {}, "{spec: {standby: null}}");
  }
  pass(1min);
  for (const World::Machine& machine : world_.machines) {
    for (const auto& [name, its_labels] : machine.engine.volume_labels())
      require(!name.starts_with(copy_volume_prefix), "no unfinished copy is left behind", machine.name);
  }
}

std::string DataScenario::run() {
  pass(5s);
  apply_workloads();
  pass(20s);
  for (int count = 0; count < 120 && !has_failed(); ++count) {
    pass(Duration(world_.random.below(one_of({300, 3000, 3000, 10'000}))));
    act();
  }
  expect_calm_to_mend_all();
  return verdict();
}

}  // namespace drover::sim
