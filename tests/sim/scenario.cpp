#include "sim/scenario.hpp"

#include "support/workbench.hpp"

namespace drover::sim {
namespace {

/// plain: bounds, floor, CPU and ports. picked: owned by labels. pair: a shared network and scratch.
/// db: one writer of a named volume. kept: data in its image's own VOLUME.
/// one: never two at once. shaped: each mode of replication, with slots and GPUs.
/// urgent, middling and filler: rivals for more room than there is.
const Strings workload_names{"plain", "picked", "pair", "db", "kept", "one", "shaped", "urgent", "middling", "filler"};

/// The world answers for it.
constexpr std::string_view hook_url = "hook.invalid/stop";

json::object document_for(const std::string& name, std::string spec, std::string container) {
  std::string volumes;
  if (name == "one") spec = "replicas: 1, atMost: 1";
  if (name == "picked") spec += ", selector: {app: picked}";
  if (name == "pair") spec += ", template: {initContainers: [{name: first, image: app}]}";
  if (name == "pair" || name == "db") container += ", volumeMounts: [{name: data, mountPath: /data}]";
  if (name == "pair") volumes = "{name: data, emptyDir: {}}";
  if (name == "db") volumes = "{name: data}";
  return workload_document(name, spec, container, volumes);
}

}  // namespace

Scenario::Scenario(std::uint64_t seed)
    : world_(seed, invariants_, invariants_),
      is_contested_(seed % 3 == 0),
      has_rollouts_(seed % 3 == 1),
      is_varied_(seed % 2 == 0),
      has_one_shots_(seed % 7 == 0),
      has_freezes_(seed % 5 == 1),
      has_tenant_(seed % 11 == 1 || seed % 11 == 6),
      has_flood_(seed % 8 == 3),
      has_loan_(seed % 8 == 5),
      has_followers_(seed % 13 == 4),
      has_pools_(seed % 4 == 2 || seed % 9 == 1) {
  invariants_.watch(world_);
  if (has_followers_) world_.add_follower();
}

void Scenario::lose_server(Duration length) {
  if (!has_followers_) return world_.restart_server(length);
  invariants_.note("changes of leader");
  world_.fail_over(std::min<Duration>(length, 3s));
}

void Scenario::note(std::string_view action) {
  // The rest of the change that broke a rule belongs to the story.
  if (failure_.empty() && !has_stopped_)
    story_ += fmt::format("\n  {}: {}", format_duration(world_.loop.uptime()), action);
}

void Scenario::trace() {
  invariants_.on_change = [this](const Change& change) {
    if (change.object().as<Event>() != nullptr) return;
    const json::object shown = must(parse_json_object(object_text(change.object())));
    const auto part = [&](const char* key) {
      return change.after && shown.contains(key) ? to_json(shown.at(key)) : "";
    };
    const bool is_long = change.object().as<Workload>() != nullptr;
    note(fmt::format("    {} {} {}", change.object().title(), is_long ? "" : part("spec"),
                     change.after ? part("status") : "is gone"));
  };
}

void Scenario::expect(bool holds, std::string_view what) {
  if (!holds && failure_.empty()) failure_ = what;
}

void Scenario::pass(Duration length) {
  for (const Duration end = world_.loop.uptime() + length; invariants_.violation().empty() && world_.loop.step(end);)
    invariants_.check();
  has_stopped_ = !invariants_.violation().empty();
}

void Scenario::apply(json::object document) {
  const std::string name = Peek(document)["metadata"]["name"].text();
  note("apply " + name + " " + to_json(document.at("spec")));
  promised_.erase(name);
  invariants_.was_rolled_back(name);
  json::object body;
  array_at(body, "items").emplace_back(document);
  world_.request({"POST", "/apis/drover.dev/v1/apply", {}, {}, to_json(body)},
                 [this, name, document, write = ++writes_[name]](int status) {
                   if (status == 200 && writes_[name] == write)
                     promised_[name] = document.at("spec").at("template").at("containers").at(0).at("image");
                 });
}

std::string Scenario::random_terms() {
  return one_of<std::string>({"", "", ", stop: {wait: 5s}", fmt::format(", stop: {{hook: {}}}", hook_url),
                              fmt::format(", stop: {{hook: {}, wait: 3s}}", hook_url)});
}

void Scenario::apply_rival(const std::string& name) {
  const int priority = name == "urgent" ? one_of({0, 1, 5}) : name == "middling" ? one_of({3, 5, 7}) : one_of({7, 9});
  std::string spec = fmt::format("replicas: {}, priority: {}", world_.random.below(name == "filler" ? 9 : 5), priority);
  spec += random_terms();
  spec += one_of({"", "", ", floor: 1", ", floor: 2"});
  spec += one_of({"", "", ", onSeize: forget"});
  spec += one_of({"", "", "", "", ", timeSlice: 20s", ", timeSlice: 8s, afterSlice: stop"});
  spec += one_of(
      {"", "", "", ", allOrNothing: true", ", placement: {slots: 1}", ", placement: {affinity: ['app!=plain']}"});
  if (has_pools_ && world_.random.below(2) == 0)
    spec = fmt::format("{}, priority: {}{}", random_pool(), priority, random_terms());
  if (has_pools_) spec += one_of({"", ", victims: {hook: 'hook.invalid/victims', timeout: 20s}"});
  apply(document_for(name, spec,
                     one_of({"resources: {requests: {cpu: 2}}", "resources: {requests: {cpu: 3}}",
                             "resources: {requests: {cpu: 5}}", "resources: {requests: {cpu: 2, gpu: 1}}",
                             "resources: {requests: {gpu: 2}}", "ports: [{containerPort: 1, hostPort: 80}]"})));
}

std::string Scenario::random_scale_item() {
  const char* name =
      one_of({"urgent", "urgent", "middling", "filler", "filler", "plain", "picked", "pair", "kept", "one", "shaped"});
  const bool goes_up = world_.random.below(2) == 0;
  const std::uint64_t number = 1 + world_.random.below(3);
  std::string env = goes_up ? one_of({"", "TASK_TYPE=start, "}) : one_of({"", "TASK_TYPE=stop, ", "TASK_TYPE=stop, "});
  if (goes_up) {
    env += one_of({"", "", "PRIORITY=1, ", "PRIORITY=9, ON_SEIZE=forget, "});
    env += one_of({"", "", "", "TIMESLICE=15s, ", "MODE=extra, ", "MIN_NUMBER=2, "});
  }
  if (world_.random.below(5) == 0) env += fmt::format("STOP_HOOK={}, WAIT_TIME=2", hook_url);
  // Not db, however it is labelled: a second replica would be a second writer that was asked for.
  return fmt::format("{{filters: [app=={}, name!=db], number: {}{}, env: [{}]}}", name, goes_up ? "" : "-", number,
                     env);
}

void Scenario::scale() {
  std::string items = random_scale_item();
  if (world_.random.below(5) == 0) items += ", " + random_scale_item();
  const std::string spec = fmt::format("{{items: [{}], queue: {}, timeout: 30s}}", items, world_.random.below(3) == 0);
  note("scale " + spec);
  const std::string document =
      fmt::format("{{apiVersion: drover.dev/v1, kind: ScaleRequest, metadata: {{name: scale-{}}}, spec: {}}}",
                  ++scale_requests_, spec);
  world_.request({"POST", ScaleRequest::info().path("default"), {}, {}, to_json(yaml(document))});
}

void Scenario::apply_random(const std::string& name) {
  if (name == "urgent" || name == "middling" || name == "filler") return apply_rival(name);
  const std::uint64_t count = world_.random.below(name == "db" ? 2 : 6);
  std::string spec = fmt::format("replicas: {}", count);
  if (name != "db") {
    spec = one_of<std::string>({spec, spec, fmt::format("{}, atMost: {}", spec, count),
                                fmt::format("{}, floor: {}", spec, world_.random.below(4)),
                                fmt::format("atLeast: {}, atMost: {}", count, count + world_.random.below(3))});
  }
  if (name == "shaped" || name == "kept") {
    spec = one_of<std::string>({spec, "replicas: auto", fmt::format("replicas: {}, per: node", count % 3),
                                fmt::format("replicas: {}, per: oneNode", count),
                                fmt::format("replicas: {}, per: group, placement: {{groups: [a, b]}}", count % 3),
                                spec + ", placement: {slots: 1}", spec + ", allOrNothing: true",
                                spec + ", placement: {affinity: ['app!=plain'], groups: [a]}"});
  }
  if (has_pools_ && name != "db" && world_.random.below(3) == 0) spec = random_pool();
  spec += one_of({"", "", "", ", onNodeLoss: {action: wait}", ", onNodeLoss: {after: 20s}"});
  spec += random_terms();
  spec += one_of({"", "", "", ", priority: 2", ", priority: 8"});
  if (has_rollouts_) spec += random_rollout();
  if (is_varied_ && name == "picked") spec += one_of({"", ", dependsOn: [{name: plain}]"});
  const std::string good = fmt::format("{}:{}", name == "kept" ? image_with_volume : "app", world_.random.below(3));
  std::string container = fmt::format("image: '{}'", world_.random.below(has_rollouts_ ? 5 : 10) == 0
                                                         ? one_of({missing_image, crashing_image, short_lived_image})
                                                         : good);
  if (has_one_shots_) {
    if (name != "kept" && world_.random.below(2) == 0) container = fmt::format("image: {}", finishing_image);
    container += fmt::format(", args: [v{}], restartPolicy: Never", world_.random.below(2));
  }
  if (name == "plain")
    container += one_of({"", ", resources: {requests: {cpu: 3}}", ", ports: [{containerPort: 1, hostPort: 80}]"});
  if (name == "shaped") container += one_of({"", ", resources: {requests: {gpu: 1}}"});
  if (name == "pair" && is_varied_)
    container += ", env: [{name: KEY, valueFrom: {secretKeyRef: {name: keys, key: one}}}]";
  if (name != "plain" && name != "shaped") container += one_of({"", "", ", resources: {requests: {cpu: 2}}"});
  apply(document_for(name, spec, container));
}

void Scenario::change_service() {
  const std::string name = one_of({"front", "back"});
  const std::string app = one_of({"plain", "picked", "filler", "urgent", "shaped", ""});
  note(fmt::format("the service {} selects {}", name, app));
  if (app.empty()) return world_.request({"DELETE", qualified(Service::info().path("default"), name)});
  const std::string document = fmt::format(
      "{{items: [{{apiVersion: drover.dev/v1, kind: Service, metadata: {{name: {}}}, spec: {{selector: {{app: "
      "{}}}}}}}]}}",
      name, app);
  world_.request({"POST", "/apis/drover.dev/v1/apply", {}, {}, to_json(yaml(document))});
}

std::string Scenario::any_replica() {
  const std::vector<ObjectPtr> all =
      world_.state() == nullptr ? std::vector<ObjectPtr>() : world_.state()->list(Replica::info(), "default");
  return all.empty() ? "" : all[world_.random.below(all.size())]->meta.name;
}

void Scenario::act_on_replica(const std::string& method, std::string_view body) {
  const std::string name = any_replica();
  if (name.empty()) return;
  note(fmt::format("{} {} {}", method, name, body));
  world_.request({method, qualified(Replica::info().path("default"), name), {}, {}, std::string(body)});
}

void Scenario::patch_node(const World::Machine& machine, std::string_view spec) {
  note(fmt::format("{} gets {}", machine.name, spec));
  world_.request({"PATCH",
                  qualified(Node::info().path(), machine.name),
                  {},
                  {},
                  to_json(yaml(fmt::format("{{spec: {{{}}}}}", spec)))});
}

void Scenario::act_on_node(World::Machine& machine) {
  // Fencing is a promise that the host is dead.
  if (!machine.agent && machine.engine.is_down()) {
    invariants_.allow_unknown_data();
    return patch_node(machine, "availability: fenced");
  }
  const std::uint64_t choice = world_.random.below(8);
  if (choice < 3) {
    machine.is_cut_off = !machine.is_cut_off && choice < 2;
    note(fmt::format("{} is cut off: {}", machine.name, machine.is_cut_off));
  } else if (choice == 3) {
    note("power-cycle " + machine.name);
    world_.power_cycle(machine, one_of<Duration>({3s, 40s}));
  } else if (choice == 4) {
    note("rebalance");
    world_.request({"POST", "/apis/drover.dev/v1/rebalance"});
  } else {
    patch_node(machine, one_of({"availability: active", "availability: active", "availability: cordoned",
                                "availability: draining", "groups: [a]", "groups: [b]", "groups: []"}));
  }
}

void Scenario::freeze_engine(World::Machine& machine) {
  const auto length = one_of<Duration>({2s, 9s, 30s, 1min});
  note(fmt::format("freeze the engine of {} for {}", machine.name, format_duration(length)));
  machine.engine.freeze(length);
}

void Scenario::act() {
  Random& random = world_.random;
  World::Machine& machine = world_.machines[random.below(world_.machines.size())];
  const std::string& workload = workload_names[random.below(workload_names.size())];
  const Duration downtime = one_of<Duration>({0s, 300ms, 15s});
  const bool on = random.below(3) == 0;
  const auto delete_workload = [&] {
    promised_.erase(workload);
    ++writes_[workload];
    world_.request({"DELETE",
                    qualified(Workload::info().path("default"), workload),
                    {{"propagationPolicy", workload == "picked" && on ? "Orphan" : ""}}});
  };
  const std::vector<std::pair<std::string, std::function<void()>>> actions{
      {"", [&] { act_on_replica("DELETE", ""); }},
      {"",
       [&] {
         act_on_replica("PATCH", fmt::format(R"({{"metadata":{{"labels":{{"app":"{}"}}}}}})", on ? "picked" : "other"));
       }},
      {fmt::format("delete {} (orphan: {})", workload, on), delete_workload},
      {"", [&] { change_service(); }},
      {"", [&] { change_service(); }},
      {"kill a container on " + machine.name, [&] { machine.engine.kill_one(); }},
      {"remove a container on " + machine.name, [&] { machine.engine.remove_one(); }},
      {"crash the server for " + format_duration(downtime), [&] { lose_server(downtime); }},
      {fmt::format("crash the agent of {} for {}", machine.name, format_duration(downtime)),
       [&] { world_.restart_agent(machine, downtime); }},
      {"fail a write",
       [&] { world_.store.next_fault = on ? MemoryStore::Fault::lose_answer : MemoryStore::Fault::lose_write; }},
      {fmt::format("{} is down: {}", machine.name, on), [&] { machine.engine.set_down(on); }},
      {fmt::format("{} fails starts: {}", machine.name, on), [&] { machine.engine.fails_starts = on; }},
      {fmt::format("{} loses events: {}", machine.name, on), [&] { machine.engine.loses_events = on; }},
      {fmt::format("the hook takes {}, and refuses: {}", format_duration(downtime), on),
       [&] { world_.hook = {downtime, on}; }},
  };
  if (random.below(5) == 0) write_ledger();
  if (has_freezes_ && random.below(15) == 0) return freeze_engine(machine);
  if (has_tenant_ && random.below(4) == 0) return act_as_tenant();
  if (is_varied_ && random.below(4) == 0) return act_as_other_client();
  if (has_rollouts_ && random.below(2) == 0) return act_on_rollouts();
  if (random.below(is_contested_ ? 3 : 8) == 0) return scale();
  if (random.below(is_contested_ ? 3 : 20) == 0) return apply_rival(one_of({"urgent", "middling", "filler"}));
  if (random.below(3) == 0) return apply_random(workload);
  if (random.below(3) == 0) return act_on_node(machine);
  const auto& [words, action] = actions[random.below(actions.size())];
  if (!words.empty()) note(words);
  action();
}

void Scenario::heal() {
  note("heal");
  world_.store.next_fault = MemoryStore::Fault::none;
  world_.hook.is_steady = true;
  for (World::Machine& machine : world_.machines) {
    machine.engine.set_down(false);
    machine.engine.thaw();
    machine.engine.fails_starts = machine.engine.loses_events = machine.is_cut_off = false;
    machine.engine.ends_short_lives = false;
  }
  pass(1min);
  for (const World::Machine& machine : world_.machines) patch_node(machine, "availability: active");
}

void Scenario::expect_calm_to_mend_all() {
  const State& state = *world_.state();
  for (const auto& [name, image] : promised_) {
    const auto* workload = state.get<Workload>("default", name);
    // A rollback rightly takes back what was acknowledged.
    if (invariants_.was_rolled_back(name) || (workload != nullptr && workload->status.rollout.is_rollback)) continue;
    expect(workload != nullptr && image == workload->spec.replica_template.containers[0].image.c_str(),
           "an acknowledged write was lost: " + name);
  }
  const auto hangs = [](const ObjectPtr& object) {
    const WorkloadStatus& status = object->as<Workload>()->status;
    return status.holds("Ready") == nullptr && status.holds("Stalled") == nullptr &&
           status.rollout.phase != RolloutPhase::waiting && status.conditions.at(0).reason != "DependsOn";
  };
  // A long deadline may have fallen due just now.
  if (std::ranges::any_of(state.list(Workload::info()), hangs)) pass(45s);
  for (const ObjectPtr& object : state.list(Workload::info()))
    expect(!hangs(object), "it hangs with no reason: " + object_text(*object));
  for (const ObjectPtr& request : state.list(ScaleRequest::info()))
    expect(request->as<ScaleRequest>()->status.phase != ScalePhase::running, "it never ends: " + object_text(*request));

  // A batch outlives `apply`, and its floor could hold an update.
  for (const ObjectPtr& batch : state.list(Batch::info()))
    world_.request({"DELETE", qualified(Batch::info().path("default"), batch->meta.name)});
  for (const Replica* orphan : state.orphans_in("default").members())
    world_.request({"DELETE", qualified(Replica::info().path("default"), orphan->meta.name)});
  for (const std::string& name : workload_names) {
    apply(document_for(name, name == "db" ? "replicas: 1" : "replicas: 2",
                       fmt::format("image: {}", name == "kept" ? image_with_volume : "app")));
  }
  pass(3min);
  for (const std::string& name : workload_names) {
    const auto* workload = state.get<Workload>("default", name);
    expect(
        workload != nullptr && workload->status.holds("Ready") != nullptr && !workload->status.rollout.is_under_way(),
        "it never became ready: " + (workload == nullptr ? name : object_text(*workload)));
  }
  invariants_.check_settled();

  for (const std::string& name : workload_names)
    world_.request({"DELETE", qualified(Workload::info().path("default"), name)});
  pass(1min);
  expect(state.list(Workload::info()).empty() && state.list(Replica::info()).empty() &&
             state.list(Revision::info()).empty() && state.list(Batch::info()).empty() &&
             state.list(Job::info()).empty(),
         "something outlived its deletion");
  invariants_.check_settled();
}

std::string Scenario::run() {
  for (int i = 0; i < 130 && invariants_.violation().empty(); ++i) {
    pass(Duration(world_.random.below(one_of({5, 300, 3000, 15'000}))));
    act();
  }
  heal();
  pass(2min);
  if (world_.state() != nullptr && has_tenant_) expel_tenant();
  if (world_.state() != nullptr) end_rollout_actions();
  if (world_.state() != nullptr && is_varied_) end_client_actions();
  // Time slices may be taking turns at one node's room.
  for (std::int64_t ended = -1; ended != tally(seen(), "slices ended"); pass(1min))
    ended = tally(seen(), "slices ended");
  expect(world_.state() != nullptr, "the server does not start: " + world_.boot_error);
  if (invariants_.violation().empty() && failure_.empty()) expect_calm_to_mend_all();
  if (invariants_.violation().empty() && failure_.empty() && has_tenant_) expect_tenant_to_give_way();
  if (invariants_.violation().empty() && failure_.empty() && has_flood_) expect_nothing_to_starve();
  if (invariants_.violation().empty() && failure_.empty() && has_loan_) expect_guarantee_to_return();
  if (invariants_.violation().empty() && failure_.empty() && has_pools_) expect_pools_to_share_and_give_way();
  const std::string& fault = invariants_.violation().empty() ? failure_ : invariants_.violation();
  return fault.empty() ? "" : fault + story_;
}

std::string Scenario::fingerprint() const {
  std::string all = story_ + std::to_string(world_.store.revision);
  // What is sealed has a fresh nonce.
  for (const auto& [key, value] : world_.store.records) all += RecordCodec::is_sealed(key) ? key : value;
  return all;
}

}  // namespace drover::sim
