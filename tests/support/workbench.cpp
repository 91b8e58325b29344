#include "support/workbench.hpp"

#include "controllers/scaling/scale_requests.hpp"
#include "dispatcher/reports.hpp"

namespace drover {

json::object workload_document(std::string_view name, std::string_view spec, std::string_view container,
                               std::string_view volumes) {
  json::value main = yaml("{name: main, image: app}");
  merge_patch(main, yaml(fmt::format("{{{}}}", container)));
  json::object document =
      yaml(fmt::format("{{apiVersion: drover.dev/v1, kind: Workload, metadata: {{name: {}}}, spec: {{{}}}}}", name,
                       spec))
          .as_object();
  json::object& replica_template = object_at(object_at(document, "spec"), "template");
  array_at(replica_template, "containers").push_back(main);
  replica_template["volumes"] = yaml(fmt::format("[{}]", volumes));
  return document;
}

void Workbench::reopen() {
  if (cluster_) (void)loop.run(cluster_->durable());
  cluster_.reset();
  cluster_ = std::make_unique<Cluster>(loop, store, test_key, Random(++openings_));
  must(loop.run(cluster_->open()));
}

Workbench& Workbench::nodes(std::int64_t count, std::int64_t cpus) {
  NodeStatus status{.phase = NodePhase::ready, .agent_protocol = wire::protocol_version};
  status.capacity = status.allocatable = Resources{cpus * 1000, std::int64_t{8} << 30, 100'000}.amounts();
  change([&](Transaction& transaction) {
    for (std::int64_t i = 0; i < count; ++i) record_report(transaction, fmt::format("n{}", ++nodes_), {status});
  });
  return *this;
}

Workbench& Workbench::patch_node(std::string_view name, std::string_view patch) {
  change([&](Transaction& transaction) {
    must(patch_object(transaction, *state().get<Node>("", name), yaml(patch).as_object()));
  });
  return *this;
}

Workbench& Workbench::report_node(const std::string& name, const std::function<void(NodeStatus&)>& edit) {
  const NodeStatus& known = state().get<Node>("", name)->status;
  NodeStatus status{.phase = NodePhase::ready, .capacity = known.capacity, .allocatable = known.allocatable};
  status.agent_protocol = known.agent_protocol;
  edit(status);
  change([&](Transaction& transaction) { record_report(transaction, name, {status}); });
  return *this;
}

Workbench& Workbench::lose(std::string_view node, Duration silence) {
  change([&](Transaction& transaction) { record_silence(transaction, *state().get<Node>("", node), silence, false); });
  return *this;
}

Result<std::vector<Admitted>> Workbench::try_apply(std::vector<json::object> documents) {
  Transaction transaction(*cluster_);
  TRY_LET(admitted, apply_documents(transaction, std::move(documents), "default"));
  TRY(transaction.commit());
  return admitted;
}

Summary Workbench::apply(std::string_view name, std::string_view spec, std::string_view container,
                         std::string_view volumes) {
  must(try_apply({workload_document(name, spec, container, volumes)}));
  return reconcile(name);
}

Summary Workbench::reconcile(std::string_view name) {
  // So that replicas made by different calls differ in age.
  loop.run_for(1ms);
  Summary summary;
  change([&](Transaction& transaction) {
    summary = drover::reconcile(transaction, "default", std::string(name)).summary;
  });
  return summary;
}

void Workbench::report(const Replica& replica, ReplicaStatus status) {
  const wire::Report news{.replicas = {{replica.meta.uid, replica.meta.ns, replica.meta.name, std::move(status)}}};
  change([&](Transaction& transaction) { record_report(transaction, replica.spec.node, news); });
}

void Workbench::nodes_comply() {
  for (const ObjectPtr& object : state().list(Replica::info())) {
    const Replica& replica = *object->as<Replica>();
    if (!replica.is_placed() || !state().get<Node>("", replica.spec.node)->is_ready()) continue;
    if (replica.is_terminating()) {
      report(replica, {Phase::stopped});
    } else if (!replica.is_idle() && !replica.spec.reservation) {
      ReplicaStatus status{.phase = Phase::running,
                           .ready = true,
                           .containers = replica.status.containers,
                           .starts = replica.status.starts};
      if (status.containers.empty() || !status.containers.front().running)
        status.containers = {
            {.name = "main", .id = replica.meta.uid, .running = true, .ready = true, .started = loop.now()}};
      report(replica, std::move(status));
    }
  }
}

ScaleStatus Workbench::scale(std::string_view spec) {
  loop.run_for(1ms);
  const std::string name = fmt::format("scale-{}", cluster_->revision());
  const json::value document = yaml(fmt::format(
      "{{apiVersion: drover.dev/v1, kind: ScaleRequest, metadata: {{name: {}, namespace: default}}, spec: {{{}}}}}",
      name, spec));
  change([&](Transaction& transaction) {
    const Admitted made = must(create_object(transaction, ScaleRequest::info(), document.as_object()));
    must(begin_scale(transaction, *made.object->as<ScaleRequest>(), {}));
  });
  return state().get<ScaleRequest>("default", name)->status;
}

void Workbench::settle_all() {
  for (std::int64_t before = -1; before != cluster_->revision();) {
    before = cluster_->revision();
    nodes_comply();
    std::vector<ObjectPtr> all = state().list(Workload::info(), "default");
    std::ranges::stable_sort(all, {}, [&](const ObjectPtr& one) { return state().priority_of(*one->as<Workload>()); });
    for (const ObjectPtr& one : all) reconcile(one->meta.name);
  }
}

Summary Workbench::settle(std::string_view name) {
  while (true) {
    const std::int64_t before = cluster_->revision();
    nodes_comply();
    Summary summary = reconcile(name);
    if (cluster_->revision() == before) return summary;
  }
}

std::vector<const Replica*> Workbench::replicas(std::string_view name) const {
  const ReplicaSet& all = state().replicas_of(workload(name)).all;
  return {all.begin(), all.end()};
}

NameMap<std::int64_t> Workbench::spread(std::string_view name) const {
  NameMap<std::int64_t> counts;
  for (const Replica* replica : replicas(name)) {
    if (!replica->is_stopping()) ++counts[replica->spec.node];
  }
  return counts;
}

Strings Workbench::events(std::string_view name, std::string_view reason) const {
  Strings messages;
  for (const ObjectPtr& object : state().list(Event::info())) {
    const Event& event = *object->as<Event>();
    if (event.subject.name == name && event.reason == reason) messages.push_back(event.message);
  }
  return messages;
}

std::string blocked_reasons_of(const Summary& summary) {
  Strings messages;
  for (const BlockedReason& blocked_reason : summary.blocked_reasons) messages.push_back(blocked_reason.message);
  return join(messages, " ");
}

}  // namespace drover
