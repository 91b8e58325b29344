#include "cluster/deletion.hpp"
#include "controllers/workloads/rollouts.hpp"
#include "model/config.hpp"
#include "state/inputs.hpp"
#include "support/workbench.hpp"

namespace drover {
namespace {

/// `web` runs v1 with the password "leaked".
class GoingBack : public testing::Test {
 protected:
  GoingBack() {
    bench.nodes(1);
    set_password("leaked");
    apply("v1");
    bench.settle("web");
  }

  void set_password(std::string_view password) {
    must(bench.try_apply(
        {yaml(fmt::format("{{apiVersion: v1, kind: Secret, metadata: {{name: db}}, stringData: {{password: {}}}}}",
                          password))
             .as_object()}));
  }

  void apply(std::string_view image) {
    bench.apply("web", "rollout: {verify: 0s, deadline: 10s}",
                fmt::format("image: {}, envFrom: [{{secretRef: {{name: db}}}}]", image));
  }

  void miss_the_deadline() {
    for (const Duration pause : {11s, 4s}) {
      bench.loop.run_for(pause);
      bench.reconcile("web");
    }
  }

  Result<> undo(UndoSecrets secrets) {
    Transaction transaction(bench.cluster());
    TRY(undo_rollout(transaction, bench.workload("web"), std::nullopt, secrets));
    return transaction.commit();
  }

  /// The image and the password that new replicas get.
  std::string wanted() const {
    const Revision& revision = *bench.state().revision("default", bench.workload("web").status.revision).revision;
    return fmt::format("{} {}", revision.spec.replica_template.containers.at(0).image,
                       pinned_values(bench.state(), revision).values.at("secret/db").at("password").raw);
  }

  Workbench bench;
};

}  // namespace

TEST_F(GoingBack, AFailedRolloutKeepsTheRotatedPassword) {
  set_password("rotated");
  apply("v2");
  miss_the_deadline();
  EXPECT_EQ(wanted(), "v1 rotated");
  bench.settle("web");
  EXPECT_EQ(bench.workload("web").status.rollout.phase, RolloutPhase::complete);
}

TEST_F(GoingBack, AFailedRotationIsHeldUntilSomeoneAsksForTheOldPassword) {
  set_password("rotated");
  bench.reconcile("web");
  miss_the_deadline();
  EXPECT_EQ(wanted(), "v1 rotated");
  EXPECT_EQ(bench.workload("web").status.rollout.phase, RolloutPhase::failed);
  EXPECT_EQ(bench.workload("web").status.ready, 1);
  EXPECT_THAT(error_of(undo(UndoSecrets::keep_todays)), HasSubstr("--secrets"));

  must(undo(UndoSecrets::bring_back));
  EXPECT_EQ(wanted(), "v1 leaked");
}

TEST_F(GoingBack, UndoDoesNotBringBackADeletedSecretUnasked) {
  apply("v2");
  bench.settle("web");
  bench.change(
      [&](Transaction& transaction) { must(delete_object(transaction, *bench.state().get<Secret>("default", "db"))); });
  EXPECT_THAT(error_of(undo(UndoSecrets::keep_todays)), HasSubstr(R"(the Secret "db" does not exist)"));
  must(undo(UndoSecrets::bring_back));
  EXPECT_EQ(wanted(), "v1 leaked");
}

}  // namespace drover
