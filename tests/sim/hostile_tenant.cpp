// A project that tries to take and hold all that it can, and the invariants that keep it within its namespace.

#include "sim/scenario.hpp"
#include "support/workbench.hpp"

namespace drover::sim {
namespace {

constexpr std::int64_t most_objects = 12;
/// Its containers ask for no memory, so the default charge lets this many run.
constexpr std::int64_t most_running = 4;

HttpRequest apply_request(json::object document) {
  object_at(document, "metadata")["namespace"] = World::tenant;
  return {"POST", "/apis/drover.dev/v1/apply", {}, {}, to_json(json::object{{"items", json::array{document}}})};
}

}  // namespace

void Scenario::admit_tenant(std::string_view max_stop_time) {
  apply_documents(fmt::format(
      "{{apiVersion: v1, kind: Namespace, metadata: {{name: {0}}}}}, {{apiVersion: drover.dev/v1, kind: Quota, "
      "metadata: {{name: limits, namespace: {0}}}, spec: {{limits: {{memory: {1}Mi}}, maxObjects: {2}, "
      "maxStopTime: {3}}}}}",
      World::tenant, most_running * 256, most_objects, max_stop_time));
}

void Scenario::apply_as_tenant(const std::string& name, const std::string& spec, std::int64_t cpu) {
  note(fmt::format("the tenant applies {} with {} and {} CPUs", name, spec, cpu));
  world_.request_as_tenant(
      apply_request(workload_document(name, spec, fmt::format("resources: {{requests: {{cpu: {}}}}}", cpu))));
}

void Scenario::act_as_tenant() {
  const std::string name = one_of({"tenant-a", "tenant-b"});
  const std::uint64_t choice = world_.random.below(10);
  if (choice < 2) return admit_tenant(one_of({"15s", "2m"}));
  if (choice == 2) {
    const std::string document = fmt::format(
        "{{apiVersion: drover.dev/v1, kind: ScaleRequest, metadata: {{name: grab-{}}}, spec: {{timeout: 30s, items: "
        "[{{filters: [app=={}], number: {}, env: [{}]}}]}}}}",
        ++scale_requests_, name, one_of({-1, 2}),
        one_of({"PRIORITY=0", "WAIT_TIME=3600", "MIN_NUMBER=9", "MODE=more"}));
    note("the tenant asks for " + document);
    return world_.request_as_tenant(
        {"POST", ScaleRequest::info().path(World::tenant), {}, {}, to_json(yaml(document))});
  }
  if (choice == 3) {
    json::object body;
    for (std::int64_t count = one_of({1, 3, 5, 40}); count > 0; --count)
      append_at(body, "items",
                yaml(fmt::format("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: c{}, namespace: {}}}}}", count,
                                 World::tenant)));
    note(fmt::format("the tenant applies {} ConfigMaps", Peek(body)["items"].items().size()));
    return world_.request_as_tenant({"POST", "/apis/drover.dev/v1/apply", {}, {}, to_json(body)});
  }
  std::string spec = fmt::format("replicas: {}", one_of({1, 3, 100'000}));
  spec += one_of({"", "", ", priority: 0", ", priority: 4", ", priority: 9", ", priority: 9"});
  spec += one_of({"", ", floor: 100000", ", floor: 100000"});
  spec += one_of({"", ", stop: {wait: 1h}", ", stop: {wait: 100s}", ", stop: {hook: tenant.invalid/stop}"});
  spec += one_of({"", ", placement: {affinity: ['app!=plain']}"});
  apply_as_tenant(name, spec, one_of({1, 4, 8}));
}

void Scenario::expel_tenant() {
  remove(Namespace::info(), "", World::tenant);
  pass(3min);
  expect(world_.state()->get<Namespace>("", World::tenant) == nullptr, "the tenant's namespace outlived its deletion");
}

void Scenario::expect_tenant_to_give_way() {
  const std::int64_t nodes = std::ssize(world_.machines);
  const auto is_ready = [&](std::string_view ns, std::string_view name) {
    const auto* workload = world_.state()->get<Workload>(ns, name);
    return workload != nullptr && workload->status.ready == nodes;
  };
  const auto expect_room_for_plain = [&](std::int64_t tenants_cpu, std::string_view terms, std::string_view what) {
    admit_tenant("2m");
    pass(1s);
    apply_as_tenant("tenant-a",
                    fmt::format("replicas: {0}, floor: {0}, stop: {{wait: 110s}}, placement: {{slots: 1, affinity: "
                                "['app!=plain']}}",
                                nodes),
                    tenants_cpu);
    pass(1min);
    expect(is_ready(World::tenant, "tenant-a"), "the tenant gets no free room");
    admit_tenant("20s");
    apply(workload_document("plain", fmt::format("replicas: {}{}", nodes, terms), "resources: {requests: {cpu: 5}}"));
    pass(1min);
    expect(is_ready("default", "plain"), what);
    remove(Workload::info(), "default", "plain");
    expel_tenant();
  };
  expect_room_for_plain(1, "", "a project's affinity keeps another namespace's work away");
  expect_room_for_plain(8, ", priority: 4", "a project holds its room against better work");
}

void Invariants::check_tenant(const State& state) {
  require(!world_->tenant_could_reach_loopback, "a project's hook cannot reach the loopback", World::tenant);
  if (state.quota_of(World::tenant) == nullptr) return;
  Footprint stored;
  for (const Kind* kind : world_->kinds().all()) {
    if (kind == &Event::info() || !kind->namespaced) continue;
    for (const ObjectPtr& object : state.list(*kind, World::tenant)) {
      ++stored.objects;
      stored.bytes += static_cast<std::int64_t>(object->stored_size());
    }
  }
  const Footprint indexed = state.footprint_of(World::tenant);
  require(indexed.objects == stored.objects && indexed.bytes == stored.bytes, "the index of what is stored is right",
          World::tenant);
  // A replica's successor is made before that has gone, also at the limit.
  require(stored.objects <= most_objects + (2 * most_running), "a project keeps within its limit on objects",
          World::tenant);
  if (stored.objects >= most_objects) ++seen_["changes while the tenant is at its limit"];

  const Objects replicas = state.list(Replica::info(), World::tenant);
  const auto is_charged = [](const ObjectPtr& one) {
    return one->as<Replica>()->is_placed() && !one->as<Replica>()->is_idle();
  };
  require(std::ranges::count_if(replicas, is_charged) <= most_running, "what requests no memory is charged the default",
          World::tenant);
}

void Invariants::check_tenants_stop(const State& state, const Replica& replica) {
  const StopPolicy& policy = replica.spec.stop->policy;
  const auto* quota = state.get<Quota>(World::tenant, "limits");
  require(policy.wait + policy.timeout <= (quota == nullptr ? 2min : quota->spec.max_stop_time),
          "a project's replica stops within maxStopTime", replica.meta.name);
}

}  // namespace drover::sim
