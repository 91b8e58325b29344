#include "server/metrics.hpp"

#include <array>
#include <map>
#include <tuple>

#include "api/common/snapshots.hpp"
#include "base/version.hpp"
#include "io/process.hpp"
#include "io/turn_meter.hpp"
#include "model/backup_target.hpp"
#include "model/cluster_server.hpp"
#include "state/data_group.hpp"

namespace drover {
namespace {

/// One scrape's page, in Prometheus' text format.
class Samples {
 public:
  using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  /// The samples that are added next belong to this family.
  Samples& family(std::string_view name, std::string_view help) {
    return family(name, help, name.ends_with("_total") ? "counter" : "gauge");
  }

  Samples& family(std::string_view name, std::string_view help, std::string_view type) {
    family_ = name;
    text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
    return *this;
  }

  /// A histogram's samples have a `suffix` after the family's name.
  template <class Number>
  void add(Number value, Labels labels = {}, std::string_view suffix = "") {
    text_.append(family_).append(suffix);
    append_labels(labels);
    text_ += fmt::format(" {}\n", static_cast<double>(value));
  }

  const std::string& text() const { return text_; }

 private:
  void append_labels(Labels labels) {
    char separator = '{';
    for (const auto& [name, value] : labels) {
      text_ += std::exchange(separator, ',');
      text_.append(name).append("=\"");
      for (const char letter : value) {
        if (letter == '\\' || letter == '"' || letter == '\n') text_ += '\\';
        text_ += letter == '\n' ? 'n' : letter;
      }
      text_ += '"';
    }
    if (separator == ',') text_ += '}';
  }

  std::string family_;
  std::string text_;
};

/// How long requests took.
class Durations {
 public:
  void observe(double seconds) {
    for (std::size_t bucket = 0; bucket < bounds.size(); ++bucket) {
      if (seconds <= bounds.at(bucket)) ++within_.at(bucket);
    }
    ++count_;
    sum_ += seconds;
  }

  void add_to(Samples& samples, std::string_view api) const {
    samples.add(count_, {{"api", api}}, "_count");
    samples.add(sum_, {{"api", api}}, "_sum");
    for (std::size_t bucket = 0; bucket < bounds.size(); ++bucket)
      samples.add(within_.at(bucket), {{"api", api}, {"le", fmt::format("{}", bounds.at(bucket))}}, "_bucket");
    samples.add(count_, {{"api", api}, {"le", "+Inf"}}, "_bucket");
  }

 private:
  static constexpr std::array<double, 10> bounds{0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10};

  std::array<std::int64_t, bounds.size()> within_{};
  std::int64_t count_ = 0;
  double sum_ = 0;
};

void add_process(Samples& samples) {
  const OwnUsage usage = own_usage();
  samples.family("drover_build_info", "Always 1.").add(1, {{"version", std::string(version())}});
  samples.family("process_cpu_seconds_total", "CPU time used.").add(usage.cpu_seconds);
  samples.family("process_resident_memory_bytes", "Resident memory.").add(usage.resident_bytes);
  samples.family("process_open_fds", "Open file descriptors.").add(usage.open_files);
}

void add_turns(Samples& samples, Duration window) {
  const TurnMeter& meter = TurnMeter::of_this_thread();
  samples.family("drover_writer_longest_turn_seconds", "The most CPU time that one task has lately taken at a stretch.")
      .add(std::chrono::duration<double>(meter.longest_within(window)).count());
  samples.family("drover_writer_stalls_total", "Turns that took more than 50 ms.").add(meter.stalls());
}

void add_store(Samples& samples, const Cluster& cluster) {
  const WriteTally& writes = cluster.writes();
  samples.family("drover_store_commits_total", "Groups of changes that were made durable.").add(writes.commits);
  samples.family("drover_store_failures_total", "Writes to the store that failed.").add(writes.failures);
  samples.family("drover_store_write_seconds_total", "Time spent waiting for the store.")
      .add(std::chrono::duration<double>(writes.spent).count());
  samples.family("drover_changes_total", "The latest resourceVersion.").add(cluster.revision());
}

void add_nodes(Samples& samples, const State& state) {
  std::map<NodePhase, std::int64_t> counts;
  Resources allocatable;
  Resources requested;
  for (const NodeView* view : state.nodes_by_load()) {
    ++counts[view->node->status.phase];
    if (!view->node->is_ready()) continue;
    allocatable += view->allocatable;
    requested += view->used;
  }
  samples.family("drover_nodes", "Nodes, by phase.");
  for (const NodePhase phase : {NodePhase::ready, NodePhase::not_ready, NodePhase::lost, NodePhase::outdated})
    samples.add(counts[phase], {{"phase", std::string(name_of(phase))}});
  const auto add = [&](const Resources& amounts) {
    samples.add(static_cast<double>(amounts.cpu_millis) / 1000, {{"resource", "cpu"}});
    samples.add(amounts.memory_bytes, {{"resource", "memory"}});
    samples.add(amounts.replicas, {{"resource", "replicas"}});
    for (const auto& [name, all] : allocatable.counted)
      samples.add(static_cast<double>(quantity_of(name, amounts[name]).millis()) / 1000, {{"resource", name}});
  };
  samples.family("drover_allocatable", "What the ready nodes can hand out, in cores, bytes or units.");
  add(allocatable);
  samples.family("drover_requested", "What is handed out of that.");
  add(requested);
}

void add_workloads(Samples& samples, const State& state) {
  const std::vector<ObjectPtr> workloads = state.list(Workload::info());
  samples.family("drover_workload_replicas", "The counts in a workload's status.");
  for (const ObjectPtr& object : workloads) {
    const WorkloadStatus& status = object->as<Workload>()->status;
    for (const auto& [name, count] : {std::pair("desired", status.desired), std::pair("placed", status.placed),
                                      std::pair("ready", status.ready), std::pair("updated", status.updated)})
      samples.add(count, {{"namespace", object->meta.ns}, {"workload", object->meta.name}, {"state", name}});
  }
  samples.family("drover_workload_stalled", "1 for each workload that is stuck, with the reason.");
  for (const ObjectPtr& object : workloads) {
    if (const Condition* stalled = object->as<Workload>()->status.holds("Stalled"))
      samples.add(1, {{"namespace", object->meta.ns}, {"workload", object->meta.name}, {"reason", stalled->reason}});
  }
}

std::int64_t unix_seconds(Time time) { return time.time_since_epoch() / 1s; }

void add_backups(Samples& samples, const State& state) {
  // The cluster's state has no namespace and no volume.
  std::vector<std::tuple<std::string, std::string, std::string, BackupRecord, bool>> all;
  for (const BackupTarget* target : state.view<BackupTarget>()) {
    const std::string& name = target->meta.name;
    const bool is_shut = !target->status.failure.empty();
    if (target->spec.has_cluster_state) all.emplace_back(name, "", "", target->status.cluster_state, is_shut);
    for (const Volume* volume : state.view<Volume>()) {
      const BackupRecord* record = lookup(volume->status.backups, name);
      if (volume->status.seen && why_not_backed_up(state, *volume).empty())
        all.emplace_back(name, volume->meta.ns, volume->meta.name, record == nullptr ? BackupRecord() : *record,
                         is_shut);
    }
  }
  samples.family("drover_backup_last_success_timestamp_seconds", "When the last good backup began, or 0.");
  for (const auto& [target, ns, volume, record, is_shut] : all)
    samples.add(unix_seconds(record.taken), {{"target", target}, {"namespace", ns}, {"volume", volume}});
  samples.family("drover_backup_failing", "1 if the last try has failed.");
  for (const auto& [target, ns, volume, record, is_shut] : all)
    samples.add(is_shut || !record.failure.empty() ? 1 : 0,
                {{"target", target}, {"namespace", ns}, {"volume", volume}});
  samples.family("drover_backup_target_failing", "1 if the repository cannot be opened, verified or pruned.");
  for (const BackupTarget* target : state.view<BackupTarget>())
    samples.add(target->trouble().empty() ? 0 : 1, {{"target", target->meta.name}});
  samples.family("drover_standby_timestamp_seconds", "The time that a Volume's standby copy is from, or 0.");
  for (const Volume* volume : state.view<Volume>()) {
    if (volume->spec.standby || volume->status.standby)
      samples.add(unix_seconds(volume->status.standby.or_default().taken),
                  {{"namespace", volume->meta.ns}, {"volume", volume->meta.name}});
  }
}

void add_servers(Samples& samples, const State& state) {
  samples.family("drover_servers", "Servers, by phase.");
  for (const ServerPhase phase : {ServerPhase::ready, ServerPhase::joining, ServerPhase::lost})
    samples.add(std::ranges::count(state.view<ClusterServer>(), phase,
                                   [](const ClusterServer* server) { return server->status.phase; }),
                {{"phase", std::string(name_of(phase))}});
}

}  // namespace

struct Metrics::Requests {
  /// By API, method and status.
  std::map<std::tuple<std::string, std::string, int>, std::int64_t> counts;
  /// By API.
  std::map<std::string, Durations> times;

  void add_to(Samples& samples) const {
    samples.family("drover_requests_total", "Requests that this server answered.");
    for (const auto& [key, count] : counts) {
      const auto& [api, method, status] = key;
      samples.add(count, {{"api", api}, {"code", std::to_string(status)}, {"method", method}});
    }
    samples.family("drover_request_duration_seconds", "Until the head of the reply.", "histogram");
    for (const auto& [api, durations] : times) durations.add_to(samples, api);
  }
};

Metrics::Metrics() : requests_(std::make_unique<Requests>()) {}
Metrics::~Metrics() = default;

void Metrics::count_request(std::string_view api, std::string_view method, int status,
                            std::chrono::duration<double> taken) {
  // A stranger must not be able to make series without end.
  const std::string known(is_among(method, "GET HEAD POST PUT PATCH DELETE") ? method : "other");
  ++requests_->counts[{std::string(api), known, status}];
  requests_->times[std::string(api)].observe(taken.count());
}

Task<Result<HttpResponse>> Metrics::page(Cluster& cluster, const Caller& caller, const Journal* journal,
                                         Duration window) const {
  Samples samples;
  requests_->add_to(samples);
  add_process(samples);
  add_turns(samples, window);
  samples.family("drover_leader", "1 if this server leads.").add(journal == nullptr ? 0 : 1);
  if (journal != nullptr) {
    add_store(samples, cluster);
    add_nodes(samples, cluster.state());
    add_servers(samples, cluster.state());
    samples.family("drover_events_total", "Events since this server began to lead.");
    for (const auto& [sort, count] : journal->counts_by_reason())
      samples.add(count, {{"type", std::string(name_of(sort.first))}, {"reason", sort.second}});
  }
  const State& state = cluster.state();
  const std::size_t series = journal == nullptr
                                 ? 0
                                 : 4 * state.count(Workload::info()) +
                                       (1 + 2 * state.count(BackupTarget::info())) * state.count(Volume::info());
  co_return co_await report_on(cluster, caller, series, [&] {
    if (journal != nullptr) {
      add_workloads(samples, state);
      add_backups(samples, state);
    }
    return HttpResponse{200, {{"content-type", "text/plain; version=0.0.4; charset=utf-8"}}, samples.text()};
  });
}

}  // namespace drover
