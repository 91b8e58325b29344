// The actions of a scenario that other clients take: through the Docker API, Stacks, OAM and a second namespace.

#include "model/config.hpp"
#include "sim/scenario.hpp"
#include "support/workbench.hpp"

namespace drover::sim {
namespace {

constexpr const char* apply_path = "/apis/drover.dev/v1/apply";
constexpr const char* applications_path = "/apis/core.oam.dev/v1alpha2/namespaces/default/applicationconfigurations";

}  // namespace

void Scenario::apply_documents(std::string_view documents, std::string_view rest) {
  const std::string body = fmt::format("{{items: [{}], {}}}", documents, rest);
  note("apply " + body);
  world_.request({"POST", apply_path, rest.empty() ? Pairs() : Pairs{{"prune", "true"}}, {}, to_json(yaml(body))});
}

void Scenario::remove(const Kind& kind, std::string_view ns, std::string_view name, Pairs query) {
  note(fmt::format("delete the {} {}", kind.name, name));
  world_.request({"DELETE", qualified(kind.path(ns), name), std::move(query)});
}

void Scenario::write_ledger() {
  const std::string body = fmt::format(
      "{{items: [{{apiVersion: v1, kind: ConfigMap, metadata: {{name: ledger}}, data: {{entry: '#{}'}}}}]}}",
      ++ledger_);
  world_.request({"POST", apply_path, {}, {}, to_json(yaml(body))}, [this, entry = ledger_](int status) {
    if (status == 200) invariants_.acknowledged(entry);
  });
}

void Scenario::use_docker() {
  // A name in hexadecimal would, once its container is gone, be taken for the start of another's id.
  const std::string name = fmt::format("box{}", world_.random.below(3));
  const std::string path = "/v1.41/containers/" + name;
  const std::string action = one_of({"run", "run", "run", "start", "stop", "kill", "rm"});
  if (action != "run") {
    note(fmt::format("docker {} {}", action, name));
    return world_.request(action == "rm" ? HttpRequest{"DELETE", path, {{"force", "1"}}}
                                         : HttpRequest{"POST", qualified(path, action)});
  }
  const std::string body =
      fmt::format("{{Image: app, Labels: {{app: byhand}}, Env: [PRIORITY={}], HostConfig: {{NanoCpus: {}000000000}}}}",
                  one_of({1, 5, 9}), one_of({1, 3}));
  note(fmt::format("docker run {} {}", name, body));
  world_.request({"POST", "/v1.41/containers/create", {{"name", name}}, {}, to_json(yaml(body))},
                 [this, path](int status) {
                   if (status == 201) world_.request({"POST", path + "/start"});
                 });
}

void Scenario::act_as_guest() {
  if (world_.random.below(5) == 0) return remove(Namespace::info(), "", "team");
  json::object guest =
      workload_document("guest", fmt::format("replicas: {}, priority: {}", world_.random.below(4), one_of({1, 9})),
                        "resources: {requests: {cpu: 2}}");
  object_at(guest, "metadata")["namespace"] = "team";
  apply_documents(fmt::format(
      "{{apiVersion: v1, kind: Namespace, metadata: {{name: team}}}}, {{apiVersion: drover.dev/v1, kind: Quota, "
      "metadata: {{name: share, namespace: team}}, spec: {{limits: {{cpu: 4}}, bestPriority: {}}}}}, {}",
      one_of({0, 6}), to_json(guest)));
}

void Scenario::act_on_stack() {
  const std::string action = one_of({"apply", "apply", "apply", "stop", "start", "delete"});
  if (action == "delete") return remove(Stack::info(), "default", "suite");
  if (action != "apply") return post(fmt::format("{}/suite/{}", Stack::info().path("default"), action), "");
  const std::string ranked = to_json(workload_document(
      "ranked",
      fmt::format("replicas: {}, identity: ordinal, inOrder: {}", world_.random.below(4), one_of({true, false})),
      fmt::format("image: 'app:{}', resources: {{requests: {{cpu: 1}}}}", world_.random.below(2))));
  if (world_.random.below(2) == 0) return apply_documents(ranked, "stacks: [{name: suite, items: [0]}]");
  apply_documents(ranked + ", " + to_json(workload_document("later", "replicas: 1, dependsOn: [{name: ranked}]")),
                  "stacks: [{name: suite, items: [0, 1]}]");
}

void Scenario::act_on_application() {
  if (world_.random.below(4) == 0) {
    note("delete the application");
    return world_.request({"DELETE", qualified(applications_path, "shop")});
  }
  apply_documents(fmt::format(
      "{{apiVersion: core.oam.dev/v1alpha2, kind: ApplicationConfiguration, metadata: {{name: shop}}, spec: "
      "{{components: "
      "[{{component: {{apiVersion: core.oam.dev/v1alpha2, kind: ContainerizedWorkload, spec: {{containers: [{{name: "
      "main, "
      "image: 'app:{}'}}]}}}}, traits: [{{apiVersion: core.oam.dev/v1alpha2, kind: ManualScalerTrait, spec: "
      "{{replicaCount: {}}}}}]}}]}}}}",
      world_.random.below(2), world_.random.below(3)));
}

void Scenario::act_as_other_client() {
  const std::string workloads = Workload::info().path("default");
  const std::vector<std::function<void()>> contexts{
      [&] { use_docker(); },
      [&] { use_docker(); },
      [&] { use_docker(); },
      [&] { act_as_guest(); },
      [&] { act_on_stack(); },
      [&] { act_on_stack(); },
      [&] { act_on_application(); },
      [&] {
        if (world_.random.below(4) == 0) return remove(Secret::info(), "default", "keys");
        apply_documents(
            fmt::format("{{apiVersion: v1, kind: Secret, metadata: {{name: keys}}, stringData: {{one: v{}}}}}",
                        world_.random.below(3)));
      },
      [&] { post(fmt::format("{}/{}/extend", workloads, one_of({"urgent", "middling", "filler"})), ""); },
      [&] {
        const std::string replica = any_replica();
        note("scale --remove " + replica);
        world_.request(
            {"POST", fmt::format("{}/{}/remove", workloads, split(replica, '-').front()), {{"replica", replica}}});
      },
      [&] { remove(Volume::info(), "default", "data", {{"data", "true"}}); },
  };
  contexts[world_.random.below(contexts.size())]();
}

void Scenario::end_client_actions() {
  remove(Namespace::info(), "", "team");
  remove(Stack::info(), "default", "suite");
  world_.request({"DELETE", qualified(applications_path, "shop")});
  for (const char* name : {"box0", "box1", "box2"})
    world_.request({"DELETE", qualified("/v1.41/containers", name), {{"force", "1"}}});
  // Scaling by filter may have made copies.
  remove(Workload::info(), "default", "byhand");
  pass(1min);
  expect(world_.state()->get<Namespace>("", "team") == nullptr && world_.state()->list(Stack::info()).empty(),
         "a namespace or a Stack outlived its deletion");
}

}  // namespace drover::sim
