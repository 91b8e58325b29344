#include "agent/agent.hpp"

#include "agent/attachments.hpp"
#include "agent/eviction.hpp"
#include "agent/log_keeping.hpp"
#include "agent/node_status.hpp"
#include "agent/usage.hpp"
#include "base/log.hpp"
#include "model/selector.hpp"
#include "wire/labels.hpp"

namespace drover {
namespace {

/// A server that can be reached knows better than what was saved.
constexpr Duration wait_for_server = 2s;
constexpr Duration least_listing_gap = 200ms;
constexpr Duration engine_ping_period = 2s;
constexpr std::chrono::seconds longest_engine_silence = 5s;

/// It counts in steps, so that time in which this process was frozen itself does not count against the engine.
Task<bool> run_out_of_patience() {
  for (Duration waited{}; waited < longest_engine_silence; waited += 1s) co_await sleep(1s);
  co_return false;
}

/// An engine that is down refuses the connection, which the other calls notice by themselves.
Task<bool> answers_or_refuses(Engine& engine) {
  (void)co_await engine.ping();
  co_return true;
}

Task<> until_frozen(Engine& engine) {
  while (co_await race(answers_or_refuses(engine), run_out_of_patience())) co_await sleep(engine_ping_period);
}

}  // namespace

Agent::Agent(Loop& loop, Engine& engine, AgentSettings settings, Dialer dial, Provenance provenance)
    : host_(loop, engine, std::move(settings)),
      uplink_(host_, *this, std::move(dial), std::move(provenance)),
      tasks_(loop) {
  host_.images.fetch_with([this](std::string image) { return uplink_.fetch_image(std::move(image)); });
  host_.has_leftovers = [this] {
    return has_to_compare_ ||
           std::ranges::any_of(runners_, [](const auto& entry) { return entry.second->is_left_over(); });
  };
  host_.has_news_of = [this](std::string_view uid) {
    untold_runners_.insert(uid);
    uplink_.has_news();
  };
  if (host_.settings.make_network)
    network_ = host_.settings.make_network(host_, [this](std::int64_t receipt) { note_network(receipt); });
  host_.network = network_.get();
  if (host_.settings.image_checkpoint != nullptr) host_.images.ledger().keep_in(*host_.settings.image_checkpoint);
  tasks_.spawn(host_.settings.sends_heartbeats ? watch_engine_for_freezes() : watch_engine());
  if (host_.settings.logs != nullptr) tasks_.spawn(expire_kept_logs(host_));
  if (host_.settings.checkpoint == nullptr) return;
  saved_ = std::make_unique<SavedAssignments>(*host_.settings.checkpoint);
  tasks_.spawn(start_from_saved());
}

Task<> Agent::start_from_saved() {
  co_await sleep(wait_for_server);
  // A node with no replica still has a directory, by which it passes on what comes to its published ports.
  if (has_heard_server_ || saved_->cluster().empty()) co_return;
  if (uplink_.is_copy())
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
  untold_runners_.clear();
  runners_.clear();
  if (const Result<> stopped = co_await stop_containers_of_node(host_.engine, cluster, host_.settings.node); !stopped)
    log::error("cannot stop the copies of the node's containers: {}", stopped.error().message);
}

Task<Result<>> Agent::receive(wire::Assignments assignments) {
  const std::string own = saved_ && !saved_->empty() ? saved_->cluster() : runners_.empty() ? "" : host_.cluster;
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
  if (request.purpose == wire::Purpose::engine) return connection.spawn(serve_engine(host_.engine, std::move(tunnel)));
  if (request.purpose == wire::Purpose::network)
    return connection.spawn(serve_network(host_, request.network.or_default(), std::move(tunnel)));
  if (request.purpose == wire::Purpose::usage) {
    Measurable replicas;
    for (const std::string& uid : request.usage.or_default().uids) {
      if (const auto* runner = lookup(runners_, uid)) replicas[uid] = (*runner)->running_containers();
    }
    return connection.spawn(serve_usage(host_, request.usage.or_default(), std::move(replicas), std::move(tunnel)));
  }
  if (request.purpose == wire::Purpose::list_kept_logs || request.purpose == wire::Purpose::read_kept_log)
    return connection.spawn(serve_from_archive(host_.settings.logs, request, std::move(tunnel)));
  if (request.purpose == wire::Purpose::forward) {
    const auto* runner = lookup(runners_, request.uid);
    std::vector<ContainerFacts> running;
    if (runner != nullptr) running = (*runner)->running_containers();
    return connection.spawn(serve_port(host_.engine, std::move(running), request.port, std::move(tunnel)));
  }
  if (request.purpose != wire::Purpose::logs && request.purpose != wire::Purpose::exec) {
    // It has to clean up, so it outlives the connection.
    return tasks_.spawn(serve_transfer(host_, request, std::move(tunnel), [this] { look_around(); }));
  }
  const std::unique_ptr<ReplicaWorker>* runner = lookup(runners_, request.uid);
  const Result<ContainerFacts> container = runner == nullptr ? fail(Code::conflict, "its node has not begun on it yet")
                                                             : (*runner)->container(request.container);
  const std::string last_id = runner == nullptr ? "" : (*runner)->last_id_of(request.container);
  connection.spawn(serve_attachment(host_.engine, container, last_id, request, std::move(tunnel)));
}

void Agent::receive(wire::Directory news) {
  if (network_) network_->take(std::move(news));
}

void Agent::note_network(std::int64_t receipt) {
  if (status_ && status_->phase == NodePhase::ready && !same(status_->network, network_->status())) {
    status_->network = network_->status();
    status_is_untold_ = true;
  }
  if (receipt != 0) untold_receipt_ = receipt;
  uplink_.has_news();
}

void Agent::forget_what_was_told() {
  status_is_untold_ = images_are_untold_ = networks_are_untold_ = true;
  for (const auto& [uid, runner] : runners_) untold_runners_.insert(uid);
}

std::optional<wire::Report> Agent::take_news() {
  // The server heeds nothing about the replicas of a node that it takes to be lost, so the node's status goes first.
  if (!status_) return std::nullopt;
  wire::Report report{.destroyed = std::exchange(untold_destroyed_, {}), .receipt = std::exchange(untold_receipt_, 0)};
  if (std::exchange(status_is_untold_, false)) report.node = status_;
  if (std::exchange(images_are_untold_, false)) {
    report.images = images_;
    report.collectable = collectable_;
  }
  if (std::exchange(networks_are_untold_, false)) report.networks = networks_;
  for (const std::string_view uid : std::exchange(untold_runners_, {})) {
    const auto entry = runners_.find(uid);
    if (entry->second->has_report()) report.replicas.push_back(entry->second->report());
    if (entry->second->can_be_forgotten()) runners_.erase(entry);
  }
  if (!report.node && !report.images && !report.networks && report.replicas.empty() && report.destroyed.empty() &&
      report.receipt == 0)
    return std::nullopt;
  return report;
}

ReplicaWorker& Agent::add_runner(wire::Assignment assignment, std::shared_ptr<const wire::Bundle> bundle,
                                 const ReplicaStatus& last) {
  auto runner =
      std::make_unique<ReplicaWorker>(AssignmentContext{host_, std::move(assignment), std::move(bundle)}, last);
  const std::string_view uid = runner->uid();
  return *runners_.emplace(uid, std::move(runner)).first->second;
}

Result<> Agent::take(wire::Assignments assignments) {
  if (assignments.complete) {
    host_.cluster = assignments.cluster;
    has_to_compare_ = true;
    std::set<std::string_view> wanted;
    for (const wire::Assignment& assignment : assignments.replicas) wanted.insert(assignment.uid);
    for (const auto& [uid, runner] : runners_) {
      if (!wanted.contains(uid)) runner->disown();
    }
    look_around();
  }
  NameMap<std::shared_ptr<const wire::Bundle>> bundles;
  for (auto& [key, bundle] : assignments.bundles) bundles[key] = host_.settings.bundles->share(std::move(bundle));
  for (wire::Assignment& assignment : assignments.replicas) {
    const auto* bundle = lookup(bundles, qualified(assignment.ns, assignment.revision));
    if (bundle == nullptr) return fail(Code::bad_request, "the server sent {} without its revision", assignment.name);
    auto known = runners_.find(assignment.uid);
    // A restored backup can bring back a replica that was told to stop.
    if (known != runners_.end() && known->second->is_ending() && !assignment.terminate) {
      untold_runners_.erase(known->first);
      runners_.erase(std::exchange(known, runners_.end()));
    }
    if (known != runners_.end()) {
      known->second->reassign(std::move(assignment), *bundle);
    } else {
      const ReplicaStatus last = std::move(assignments.last_statuses[assignment.uid]);
      add_runner(std::move(assignment), *bundle, last);
    }
  }
  for (const std::string& uid : assignments.withdrawn) {
    if (const auto* runner = lookup(runners_, uid)) (*runner)->disown();
  }
  for (const auto& [name, uid] : assignments.old_networks) tasks_.spawn(remove_network(name, uid));
  for (const auto& [uid, name] : assignments.destroy) {
    if (being_destroyed_.insert(uid).second) tasks_.spawn(destroy_volume(uid, name));
  }
  return {};
}

Task<> Agent::refresh(std::string uid, StreamPtr tunnel) {
  if (uid.empty()) {
    const std::int64_t awaited = awaited_survey_ = surveys_begun_ + 1;
    look_around();
    while (last_survey_ < awaited && status_ && status_->phase == NodePhase::ready) co_await host_.looked.wait_for(1s);
  } else if (runners_.contains(uid)) {
    const std::uint32_t awaited = runners_.at(uid)->refresh();
    for (int tries = 0; tries < 1000 && runners_.contains(uid) && runners_.at(uid)->looks() < awaited; ++tries)
      co_await host_.looked.wait_for(1s);
  }
  uplink_.send_news();
  (void)co_await wire::answer_attach(*tunnel, {});
}

Task<> Agent::remove_network(std::string name, std::string uid) {
  if (const Result<> removed = co_await host_.engine.remove_network(name, std::move(uid)); !removed)
    log::warning("cannot remove the network {} yet: {}", name, removed.error().message);
}

Task<> Agent::destroy_volume(std::string uid, std::string name) {
  const Result<> removed = co_await host_.engine.remove_volume(name);
  // The server must not go on thinking that it is there.
  if (removed && status_ && status_->volumes.erase(name) > 0) status_is_untold_ = true;
  being_destroyed_.erase(uid);
  untold_destroyed_[uid] = removed ? "" : fmt::format("cannot remove {}: {}", name, removed.error().message);
  uplink_.has_news();
}

void Agent::set_status(NodeStatus status) {
  if (status_ && same(*status_, status)) return;
  const bool is_ready = status.phase == NodePhase::ready;
  if (!is_ready) log::warning("node {} is not ready: {}", host_.settings.node, status.message);
  if (is_ready && status_ && status_->phase != NodePhase::ready) {
    log::info("node {} is ready", host_.settings.node);
    forget_what_was_told();
  }
  for (const auto& [uid, runner] : runners_) {
    if (!is_ready) runner->lose_sight(status.message);
  }
  status_ = std::move(status);
  status_is_untold_ = true;
  uplink_.has_news();
}

Task<> Agent::watch_engine_for_freezes() {
  const Error frozen{Code::unavailable,
                     fmt::format("the Docker Engine has not answered for {}, though its socket is open",
                                 format_duration(longest_engine_silence))};
  while (true) {
    co_await first_of(watch_engine(), until_frozen(host_.engine));
    set_status(status_without_engine(frozen));
  }
}

Task<> Agent::watch_engine() {
  for (std::int64_t failures = 0;; ++failures) {
    const Result<EngineFacts> facts = co_await host_.engine.describe();
    if (facts) {
      host_.has_gpus = !gpus_of(host_.settings, *facts).empty();
      host_.gpus = facts->gpus;
      if (network_) network_->begin();
      host_.knows_engine = true;
      const Duration since = host_.loop.uptime();
      std::optional<Result<>> ended;
      co_await first_of(keep_result(follow_engine(*facts), ended), host_.engine.until_gpus_appear());
      if (ended) log::warning("node {} lost track of its engine: {}", host_.settings.node, ended->error().message);
      if (host_.loop.uptime() - since > 2s) failures = 0;
    } else {
      set_status(status_without_engine(facts.error()));
    }
    co_await sleep(back_off(50ms, failures, 1s));
  }
}

Task<Result<>> Agent::follow_engine(const EngineFacts& facts) {
  while (host_.cluster.empty()) co_await listing_.wait();
  CO_TRY_LET(feed, co_await host_.engine.subscribe());
  // Anything may have happened before the subscription.
  for (const auto& [uid, runner] : runners_) runner->retry_now();
  co_return co_await race(follow_events(*feed), keep_listing(facts));
}

Task<Result<>> Agent::follow_events(EventFeed& feed) {
  while (true) {
    CO_TRY_LET(uid, co_await feed.next());
    const auto* runner = lookup(runners_, uid);
    runner == nullptr ? look_around() : (*runner)->poke();
    if (network_ && runner != nullptr) network_->note_container_event();
  }
}

void Agent::look_around() {
  listing_is_due_ = true;
  listing_.notify();
}

Task<Result<>> Agent::keep_listing(const EngineFacts& facts) {
  while (true) {
    listing_is_due_ = false;
    const std::int64_t number = ++surveys_begun_;
    const Result<> surveyed = co_await survey(facts);
    // An engine in a deadlock may answer pings and describe itself, and never list its containers.
    if (!surveyed && surveyed.error().code == Code::unavailable)
      set_status(status_without_engine(while_doing("cannot list what the engine has", surveyed.error()).value()));
    CO_TRY(surveyed);
    last_survey_ = number;
    host_.looked.notify();
    CO_TRY(co_await compare_with_engine());
    if (awaited_survey_ > last_survey_) continue;
    co_await (listing_is_due_ ? sleep(least_listing_gap) : listing_.wait_for(host_.settings.listing_period));
  }
}

Task<> Agent::survey_images(const Inventory& inventory, Time listed) {
  ImageLedger& ledger = host_.images.ledger();
  co_await ledger.keep_only(inventory.named_images, listed);
  wire::CollectableImages collectable{ledger.collectable_names(inventory.named_images),
                                      inventory.is_short_of_disk || host_.images.has_run_out_of_space()};
  Strings images = inventory.images;
  std::ranges::sort(images);
  if (images == images_ && same(collectable, collectable_)) co_return;
  images_ = std::move(images);
  collectable_ = std::move(collectable);
  images_are_untold_ = true;
  uplink_.has_news();
}

Task<Result<>> Agent::survey(const EngineFacts& facts) {
  const Time began = host_.loop.now();
  CO_TRY_LET(inventory, co_await host_.engine.take_inventory(host_.has_gpus));
  co_await clear_abandoned_transfers(host_, inventory);
  co_await survey_images(inventory, began);
  NameMap<std::string> networks;
  for (auto& [name, marks] : inventory.networks) {
    if (!name.starts_with(own_network_prefix))
      networks[name] = has_labels(marks, host_.marks()) ? marks[labels::network] : "";
  }
  if (std::exchange(networks_, std::move(networks)) != networks_) {
    networks_are_untold_ = true;
    uplink_.has_news();
  }
  set_status(status_with_engine(host_, facts, inventory));
  co_return {};
}

Task<Result<>> Agent::compare_with_engine() {
  CO_TRY_LET(volumes, co_await host_.engine.list_volumes(host_.marks()));
  CO_TRY_LET(containers, co_await host_.engine.list(host_.marks()));
  NameMap<std::int64_t> running;
  for (const ContainerFacts& container : containers)
    running[container.uid] += container.state == RunState::running ? 1 : 0;
  for (const VolumeFacts& volume : volumes) {
    if (const std::string* uid = lookup(volume.labels, labels::uid)) running.try_emplace(*uid);
  }
  for (const auto& [uid, runner] : runners_) {
    const std::int64_t* count = lookup(running, uid);
    runner->compare(count == nullptr ? std::nullopt : std::optional(*count));
  }
  // Only a server's word, taken in full, says that a container is nobody's.
  for (const auto& [uid, count] : running) {
    if (uplink_.has_been_assigned() && !runners_.contains(uid)) add_runner({uid}, nullptr).disown();
  }
  has_to_compare_ = false;
  co_return {};
}

}  // namespace drover
