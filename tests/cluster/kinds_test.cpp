#include "cluster/kinds/strategy.hpp"
#include "model/config.hpp"
#include "support/workbench.hpp"

namespace drover {
namespace {

/// The names of the kinds that are served, are not OAM's, and meet `test`.
template <class Test>
Strings core_kinds_where(Test test) {
  Strings names;
  const Kinds kinds;
  for (const Kind* kind : kinds.served()) {
    if (!kind->is_of_oam() && test(*kind)) names.push_back(kind->name);
  }
  return names;
}

Strings kinds_closed_to(const Caller& caller, Verb verb) {
  return core_kinds_where([&](const Kind& kind) { return !authorize(caller, verb, kind, "team", "team"); });
}

}  // namespace

TEST(KindStrategies, EveryKindHasOne) {
  const Kinds kinds;
  for (const Kind* kind : kinds.all()) EXPECT_NE(find_strategy(*kind), nullptr) << kind->name;

  const Kind unlisted{"drover.dev", "v1", "Unlisted", "unlisted", {}, true, "", ConfigMap::make};
  EXPECT_EQ(find_strategy(unlisted), nullptr);
}

TEST(KindStrategies, EveryServedKindNamesItsColumnsFromAnEmptyObject) {
  const State state;
  const std::any no_tallies;
  const auto has_no_columns = [&](const Kind& kind) {
    return strategy_of(kind).cells(*make_object(kind), {state, Time(), no_tallies}).empty();
  };
  EXPECT_THAT(core_kinds_where(has_no_columns), IsEmpty());
}

TEST(KindStrategies, KeepSecretsFromViewersAndTokensFromAllButAdmins) {
  EXPECT_THAT(kinds_closed_to({Role::viewer, "", "v"}, Verb::read),
              UnorderedElementsAre("Secret", "IdentityProvider", "User", "Token", "BackupTarget", "Notifier"));
  EXPECT_THAT(
      kinds_closed_to({Role::project, "team", "p"}, Verb::read),
      UnorderedElementsAre("Node", "IdentityProvider", "User", "Token", "ClusterNetwork", "BackupTarget", "Server"));
}

TEST(KindStrategies, KeepProjectsFromWritingWhatBindsThem) {
  EXPECT_THAT(kinds_closed_to({Role::project, "team", "p"}, Verb::write),
              UnorderedElementsAre("Namespace", "Node", "Quota", "IdentityProvider", "User", "Token", "ClusterNetwork",
                                   "CatalogEntry", "CustomResourceDefinition", "BackupTarget", "Server"));
}

TEST(KindStrategies, LetUsersMakeAllButWhatDroverMakes) {
  Workbench bench;
  const auto is_refused = [&](const Kind& kind) {
    Transaction never_committed(bench.cluster());
    return error_of(create_object(never_committed, kind, {})).starts_with("Drover makes each");
  };
  EXPECT_THAT(core_kinds_where(is_refused), UnorderedElementsAre("Node", "Replica", "Revision", "Batch", "Stack",
                                                                 "CatalogEntry", "VolumeTransfer", "Server"));
}

TEST(Records, OnlyThoseThatHoldSecretsAreSealed) {
  const RecordCodec codec(test_key);
  const Kinds kinds;
  Strings sealed;
  for (const Kind* kind : kinds.all()) {
    const ObjectPtr object = make_object(*kind);
    if (codec.record_of(*object).value != object_text(*object)) sealed.push_back(kind->name);
  }
  EXPECT_THAT(sealed, ElementsAre("Secret", "Pin", "UploadPart", "IdentityProvider"));
}

}  // namespace drover
