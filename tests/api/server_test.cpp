#include "server/server.hpp"

#include "model/definition.hpp"
#include "support/workbench.hpp"

namespace drover {
namespace {

constexpr const char* gadgets = "/apis/example.test/v1/namespaces/default/gadgets";

constexpr const char* gadget_definition = R"({apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: gadgets.example.test}, spec: {group: example.test, scope: Namespaced, names: {plural: gadgets, kind: Gadget},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {x-kubernetes-preserve-unknown-fields: true}}}]}})";

json::value ask(Workbench& bench, Server& server, std::string method, std::string path, std::string_view body = "") {
  const HttpRequest request{std::move(method), std::move(path), {}, {}, body.empty() ? "" : to_json(yaml(body))};
  return must(parse_json(bench.loop.run(server.answer(request)).body));
}

}  // namespace

TEST(Server, ServesAndStoresAKindThatItLearnsWhileRunning) {
  Workbench bench;
  {
    Server server(bench.cluster());
    EXPECT_EQ(ask(bench, server, "GET", gadgets).at("code"), 404);
    ask(bench, server, "POST", Definition::info().path(), gadget_definition);
    ask(bench, server, "POST", gadgets,
        "{apiVersion: example.test/v1, kind: Gadget, metadata: {name: g}, spec: {any: [1, {thing: true}]}}");
    ask(bench, server, "PATCH", qualified(gadgets, "g"), "{status: {seen: 1}}");
    EXPECT_EQ(ask(bench, server, "GET", "/apis/example.test/v1").at("resources").at(0).at("kind"), "Gadget");
  }

  bench.reopen();
  Server server(bench.cluster());

  const json::value gadget = ask(bench, server, "GET", gadgets).at("items").at(0);
  EXPECT_EQ(gadget.at("spec"), yaml("{any: [1, {thing: true}]}"));
  EXPECT_EQ(gadget.at("status"), yaml("{seen: 1}"));
  EXPECT_EQ(gadget.at("metadata").at("generation"), 2);
}

TEST(Server, AnswersOnlyOnceTheWriteIsDurable) {
  Workbench bench;
  Server server(bench.cluster());
  bench.store.latency = 10s;
  ask(bench, server, "POST", "/api/v1/namespaces", "{apiVersion: v1, kind: Namespace, metadata: {name: team}}");

  EXPECT_TRUE(bench.store.records.contains("/namespaces//team"));
}

TEST(Server, GivesFreedRoomToTheMostImportantWorkloadThatWaits) {
  Workbench bench;
  const char* whole_node = "resources: {requests: {cpu: 4}}";
  const Server server(bench.cluster());
  must(bench.try_apply(
      {workload_document("a", "priority: 9", whole_node), workload_document("b", "priority: 1", whole_node)}));
  bench.loop.run_for(1s);
  bench.nodes(1).loop.run_for(1s);

  EXPECT_EQ(bench.workload("a").status.placed, 0);
  EXPECT_EQ(bench.workload("b").status.placed, 1);
}

TEST(Server, ANodeWhoseAgentDoesNotComeBackIsMarkedAfterTenSeconds) {
  Workbench bench;
  bench.nodes(1).reopen();
  const Server server(bench.cluster());

  bench.loop.run_for(9s);
  EXPECT_TRUE(bench.state().node("n1")->node->is_ready());
  bench.loop.run_for(2s);
  EXPECT_EQ(bench.state().node("n1")->node->status.message, "its agent has fallen silent");
}

}  // namespace drover
