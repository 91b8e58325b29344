#include "cluster/deletion.hpp"
#include "cluster/events.hpp"
#include "model/config.hpp"
#include "state/indexes/events.hpp"
#include "support/workbench.hpp"

namespace drover {
namespace {

json::object map_document(std::string_view name, std::string_view data = "") {
  return yaml(fmt::format("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {}}}, data: {{{}}}}}", name, data))
      .as_object();
}

}  // namespace

TEST(Transaction, LeavesNoTraceUnlessItIsCommitted) {
  Workbench bench;
  bench.nodes(2).apply("web", "replicas: 3", "resources: {requests: {cpu: 1}}");
  const std::int64_t before = bench.cluster().revision();
  {
    Transaction transaction(bench.cluster());
    must(delete_object(transaction, bench.workload("web"), {.force = true}));
    EXPECT_THAT(bench.state().list(Revision::info()), IsEmpty());
  }
  EXPECT_EQ(bench.cluster().revision(), before);
  EXPECT_THAT(bench.spread("web"), ElementsAre(Pair("n1", 2), Pair("n2", 1)));
  EXPECT_EQ(bench.state().node("n1")->used.cpu_millis, 2000);
}

TEST(Transaction, IsOneStepOfTheVersionForEachObjectThatDiffers) {
  Workbench bench;
  const std::int64_t before = bench.cluster().revision();
  bench.change([](Transaction& transaction) {
    const Object& kept =
        *must(create_object(
                  transaction, ConfigMap::info(),
                  yaml("{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: default}}").as_object()))
             .object;
    transaction.edit(kept, [](Object& next) { next.meta.labels.edit()["x"] = "y"; });
    ConfigMap passing;
    passing.meta = {"b", "default"};
    transaction.erase(transaction.create(passing));
  });
  EXPECT_EQ(bench.cluster().revision(), before + 1);
}

TEST(Cluster, GroupsCommitsAndShowsWatchersOnlyWhatIsDurable) {
  Workbench bench;
  must(bench.loop.run(bench.cluster().durable()));
  const std::int64_t commits = bench.store.commits;
  const std::int64_t seen = bench.cluster().history().latest();
  for (const char* name : {"a", "b", "c"}) must(bench.try_apply({map_document(name)}));

  EXPECT_THAT(must(bench.cluster().history().after(seen, 10)), IsEmpty());
  must(bench.loop.run(bench.cluster().durable()));
  EXPECT_THAT(must(bench.cluster().history().after(seen, 10)), SizeIs(3));
  EXPECT_EQ(bench.store.commits, commits + 1);
}

TEST(Cluster, AfterAWriteWithAnUnknownOutcomeItBelievesTheStore) {
  for (const auto fault : {MemoryStore::Fault::lose_write, MemoryStore::Fault::lose_answer}) {
    Workbench bench;
    must(bench.loop.run(bench.cluster().durable()));
    bench.store.next_fault = fault;
    must(bench.try_apply({map_document("m")}));

    EXPECT_THAT(error_of(bench.loop.run(bench.cluster().durable())), HasSubstr("the store failed"));
    EXPECT_THAT(error_of(bench.try_apply({map_document("meanwhile")})), HasSubstr("the store failed"));
    bench.loop.run_for(2s);
    EXPECT_THAT(bench.state().list(ConfigMap::info()), SizeIs(fault == MemoryStore::Fault::lose_answer ? 1 : 0));
    EXPECT_TRUE(bench.try_apply({map_document("after")}));
  }
}

TEST(Cluster, ASealedSecretDoesNotOpenUnderAnotherName) {
  Workbench bench;
  must(bench.try_apply({yaml("{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {k: v}}").as_object()}));
  bench.reopen();
  bench.store.records["/secrets/default/b"] = bench.store.records.at("/secrets/default/a");

  Cluster other(bench.loop, bench.store, test_key, Random(1));
  EXPECT_EQ(error_of(bench.loop.run(other.open())),
            R"(the store is damaged at "/secrets/default/b": it does not open with this cluster key)");
}

TEST(History, DropsOldChangesAndSaysSo) {
  History history;
  for (std::int64_t revision = 1; revision <= 15'000; ++revision) history.append({{nullptr, nullptr, revision}});

  EXPECT_EQ(must(history.after(5000, 2)).back().revision, 5002);
  EXPECT_EQ(history.after(4000, 1).error().code, Code::expired);
  EXPECT_EQ(history.after(15'001, 1).error().code, Code::expired);
}

TEST(History, KeepsNoMoreBytesThanItsCapacity) {
  const auto large = std::make_shared<ConfigMap>();
  large->note_stored_size(History::capacity / 4);
  History history;
  for (std::int64_t revision = 1; revision <= 10; ++revision) history.append({{large, large, revision}});

  EXPECT_THAT(must(history.after(5, 10)), SizeIs(5));  // The last batch, and four before it.
  EXPECT_EQ(history.after(4, 10).error().code, Code::expired);
}

TEST(Events, RepeatsAreCountedAndTheRestAreBoundedInNumberAndAge) {
  Workbench bench;
  const Object& subject = *bench.state().get<Namespace>("", "default");
  const auto record = [&](std::string_view message) {
    bench.change(
        [&](Transaction& transaction) { record_event(transaction, subject, Severity::normal, "Test", message); });
  };
  record("same");
  record("same");
  EXPECT_EQ((*bench.state().index<EventIndex>().own().begin())->count, 2);

  bench.loop.run_for(1s);
  for (std::size_t i = 0; i < most_events; ++i) record(std::to_string(i));
  EXPECT_EQ(bench.state().index<EventIndex>().own().size(), most_events);
  EXPECT_EQ((*bench.state().index<EventIndex>().own().begin())->count, 1);

  bench.loop.run_for(event_lifetime);
  bench.change([](Transaction& transaction) { trim_events(transaction); });
  EXPECT_EQ(bench.state().index<EventIndex>().own().size(), 0);
}

TEST(Apply, ASecretsKeysAreTrackedAndItsValuesAreNot) {
  Workbench bench;
  const auto apply = [&](std::string_view body) {
    must(bench.try_apply(
        {yaml(fmt::format("{{apiVersion: v1, kind: Secret, metadata: {{name: s}}, {}}}", body)).as_object()}));
    return *bench.state().get<Secret>("default", "s");
  };
  EXPECT_EQ(apply("stringData: {a: one, b: two}").meta.annotations.begin()->second,
            R"({"data":{"a":{},"b":{}},"metadata":{}})");
  EXPECT_THAT(apply("data: {a: eA==}").data, ElementsAre(Pair("a", Bytes{"x"})));
}

TEST(Admission, UsersCannotWriteWhatDroverWrites) {
  Workbench bench;
  bench.nodes(2).apply("web");
  Transaction transaction(bench.cluster());
  const Replica& replica = *bench.replicas("web")[0];

  EXPECT_THAT(error_of(patch_object(transaction, replica, yaml("{spec: {node: n2}}").as_object())),
              HasSubstr("Drover writes this"));
  EXPECT_THAT(error_of(patch_object(transaction, replica, yaml("{metadata: {ownerReferences: null}}").as_object())),
              HasSubstr("Drover writes this"));
  EXPECT_EQ(must(patch_object(transaction, replica, yaml("{status: {ready: true}}").as_object())).outcome,
            Outcome::unchanged);
  EXPECT_THAT(error_of(delete_object(transaction, *bench.state().revision_of(replica).revision)),
              HasSubstr("is in use"));
}

TEST(Admission, ASelectorCannotBeChangedToLetGoOfItsReplicas) {
  Workbench bench;
  const auto tracked = [](std::string_view name, char track) {
    return workload_document(name,
                             fmt::format("selector: {{track: {0}}}, template: {{labels: {{track: {0}}}}}", track));
  };
  must(bench.try_apply({tracked("x", 'a'), tracked("y", 'b')}));
  // With no replicas yet they can even swap, since overlap is judged on the whole change.
  must(bench.try_apply({tracked("x", 'b'), tracked("y", 'a')}));
  bench.reconcile("x");

  EXPECT_THAT(error_of(bench.try_apply({tracked("x", 'c')})), HasSubstr("would no longer match 1 running replica"));
}

TEST(Admission, AKindWithNoStatusRefusesOne) {
  json::object map = map_document("m");
  map["status"] = 1;
  EXPECT_THAT(error_of(Workbench().try_apply({map})), HasSubstr(R"(unknown field "status")"));
}

TEST(Deletion, AStraysRevisionOutlivesTheWorkloadAndGoesWithTheStray) {
  Workbench bench;
  bench.nodes(1).apply("web");
  bench.change(
      [&](Transaction& transaction) { must(delete_object(transaction, bench.workload("web"), {.orphan = true})); });
  bench.reopen();
  EXPECT_THAT(bench.state().list(Revision::info()), SizeIs(1));

  bench.change([&](Transaction& transaction) {
    must(delete_object(transaction, **bench.state().orphans_in("default").all.begin()));
  });
  bench.settle("");
  EXPECT_THAT(bench.state().list(Revision::info()), IsEmpty());
}

TEST(Cluster, HasItsDefaultNamespaceEvenIfTheWriteOfThatWasLost) {
  SimulatedLoop loop;
  MemoryStore store;
  Cluster cluster(loop, store, test_key, Random(1));
  must(loop.run(cluster.open()));
  store.next_fault = MemoryStore::Fault::lose_write;
  EXPECT_FALSE(loop.run(cluster.durable()));
  loop.run_for(5s);
  EXPECT_NE(cluster.state().get<Namespace>("", "default"), nullptr);
}

}  // namespace drover
