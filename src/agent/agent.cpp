#include "agent/agent.hpp"

#include "agent/attachments.hpp"
#include "agent/eviction.hpp"
#include "agent/logs/log_keeping.hpp"
#include "agent/metrics/usage.hpp"
#include "agent/node_gpus.hpp"
#include "agent/node_status.hpp"
#include "agent/runtime/gpu_monitor.hpp"
#include "agent/volumes/data_tasks.hpp"
#include "base/log.hpp"
#include "model/selector.hpp"
#include "wire/labels.hpp"

namespace drover {
namespace {

/// A server that can be reached knows better than what was saved.
constexpr Duration wait_for_server = 2s;
constexpr Duration least_listing_gap = 200ms;
constexpr Duration runtime_ping_period = 2s;
constexpr std::chrono::seconds longest_runtime_silence = 5s;

/// Counts in steps, so that time in which this process was frozen itself does not count against the runtime.
Task<bool> run_out_of_patience() {
  for (Duration waited{}; waited < longest_runtime_silence; waited += 1s) co_await sleep(1s);
  co_return false;
}

/// A runtime that is down refuses the connection, which the other calls notice by themselves.
Task<bool> answers_or_refuses(Runtime& runtime) {
  (void)co_await runtime.ping();
  co_return true;
}

Task<> until_frozen(Runtime& runtime) {
  while (co_await race(answers_or_refuses(runtime), run_out_of_patience())) co_await sleep(runtime_ping_period);
}

}  // namespace

Agent::Agent(Loop& loop, Runtime& runtime, AgentSettings settings, Dialer dial, Provenance provenance)
    : host_(loop, runtime, std::move(settings)),
      server_(host_, *this, std::move(dial), std::move(provenance)),
      tasks_(loop) {
  host_.images.fetch_with([this](std::string image) { return server_.fetch_image(std::move(image)); });
  host_.fetch_upload = [this](std::string upload) { return server_.fetch_upload(std::move(upload)); };
  host_.has_leftovers = [this] {
    return has_to_compare_ || has_unsaved_containers_ ||
           std::ranges::any_of(workers_, [](const auto& entry) { return entry.second->is_left_over(); });
  };
  host_.check_gpus = [this] { return check_gpus(); };
  host_.on_report_changed = [this](std::string_view uid) {
    unreported_replicas_.insert(uid);
    server_.request_report();
  };
  if (host_.settings.make_network)
    network_ = host_.settings.make_network(host_, [this](std::int64_t receipt) { note_network(receipt); });
  host_.network = network_.get();
  if (host_.settings.image_checkpoint != nullptr) host_.images.ledger().keep_in(*host_.settings.image_checkpoint);
  tasks_.spawn(host_.settings.sends_heartbeats ? watch_runtime_for_freezes() : watch_runtime());
  if (host_.settings.logs != nullptr) tasks_.spawn(expire_kept_logs(host_));
  if (host_.settings.checkpoint == nullptr) return;
  saved_ = std::make_unique<SavedAssignments>(*host_.settings.checkpoint);
  tasks_.spawn(start_from_saved());
}

Task<> Agent::start_from_saved() {
  co_await sleep(wait_for_server);
  // A node with no replica still has a directory, by which it passes on what comes to its published ports.
  if (has_heard_server_ || saved_->cluster().empty()) co_return;
  if (server_.is_copy())
    co_return log::warning("the data folder of node {} is from another machine, so nothing starts without a server",
                           host_.settings.node);
  wire::Assignments saved = saved_->all();
  const std::size_t held =
      std::erase_if(saved.replicas, [](const wire::Assignment& one) { return one.exclusive && !one.terminate; });
  log::warning("no server has answered, so node {} keeps {} as they were saved{}", host_.settings.node,
               counted(std::ssize(saved.replicas), "replica"),
               held == 0 ? "" : fmt::format("; {} under an atMost or with a stable name must wait", held));
  if (const Result<> taken = take(std::move(saved)); !taken) log::error("{}", taken.error().message);
  if (network_) network_->start_from_saved();
}

Task<> Agent::stand_down() {
  const std::string cluster = saved_ ? saved_->cluster() : host_.cluster;
  tasks_.cancel();
  unreported_replicas_.clear();
  workers_.clear();
  if (const Result<> stopped = co_await stop_containers_of_node(host_.runtime, cluster, host_.settings.node); !stopped)
    log::error("cannot stop the copies of the node's containers: {}", stopped.error().message);
}

Task<Result<>> Agent::receive(wire::Assignments assignments) {
  std::string own = workers_.empty() ? "" : host_.cluster;
  if (saved_ && !saved_->empty()) own = saved_->cluster();
  if (assignments.complete && !own.empty() && own != assignments.cluster)
    co_return fail(Code::conflict,
                   "its containers are of another cluster; restore that cluster's backup, or run drover node leave");
  has_heard_server_ = true;
  // Saved first, or a restart could bring back a replica beside the one that took its place.
  if (saved_) co_await saved_->note(assignments);
  co_return take(std::move(assignments));
}

void Agent::receive(const wire::Attach& request, StreamPtr tunnel, Scope& connection) {
  if (request.purpose == wire::Purpose::refresh) return connection.spawn(refresh(request.uid, std::move(tunnel)));
  if (request.purpose == wire::Purpose::engine)
    return connection.spawn(serve_docker_api(host_.runtime, std::move(tunnel)));
  if (request.purpose == wire::Purpose::network)
    return connection.spawn(serve_network(host_, request.network.or_default(), std::move(tunnel)));
  if (request.purpose == wire::Purpose::usage) {
    Measurable replicas;
    for (const std::string& uid : request.usage.or_default().uids) {
      if (const auto* worker = lookup(workers_, uid)) replicas[uid] = (*worker)->to_measure();
    }
    return connection.spawn(serve_usage(host_, request.usage.or_default(), std::move(replicas), std::move(tunnel)));
  }
  if (request.purpose == wire::Purpose::list_kept_logs || request.purpose == wire::Purpose::read_kept_log)
    return connection.spawn(serve_from_archive(host_.settings.logs, request, std::move(tunnel)));
  if (request.purpose == wire::Purpose::data_task)
    return connection.spawn(serve_data_task(host_, std::move(tunnel), std::bind_front(&Agent::container_of, this)));
  if (request.purpose == wire::Purpose::interfaces)
    return connection.spawn(serve_interfaces(container_of(request.uid, request.container), std::move(tunnel)));
  if (request.purpose == wire::Purpose::forward) {
    const auto* worker = lookup(workers_, request.uid);
    std::vector<ContainerFacts> running;
    if (worker != nullptr) running = (*worker)->running_containers();
    return connection.spawn(serve_port(host_.runtime, std::move(running), request.port, std::move(tunnel)));
  }
  if (request.purpose != wire::Purpose::logs && request.purpose != wire::Purpose::exec &&
      request.purpose != wire::Purpose::terminal) {
    // A transfer has to clean up, so it outlives the connection.
    return tasks_.spawn(serve_transfer(host_, request, std::move(tunnel), [this] { request_inventory(); }));
  }
  const std::unique_ptr<ReplicaWorker>* worker = lookup(workers_, request.uid);
  const Result<ContainerFacts> container = container_of(request.uid, request.container);
  if (request.purpose == wire::Purpose::terminal)
    return connection.spawn(host_.terminals.serve(container, request.exec, std::move(tunnel)));
  const std::string last_id = worker == nullptr ? "" : (*worker)->last_id_of(request.container);
  connection.spawn(serve_attachment(host_.runtime, container, last_id, request, std::move(tunnel)));
}

Result<ContainerFacts> Agent::container_of(std::string_view uid, std::string_view container) const {
  const std::unique_ptr<ReplicaWorker>* worker = lookup(workers_, uid);
  if (worker == nullptr) return fail(Code::conflict, "its node has not begun on it yet");
  return (*worker)->container(container);
}

void Agent::receive(wire::Directory delta) {
  if (network_) network_->take(std::move(delta));
}

void Agent::note_network(std::int64_t receipt) {
  if (status_ && status_->phase == NodePhase::ready && !same(status_->network, network_->status())) {
    status_->network = network_->status();
    status_is_unreported_ = true;
  }
  if (receipt != 0) unreported_receipt_ = receipt;
  server_.request_report();
}

void Agent::mark_all_unreported() {
  status_is_unreported_ = images_are_unreported_ = networks_are_unreported_ = true;
  for (const auto& [uid, worker] : workers_) unreported_replicas_.insert(uid);
}

std::optional<wire::Report> Agent::take_report() {
  // The server heeds nothing about the replicas of a node that it takes to be lost, so the node's status goes first.
  if (!status_) return std::nullopt;
  wire::Report report{.destroyed = std::exchange(unreported_destroyed_, {}),
                      .receipt = std::exchange(unreported_receipt_, 0)};
  if (std::exchange(status_is_unreported_, false)) report.node = status_;
  if (report.node && network_) report.directory = network_->directory_versions();
  if (std::exchange(images_are_unreported_, false)) {
    report.images = images_;
    report.collectable = collectable_;
  }
  if (std::exchange(networks_are_unreported_, false)) report.networks = networks_;
  for (const std::string_view uid : std::exchange(unreported_replicas_, {})) {
    const auto entry = workers_.find(uid);
    if (entry->second->has_report()) report.replicas.push_back(entry->second->report());
    if (entry->second->can_be_forgotten()) workers_.erase(entry);
  }
  if (!report.node && !report.images && !report.networks && report.replicas.empty() && report.destroyed.empty() &&
      report.receipt == 0)
    return std::nullopt;
  return report;
}

ReplicaWorker& Agent::add_worker(wire::Assignment assignment, std::shared_ptr<const wire::Bundle> bundle,
                                 const ReplicaStatus& last) {
  auto worker =
      std::make_unique<ReplicaWorker>(AssignmentContext{host_, std::move(assignment), std::move(bundle)}, last);
  const std::string_view uid = worker->uid();
  return *workers_.emplace(uid, std::move(worker)).first->second;
}

Result<> Agent::take(wire::Assignments assignments) {
  if (assignments.complete) {
    host_.cluster = assignments.cluster;
    has_to_compare_ = true;
    std::set<std::string_view> wanted;
    for (const wire::Assignment& assignment : assignments.replicas) wanted.insert(assignment.uid);
    for (const auto& [uid, worker] : workers_) {
      if (!wanted.contains(uid)) worker->disown();
    }
    request_inventory();
  }
  NameMap<std::shared_ptr<const wire::Bundle>> bundles;
  for (auto& [key, bundle] : assignments.bundles) bundles[key] = host_.settings.bundles->share(std::move(bundle));
  for (wire::Assignment& assignment : assignments.replicas) {
    const auto* bundle = lookup(bundles, qualified(assignment.ns, assignment.revision));
    if (bundle == nullptr) return fail(Code::bad_request, "the server sent {} without its revision", assignment.name);
    auto known = workers_.find(assignment.uid);
    // A restored backup can bring back a replica that was told to stop.
    if (known != workers_.end() && known->second->is_ending() && !assignment.terminate) {
      unreported_replicas_.erase(known->first);
      workers_.erase(std::exchange(known, workers_.end()));
    }
    if (known != workers_.end()) {
      known->second->reassign(std::move(assignment), *bundle);
    } else {
      const ReplicaStatus last = std::move(assignments.last_statuses[assignment.uid]);
      add_worker(std::move(assignment), *bundle, last);
    }
  }
  for (const std::string& uid : assignments.withdrawn) {
    if (const auto* worker = lookup(workers_, uid)) (*worker)->disown();
  }
  for (const auto& [name, uid] : assignments.old_networks) tasks_.spawn(remove_network(name, uid));
  for (const auto& [uid, name] : assignments.destroy) {
    if (being_destroyed_.insert(uid).second) tasks_.spawn(destroy_volume(uid, name));
  }
  return {};
}

Task<> Agent::refresh(std::string uid, StreamPtr tunnel) {
  if (uid.empty()) {
    const std::int64_t awaited = awaited_inventory_ = inventories_begun_ + 1;
    request_inventory();
    while (last_inventory_ < awaited && status_ && status_->phase == NodePhase::ready)
      co_await host_.synced.wait_for(1s);
  } else if (workers_.contains(uid)) {
    const std::uint32_t awaited = workers_.at(uid)->refresh();
    for (int tries = 0; tries < 1000 && workers_.contains(uid) && workers_.at(uid)->sync_count() < awaited; ++tries)
      co_await host_.synced.wait_for(1s);
  }
  server_.send_report();
  (void)co_await wire::answer_attach(*tunnel, {});
}

Task<> Agent::remove_network(std::string name, std::string uid) {
  if (const Result<> removed = co_await host_.runtime.networks().remove_network(name, std::move(uid)); !removed)
    log::warning("cannot remove the network {} yet: {}", name, removed.error().message);
}

Task<> Agent::destroy_volume(std::string uid, std::string name) {
  const Result<> removed = co_await host_.volumes.remove_volume(name);
  // The server must not go on thinking that the volume is there.
  if (removed && status_ && status_->volumes.erase(name) > 0) status_is_unreported_ = true;
  being_destroyed_.erase(uid);
  unreported_destroyed_[uid] = removed ? "" : fmt::format("cannot remove {}: {}", name, removed.error().message);
  server_.request_report();
}

void Agent::set_status(NodeStatus status) {
  if (status_ && same(*status_, status)) return;
  const bool is_ready = status.phase == NodePhase::ready;
  if (!is_ready) log::warning("node {} is not ready: {}", host_.settings.node, status.message);
  if (is_ready && status_ && status_->phase != NodePhase::ready) {
    log::info("node {} is ready", host_.settings.node);
    mark_all_unreported();
  }
  for (const auto& [uid, worker] : workers_) {
    if (!is_ready) worker->note_runtime_away(status.message);
  }
  status_ = std::move(status);
  status_is_unreported_ = true;
  server_.request_report();
}

Task<> Agent::watch_runtime_for_freezes() {
  const Error frozen{Code::unavailable,
                     fmt::format("{} has not answered for {}, though its socket is open",
                                 host_.runtime.capabilities().name, format_duration(longest_runtime_silence))};
  while (true) {
    co_await first_of(watch_runtime(), until_frozen(host_.runtime));
    set_status(status_without_runtime(frozen));
  }
}

Task<> Agent::watch_runtime() {
  for (std::int64_t failures = 0;; ++failures) {
    const Result<RuntimeFacts> facts = co_await host_.runtime.describe();
    if (facts) {
      host_.has_gpus = counts_gpus(host_.settings, facts->gpus);
      host_.gpus = facts->gpus;
      if (network_) network_->begin();
      host_.knows_runtime = true;
      const Duration since = host_.loop.uptime();
      std::optional<Result<>> ended;
      co_await first_of(keep_result(follow_runtime(*facts), ended), follow_gpus());
      if (ended) log::warning("node {} lost track of its engine: {}", host_.settings.node, ended->error().message);
      if (host_.loop.uptime() - since > 2s) failures = 0;
    } else {
      set_status(status_without_runtime(facts.error()));
    }
    co_await sleep(back_off(50ms, failures, 1s));
  }
}

Task<Result<>> Agent::follow_runtime(const RuntimeFacts& facts) {
  while (host_.cluster.empty()) co_await listing_.wait();
  CO_TRY_LET(feed, co_await host_.runtime.subscribe());
  // Anything may have happened before the subscription.
  for (const auto& [uid, worker] : workers_) worker->retry_now();
  co_return co_await race(follow_events(*feed), keep_listing(facts));
}

Task<> Agent::follow_gpus() {
  GpuMonitor* monitor = host_.runtime.gpu_monitor();
  if (monitor == nullptr) co_await forever();
  while (monitor != nullptr) {
    co_await monitor->until_changed();
    note_gpus(monitor->facts());
  }
}

Task<> Agent::check_gpus() {
  GpuMonitor* monitor = host_.runtime.gpu_monitor();
  if (monitor == nullptr) co_return;
  co_await monitor->refresh();
  note_gpus(monitor->facts());
}

void Agent::note_gpus(const GpuFacts& facts) {
  host_.has_gpus = counts_gpus(host_.settings, facts);
  host_.gpus = facts;
  // GPUs that have just appeared are not offered before it is known which of them other containers have.
  if (host_.has_gpus && !gpu_claims_) return request_inventory();
  if (!status_ || status_->phase != NodePhase::ready) return;
  NodeStatus status = *status_;
  describe_gpus(host_, gpu_claims_.value_or(std::vector<GpuClaim>()), status);
  set_status(std::move(status));
}

Task<Result<>> Agent::follow_events(EventFeed& feed) {
  while (true) {
    CO_TRY_LET(uid, co_await feed.next());
    const auto* worker = lookup(workers_, uid);
    if (worker == nullptr) {
      request_inventory();
      continue;
    }
    (*worker)->request_sync();
    if (network_) network_->note_container_event();
  }
}

void Agent::request_inventory() {
  listing_is_due_ = true;
  listing_.notify();
}

Task<Result<>> Agent::keep_listing(const RuntimeFacts& facts) {
  while (true) {
    listing_is_due_ = false;
    const std::int64_t number = ++inventories_begun_;
    const Result<> refreshed = co_await refresh_inventory(facts);
    // A runtime in a deadlock may answer pings and describe itself, and never list its containers.
    if (!refreshed && refreshed.error().code == Code::unavailable)
      set_status(status_without_runtime(while_doing("cannot list what the engine has", refreshed.error()).value()));
    CO_TRY(refreshed);
    last_inventory_ = number;
    host_.synced.notify();
    CO_TRY(co_await compare_with_runtime());
    if (awaited_inventory_ > last_inventory_) continue;
    co_await (listing_is_due_ ? sleep(least_listing_gap) : listing_.wait_for(host_.settings.listing_period));
  }
}

Task<> Agent::note_images(const Inventory& inventory, Time listed) {
  ImageLedger& ledger = host_.images.ledger();
  co_await ledger.keep_only(inventory.named_images, listed);
  wire::CollectableImages collectable{ledger.collectable_names(inventory.named_images), inventory.is_short_of_disk};
  Strings images = inventory.images;
  std::ranges::sort(images);
  if (images == images_ && same(collectable, collectable_)) co_return;
  images_ = std::move(images);
  collectable_ = std::move(collectable);
  images_are_unreported_ = true;
  server_.request_report();
}

Task<Result<>> Agent::refresh_inventory(const RuntimeFacts& facts) {
  const Time began = host_.loop.now();
  const bool had_gpus = host_.has_gpus;
  CO_TRY_LET(inventory, co_await host_.runtime.take_inventory(had_gpus));
  co_await clear_abandoned_transfers(host_, inventory);
  co_await note_images(inventory, began);
  const bool had_cluster_network =
      std::exchange(has_cluster_network_, inventory.networks.contains(cluster_network_name));
  if (network_ && had_cluster_network && !has_cluster_network_) network_->note_lost_network();
  NameMap<std::string> networks;
  for (auto& [name, labels] : inventory.networks) {
    if (!name.starts_with(own_network_prefix))
      networks[name] = has_labels(labels, host_.node_labels()) ? labels[labels::network] : "";
  }
  if (std::exchange(networks_, std::move(networks)) != networks_) {
    networks_are_unreported_ = true;
    server_.request_report();
  }
  // GPUs have appeared meanwhile, and this inventory has not looked for claims on them.
  if (host_.has_gpus && !had_gpus) {
    request_inventory();
    co_return {};
  }
  std::vector<GpuClaim> claims = foreign_gpu_claims(host_, inventory);
  NodeStatus status = status_with_runtime(host_, facts, inventory);
  describe_gpus(host_, claims, status);
  gpu_claims_ = had_gpus ? std::optional(std::move(claims)) : std::nullopt;
  set_status(std::move(status));
  co_return {};
}

Task<Result<>> Agent::compare_with_runtime() {
  CO_TRY_LET(volumes, co_await host_.volumes.list_volumes(host_.node_labels()));
  CO_TRY_LET(containers, co_await host_.runtime.list(host_.node_labels()));
  NameMap<std::int64_t> running;
  for (const ContainerFacts& container : containers)
    running[container.uid] += container.state == RunState::running ? 1 : 0;
  for (const VolumeFacts& volume : volumes) {
    if (const std::string* uid = lookup(volume.labels, labels::uid)) running.try_emplace(*uid);
  }
  for (const auto& [uid, worker] : workers_) {
    const std::int64_t* count = lookup(running, uid);
    worker->compare(count == nullptr ? std::nullopt : std::optional(*count));
  }
  // Only a server's word, taken in full, says that a container is nobody's.
  for (const auto& [uid, count] : running) {
    if (server_.has_been_assigned() && !workers_.contains(uid)) add_worker({uid}, nullptr).disown();
  }
  if (saved_) note_unsaved_containers(containers);
  has_to_compare_ = false;
  co_return {};
}

void Agent::note_unsaved_containers(const std::vector<ContainerFacts>& containers) {
  const bool has_any = !server_.has_been_assigned() && std::ranges::any_of(containers, [&](const ContainerFacts& one) {
    return one.state != RunState::exited && !saved_->contains(one.uid);
  });
  if (has_any && !has_unsaved_containers_)
    log::warning(
        "node {} has containers that its saved assignments do not name; until they end or a server answers, no new "
        "container gets a volume, a GPU or a host port",
        host_.settings.node);
  has_unsaved_containers_ = has_any;
}

}  // namespace drover
