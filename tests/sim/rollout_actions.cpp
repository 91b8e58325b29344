// The actions of a scenario that are about rollouts, autoscalers and jobs.

#include "sim/scenario.hpp"
#include "support/workbench.hpp"

namespace drover::sim {

std::string Scenario::random_rollout() {
  const char* strategy =
      one_of({"strategy: rolling", "surge: 2", "surge: 50%, unavailable: 1", "surge: 0, unavailable: 50%",
              "strategy: recreate", "strategy: canary, steps: [{replicas: 1, wait: 10s}, {replicas: 50%}]",
              "strategy: canary, steps: [{replicas: 1, wait: 3s}]", "strategy: blueGreen, keep: 20s",
              "strategy: blueGreen, keep: 0s, autoPromote: false"});
  const char* failing = one_of({"", ", deadline: 20s", ", deadline: 20s", ", deadline: 40s, onFailure: pause"});
  const char* victims = one_of({"", "", "policy: oldest", "policy: busiestNode", "hook: hook.invalid/victims"});
  return fmt::format(", rollout: {{{}{}}}, victims: {{{}}}", strategy, failing, victims);
}

void Scenario::post(const std::string& path, const std::string& document) {
  note(fmt::format("POST {} {}", path, document));
  world_.request({"POST", path, {}, {}, document.empty() ? "" : to_json(yaml(document))});
}

void Scenario::submit_job() {
  const std::string name = fmt::format("j{}", world_.random.below(4));
  if (world_.state() != nullptr && world_.state()->get<Job>("default", name) != nullptr) {
    note("delete the job " + name);
    return world_.request({"DELETE", qualified(Job::info().path("default"), name)});
  }
  std::string spec =
      one_of({"retries: 2", "parallelism: 2, completions: 5, retries: 5",
              "parallelism: 3, allOrNothing: true, waitForNodes: true", "array: '1-9:2%2', retries: 1",
              "nodes: 2, waitForNodes: true, retries: 2", "nodes: 2, waitForNodes: true, retries: 2, timeLimit: 5s",
              "retries: 2, timeLimit: 6s, checkpoint: {time: 2s}"});
  spec += one_of({"", ", priority: 2", ", priority: 8", ", priority: 9"});
  spec += one_of({"", "", "", ", deadline: 15s", ", deleteAfter: 10s", ", after: [j0]", ", lostAfter: 20s",
                  ", schedule: {cron: '@every 1m', overlap: replace, keep: 1}"});
  post(Job::info().path("default"),
       fmt::format(
           "{{apiVersion: drover.dev/v1, kind: Job, metadata: {{name: {}}}, spec: {{{}, template: {{containers: "
           "[{{name: main, image: {}, resources: {{requests: {{cpu: 3}}}}}}]}}}}}}",
           name, spec, one_of({finishing_image, finishing_image, finishing_image, crashing_image, missing_image})));
}

void Scenario::act_on_rollouts() {
  const std::string name = one_of({"plain", "plain", "shaped", "pair", "picked", "kept"});
  const std::uint64_t choice = world_.random.below(12);
  if (choice < 5) return apply_random(name);
  if (choice < 7) return submit_job();
  if (choice < 10) {
    return post(fmt::format("{}/{}/{}", Workload::info().path("default"), name,
                            one_of({"undo", "pause", "resume", "resume", "promote", "promote", "restart"})),
                "");
  }
  if (choice == 10)
    return post(
        Autoscaler::info().path("default"),
        fmt::format(
            "{{apiVersion: drover.dev/v1, kind: Autoscaler, metadata: {{name: {0}}}, spec: {{workload: {0}, "
            "min: 1, max: 4, down: {{stabilization: 10s}}, policies: [{{webhook: {{url: hook.invalid/count}}}}]}}}}",
            name));
  note("delete the autoscaler " + name);
  world_.request({"DELETE", qualified(Autoscaler::info().path("default"), name)});
}

void Scenario::end_rollout_actions() {
  for (const Kind* kind : {&Autoscaler::info(), &Job::info()}) {
    for (const ObjectPtr& object : world_.state()->list(*kind)) {
      const Job* job = object->as<Job>();
      expect(job == nullptr || job->status.has_ended() || job->spec.schedule || !job->meta.owners->empty() ||
                 job->meta.is_being_deleted() || !job->status.message.empty() || job->status.phase == JobPhase::running,
             "it hangs with no reason: " + object_text(*object));
      world_.request({"DELETE", qualified(kind->path("default"), object->meta.name)});
    }
  }
  for (const ObjectPtr& workload : world_.state()->list(Workload::info()))
    world_.request({"POST", fmt::format("{}/{}/resume", Workload::info().path("default"), workload->meta.name)});
  pass(2min);
}

}  // namespace drover::sim
