// The Sync of a DeliveryScenario: each commit is applied whole or not at all, and in the end the last one runs.

#include "model/config.hpp"
#include "sim/delivery_scenario.hpp"
#include "support/workbench.hpp"

namespace drover::sim {
namespace {

/// Every other commit has the workload "worker".
bool has_worker(std::int64_t commit) { return commit % 2 == 1; }

std::string site_document(json::object document, std::int64_t commit) {
  object_in(document, "metadata.annotations")["commit"] = std::to_string(commit);
  return to_json(document) + "\n---\n";
}

}  // namespace

void DeliveryScenario::push_commit(Quality quality) {
  commits_.push_back(quality);
  const std::int64_t number = std::ssize(commits_);
  const std::string image =
      fmt::format("image: '{}:{}'", quality == Quality::crashing ? crashing_image : "app", number);
  std::string file =
      site_document(yaml("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}").as_object(), number);
  if (has_worker(number)) file += site_document(workload_document("worker", "replicas: 1"), number);
  // The reader lets this pass, so it is the apply that must take the documents before it back.
  const char* counts = quality == Quality::invalid ? "replicas: 2, dependsOn: [{name: web}]" : "replicas: 2";
  file += site_document(
      workload_document("web", fmt::format("{}, rollout: {{deadline: 20s, watch: 10s}}", counts), image), number);
  note(fmt::format("push commit {} with {}, {}", number, counts, image));
  repository_.push(std::move(file));
}

void DeliveryScenario::act_on_site() {
  const std::string sync = Sync::info().path("default") + "/site";
  const std::string web = Workload::info().path("default") + "/web";
  const std::uint64_t choice = world_.random.below(5);
  if (choice == 0) return send("DELETE", ConfigMap::info().path("default") + "/settings");
  if (choice == 1) return send("PATCH", web, {}, "{spec: {replicas: 3}}");
  if (choice == 2)
    return send("PATCH", sync, {}, fmt::format("{{spec: {{paused: {}}}}}", one_of({true, false, false})));
  send("POST", sync + "/now");
}

void DeliveryScenario::check_site(const State& state) {
  const auto* stack = state.get<Stack>("default", "site");
  if (stack == nullptr) return;
  const std::int64_t commit = must(parse_integer(stack->spec.commit));
  require(commits_.at(commit - 1) != Quality::invalid, "nothing of an invalid commit is applied", stack->spec.commit);
  bool sees_worker = false;
  for (const Object* member : state.members_of(*stack)) {
    if (member->meta.is_being_deleted()) continue;
    sees_worker |= member->meta.name == "worker";
    require(member->meta.annotations.at("commit") == stack->spec.commit, "a commit is applied whole", member->title());
  }
  require(sees_worker == has_worker(commit), "a Stack has what its commit has, and no more", stack->spec.commit);

  const SyncStatus& status = state.get<Sync>("default", "site")->status;
  require(parse_integer(status.commit).value_or(0) <= commit, "a Sync tells only of what it has applied",
          status.commit);
}

void DeliveryScenario::check_rollbacks() {
  const std::optional<json::value> sync = stored("syncs", "site");
  const std::optional<json::value> web = stored("workloads", "web");
  if (!sync || !web) return;
  const std::string commit = Peek(*sync)["status"]["commit"].text();
  if (commit != Peek(*web)["metadata"]["annotations"]["commit"].text()) return;
  const std::string image = Peek(*web)["spec"]["template"]["containers"].items().at(0)["image"].text();
  if (!image.ends_with(":" + commit)) rolled_back_commit_ = commit;
  require(commit != rolled_back_commit_ || !image.ends_with(":" + commit),
          "a commit that was rolled back is not applied again", commit);
}

void DeliveryScenario::expect_site_to_follow() {
  send("PATCH", Sync::info().path("default") + "/site", {}, "{spec: {paused: false}}");
  push_commit(Quality::good);
  const std::string head = std::to_string(repository_.head());
  await<Workload>("the last commit runs", "web", [&](const Workload& web) {
    return web.spec.replica_template.containers.at(0).image == "app:" + head && web.status.holds("Ready") != nullptr &&
           web.status.observed_generation == web.meta.generation && !web.status.rollout.is_under_way();
  });
  await<Sync>("the Sync comes to rest", "site",
              [&](const Sync& sync) { return sync.status.commit == head && sync.status.phase == SyncPhase::synced; });

  send("PATCH", Workload::info().path("default") + "/web", {}, "{spec: {replicas: 4}}");
  pass(15s);
  if (has_failed()) return;
  const Workload& web = *world_.state()->get<Workload>("default", "web");
  const Sync& sync = *world_.state()->get<Sync>("default", "site");
  require(web.status.desired == (heals_drift_ ? 2 : 4), "drift is undone only if that was asked for", object_text(web));
  require(sync.status.phase == (heals_drift_ ? SyncPhase::synced : SyncPhase::drifted), "drift is told",
          object_text(sync));
}

}  // namespace drover::sim
