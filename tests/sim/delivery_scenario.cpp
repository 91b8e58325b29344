#include "sim/delivery_scenario.hpp"

#include "model/catalog.hpp"
#include "support/workbench.hpp"

namespace drover::sim {

DeliveryScenario::DeliveryScenario(std::uint64_t seed)
    : catalog_(must(TemporaryFolder::make())),
      world_(seed, *this, *this, 2),
      repository_(world_.random),
      heals_drift_(world_.random.below(2) == 0) {
  world_.commits = &repository_;
  world_.on_notice = std::bind_front(&DeliveryScenario::hear, this);
  world_.add_follower();
}

void DeliveryScenario::changed(const Change& change) {
  const Event* event = change.after ? change.after->as<Event>() : nullptr;
  if (event == nullptr) return;
  event_names_[gist_of(*event)].insert(event->meta.name);
  ++seen_[event->reason];
  if (event->severity == Severity::warning || is_among(event->subject.kind, "Sync Stack"))
    note("    " + gist_of(*event));
}

void DeliveryScenario::check() {
  const State* state = world_.state();
  if (state == nullptr) return;
  const bool has_changed = std::exchange(checked_revision_, world_.revision()) != world_.revision();
  const bool has_stored = std::exchange(checked_commits_, world_.store.commits) != world_.store.commits;
  if (!has_changed && !has_stored) return;
  check_site(*state);
  check_upgrades(*state);
  if (has_stored) check_rollbacks();
}

std::optional<json::value> DeliveryScenario::stored(std::string_view plural, std::string_view name) const {
  const std::string* record = lookup(world_.store.records, fmt::format("drover.dev/{}/default/{}", plural, name));
  return record == nullptr ? std::nullopt : std::optional(must(parse_json(*record)));
}

void DeliveryScenario::await_object(std::string_view what, const Kind& kind, const std::string& name,
                                    const std::function<bool(const Object&)>& holds) {
  ObjectPtr object;
  for (const Duration end = world_.loop.uptime() + 10min; !has_failed() && world_.loop.uptime() < end; pass(1s)) {
    object = world_.state() == nullptr ? nullptr : world_.state()->find(kind, "default", name);
    if (object && holds(*object)) return;
  }
  require(false, what, object ? object_text(*object) : name);
}

void DeliveryScenario::set_up() {
  push_commit(Quality::good);
  publish_version(Quality::good);
  pass(3s);
  const auto create = [&](const Kind& kind, std::string_view name, std::string_view spec) {
    send("POST", kind.path("default"), {},
         fmt::format("{{apiVersion: drover.dev/v1, kind: {}, metadata: {{name: {}}}, spec: {{{}}}}}", kind.name, name,
                     spec));
  };
  create(Notifier::info(), "ops",
         fmt::format("events: [Warning], webhook: {{url: hook.invalid/notices}}, groupWait: {}, repeatAfter: {}",
                     one_of({"0s", "2s"}), one_of({"5s", "1m"})));
  create(Sync::info(), "site",
         fmt::format("url: 'https://git.invalid/site.git', interval: 10s, selfHeal: {}", heals_drift_));
  create(Catalog::info(), "shop", fmt::format("source: '{}', interval: 10s", catalog_.path()));
  await<Catalog>("the catalog is read", "shop", [](const Catalog& catalog) { return catalog.status.entries > 0; });
  send("POST", Stack::info().path("default") + "/notes/install", {},
       "{entry: notes, autoUpgrade: {versions: 1.x, timeout: 1m}}");
  pass(5s);
}

void DeliveryScenario::harm_something() {
  World::Machine& machine = world_.machines[world_.random.below(world_.machines.size())];
  const auto length = one_of<Duration>({0s, 300ms, 3s, 15s});
  const bool is_on = world_.random.below(3) == 0;
  const std::uint64_t choice = world_.random.below(8);
  if (choice < 4) {
    harm_server(choice % 3, length);
  } else if (choice == 4) {
    note(fmt::format("power-cycle {} for {}", machine.name, format_duration(length)));
    world_.power_cycle(machine, length);
  } else if (choice == 5) {
    note(fmt::format("{} is cut off: {}", machine.name, is_on));
    machine.is_cut_off = is_on;
  } else if (choice == 6) {
    note(fmt::format("the repository is down: {}", is_on));
    repository_.is_down = is_on;
  } else {
    note(fmt::format("the hook takes {}, and refuses: {}", format_duration(length), is_on));
    world_.hook = {length, is_on};
  }
}

void DeliveryScenario::act() {
  const auto quality = one_of({Quality::good, Quality::good, Quality::crashing, Quality::invalid});
  const std::uint64_t choice = world_.random.below(12);
  if (choice < 2) return push_commit(quality);
  if (choice < 4) return publish_version(quality);
  if (choice < 6) return act_on_site();
  harm_something();
}

void DeliveryScenario::heal() {
  note("heal");
  world_.store.next_fault = MemoryStore::Fault::none;
  world_.hook = {};
  repository_.is_down = false;
  for (World::Machine& machine : world_.machines) machine.is_cut_off = false;
  pass(30s);
}

std::string DeliveryScenario::run() {
  set_up();
  for (int count = 0; count < 40 && !has_failed(); ++count) {
    pass(Duration(world_.random.below(one_of({300, 3000, 3000, 15'000}))));
    act();
  }
  heal();
  if (!has_failed()) expect_site_to_follow();
  if (!has_failed()) expect_upgrade_to_follow();
  if (!has_failed()) expect_all_to_be_told();
  return verdict();
}

}  // namespace drover::sim
