#include "agent/agent.hpp"

#include "agent/attachments.hpp"
#include "agent/labels.hpp"
#include "base/log.hpp"
#include "base/version.hpp"

namespace drover {
namespace {

constexpr std::int64_t usual_replica_limit = 1000;

}  // namespace

Agent::Agent(Loop& loop, Engine& engine, AgentSettings settings, Dialer dial)
    : host_(loop, engine, std::move(settings)), tasks_(loop) {
  tasks_.spawn(stay_connected(std::move(dial)));
  tasks_.spawn(watch_engine());
}

Task<> Agent::stay_connected(Dialer dial) {
  for (std::int64_t failures = 0;; ++failures) {
    if (Result<StreamPtr> connection = co_await dial()) {
      failures = 0;
      wire::Channel channel(host_.loop, std::move(*connection));
      channel.send(wire::Hello{wire::protocol_version, host_.settings.node});
      status_is_untold_ = true;
      for (const auto& [uid, runner] : runners_) untold_runners_.insert(uid);
      co_await first_of(receive(channel), send_reports(channel));
    }
    co_await sleep(back_off(100ms, failures, 2s));
  }
}

Task<> Agent::receive(wire::Channel& channel) {
  Scope attachments(host_.loop);
  while (Result<wire::Message> message = co_await channel.receive()) {
    if (auto* assignments = std::get_if<wire::Assignments>(&*message)) {
      if (const Result<> taken = take(std::move(*assignments)); !taken)
        co_return log::error("{}", taken.error().message);
    } else if (const auto* request = std::get_if<wire::Attach>(&*message)) {
      const std::unique_ptr<Runner>* runner = lookup(runners_, request->uid);
      const Result<ContainerFacts> container = runner == nullptr
                                                   ? fail(Code::conflict, "its node has not begun on it yet")
                                                   : (*runner)->container(request->container);
      attachments.spawn(serve_attachment(host_.engine, container, *request, channel.tunnel_for(*request)));
    }
  }
}

Task<> Agent::send_reports(wire::Channel& channel) {
  while (true) {
    wire::Report report{.destroyed = std::exchange(untold_destroyed_, {})};
    if (std::exchange(status_is_untold_, false)) report.node = status_;
    for (const std::string& uid : std::exchange(untold_runners_, {})) {
      const auto entry = runners_.find(uid);
      if (entry == runners_.end()) continue;
      if (entry->second->has_report()) report.replicas.push_back(entry->second->report());
      if (entry->second->can_be_forgotten()) runners_.erase(entry);
    }
    if (report.node || !report.replicas.empty() || !report.destroyed.empty()) channel.send(std::exchange(report, {}));
    co_await news_.wait();
  }
}

Runner& Agent::add_runner(wire::Assignment assignment, std::shared_ptr<const wire::Bundle> bundle,
                          const ReplicaStatus& last) {
  auto& [uid, runner] = *runners_.try_emplace(assignment.uid).first;
  runner = std::make_unique<Runner>(Errand{host_, std::move(assignment), std::move(bundle)}, last, [this, key = &uid] {
    untold_runners_.insert(*key);
    news_.notify();
  });
  return *runner;
}

Result<> Agent::take(wire::Assignments assignments) {
  if (assignments.complete) {
    if (!host_.cluster.empty() && host_.cluster != assignments.cluster)
      return fail(Code::conflict, "the server is of another cluster now");
    host_.cluster = assignments.cluster;
    std::set<std::string_view> wanted;
    for (const wire::Assignment& assignment : assignments.replicas) wanted.insert(assignment.uid);
    for (const auto& [uid, runner] : runners_) {
      if (!wanted.contains(uid)) runner->disown();
    }
    fully_assigned_.notify();
  }
  NameMap<std::shared_ptr<const wire::Bundle>> bundles;
  for (auto& [key, bundle] : assignments.bundles) bundles[key] = host_.settings.bundles->share(std::move(bundle));
  for (wire::Assignment& assignment : assignments.replicas) {
    const auto* bundle = lookup(bundles, qualified(assignment.ns, assignment.revision));
    if (bundle == nullptr) return fail(Code::bad_request, "the server sent {} without its revision", assignment.name);
    if (const auto* runner = lookup(runners_, assignment.uid)) {
      (*runner)->reassign(std::move(assignment), *bundle);
    } else {
      const ReplicaStatus last = std::move(assignments.last_statuses[assignment.uid]);
      add_runner(std::move(assignment), *bundle, last);
    }
  }
  for (const std::string& uid : assignments.withdrawn) {
    if (const auto* runner = lookup(runners_, uid)) (*runner)->disown();
  }
  for (const auto& [uid, name] : assignments.destroy) {
    if (being_destroyed_.insert(uid).second) tasks_.spawn(destroy_volume(uid, name));
  }
  return {};
}

Task<> Agent::destroy_volume(std::string uid, std::string name) {
  const Result<> removed = co_await host_.engine.remove_volume(name);
  being_destroyed_.erase(uid);
  untold_destroyed_[uid] = removed ? "" : fmt::format("cannot remove {}: {}", name, removed.error().message);
  news_.notify();
}

void Agent::set_status(const Result<EngineFacts>& engine) {
  const AgentSettings& settings = host_.settings;
  NodeStatus status{.agent_labels = settings.labels, .agent_version = std::string(version())};
  if (engine) {
    status.phase = NodePhase::ready;
    status.engine_version = engine->version;
    status.capacity = settings.capacity;
    status.capacity.merge((engine->capacity + Resources{.replicas = usual_replica_limit}).amounts());
    status.allocatable = Resources::most_of(Resources::of(status.capacity) - settings.reserve, {}).amounts();
  } else {
    status.message = engine.error().message;
  }
  if (status_ && same(*status_, status)) return;
  if (!engine) log::warning("node {} is not ready: {}", settings.node, status.message);
  if (engine && status_) log::info("node {} is ready", settings.node);
  for (const auto& [uid, runner] : runners_) {
    if (!engine) runner->lose_sight(status.message);
  }
  status_ = std::move(status);
  status_is_untold_ = true;
  news_.notify();
}

Task<> Agent::watch_engine() {
  for (std::int64_t failures = 0;; ++failures) {
    const Result<EngineFacts> facts = co_await host_.engine.describe();
    set_status(facts);
    if (facts) {
      const Duration since = host_.loop.uptime();
      const Result<> ended = co_await follow_engine();
      log::warning("node {} lost track of its engine: {}", host_.settings.node, ended.error().message);
      if (host_.loop.uptime() - since > 2s) failures = 0;
    }
    co_await sleep(back_off(50ms, failures, 1s));
  }
}

Task<Result<>> Agent::follow_engine() {
  while (host_.cluster.empty()) co_await fully_assigned_.wait();
  CO_TRY_LET(feed, co_await host_.engine.subscribe(host_.marks()));
  // Anything may have happened before the subscription.
  for (const auto& [uid, runner] : runners_) runner->retry_now();
  co_return co_await race(follow_events(*feed), keep_listing());
}

Task<Result<>> Agent::follow_events(EventFeed& feed) {
  while (true) {
    CO_TRY_LET(uid, co_await feed.next());
    if (const auto* runner = lookup(runners_, uid)) (*runner)->poke();
  }
}

Task<Result<>> Agent::keep_listing() {
  while (true) {
    CO_TRY(co_await compare_with_engine());
    co_await fully_assigned_.wait_for(host_.settings.listing_period);
  }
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
    runner->compare(count == nullptr ? 0 : *count);
  }
  for (const auto& [uid, count] : running) {
    if (!runners_.contains(uid)) add_runner({uid}, nullptr).disown();
  }
  co_return {};
}

}  // namespace drover
