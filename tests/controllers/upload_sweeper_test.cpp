#include "controllers/upload_sweeper.hpp"

#include "model/job.hpp"
#include "model/upload.hpp"
#include "support/workbench.hpp"

namespace drover {
namespace {

void add_upload_of(Transaction& transaction, const std::string& name, const Strings& contents) {
  Upload upload;
  upload.meta = {name, "default"};
  for (const std::string& bytes : contents) {
    UploadPart part;
    part.meta = {UploadPart::name_for(bytes), "default"};
    part.data.raw = bytes;
    upload.spec.parts.push_back({part.meta.name, std::ssize(bytes)});
    if (transaction.state().get<UploadPart>("default", part.meta.name) == nullptr) transaction.create(std::move(part));
  }
  transaction.create(std::move(upload));
}

}  // namespace

TEST(UploadSweeper, FreesAnUploadThatNoJobCameForButNotThePartsThatAnotherHas) {
  Workbench bench;
  bench.change([](Transaction& transaction) {
    add_upload_of(transaction, "abandoned", {"shared", "own"});
    add_upload_of(transaction, "mounted", {"shared"});
    Job job;
    job.meta = {"train", "default"};
    job.spec.replica_template.volumes.push_back({.name = "code", .upload = NamedVolume{"mounted"}});
    transaction.create(std::move(job));
  });
  const UploadSweeper sweeper(bench.cluster());
  const State& state = bench.state();

  bench.loop.run_for(upload_patience - 1min);
  EXPECT_NE(state.get<Upload>("default", "abandoned"), nullptr);

  bench.loop.run_for(10min);
  EXPECT_EQ(state.get<Upload>("default", "abandoned"), nullptr);
  EXPECT_EQ(state.get<UploadPart>("default", UploadPart::name_for("own")), nullptr);
  EXPECT_NE(state.get<Upload>("default", "mounted"), nullptr);
  EXPECT_NE(state.get<UploadPart>("default", UploadPart::name_for("shared")), nullptr);
}

}  // namespace drover
