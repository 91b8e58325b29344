#include "cluster/kinds/upload.hpp"

#include <set>

#include "cluster/kinds/registry.hpp"
#include "state/indexes/uploads.hpp"

namespace drover {
namespace {

const ObjectSet<Job>& jobs_mounting(const State& state, const Upload& upload) {
  return state.index<UploadUserIndex>().of(upload.meta.ns, upload.meta.name);
}

class UploadStrategy final : public StrategyFor<Upload> {
 public:
  KindTraits traits() const override {
    return {.spec_changes = SpecChanges::never,
            .owners = Owners::none,
            .apply_refusal = "an Upload is made by drover run --upload"};
  }

  /// Until a Job mounts an Upload, anyone in the namespace can delete it and make another of its name. A name that ends
  /// in a hash vouches for the files, so that they cannot be swapped under the user who is about to run them.
  void validate_relations(const State& /*state*/, const Caller& /*caller*/, const Upload& upload,
                          ValidationErrors& faults) const override {
    const std::string hash = UploadPart::name_for(encode(upload.spec.parts));
    const std::vector<std::string_view> words = split(upload.meta.name, '.');
    if (words.size() > 1 && words.back().size() == hash.size() && words.back() != hash)
      faults.add("metadata.name", fmt::format("it ends in the hash of other parts; that of these is {}", hash));
  }

  Result<> remove(Transaction& transaction, const Upload& upload, DeleteOptions /*options*/) const override {
    if (const ObjectSet<Job>& jobs = jobs_mounting(transaction.state(), upload); !jobs.empty())
      return fail(Code::conflict, "{} is mounted by {}, and goes when that is deleted", upload.title(),
                  (*jobs.begin())->title());
    finish_deletion(transaction, upload);
    return {};
  }

  void after_erase(Transaction& transaction, const Upload& upload) const override {
    const State& state = transaction.state();
    for (const PartReference& reference : upload.spec.parts) {
      const auto* part = state.get<UploadPart>(upload.meta.ns, reference.hash);
      if (part != nullptr && !state.index<UploadPartIndex>().is_listed(upload.meta.ns, reference.hash))
        transaction.erase(*part);
    }
  }

  Cells cells(const Upload& upload, const RowContext& context) const override {
    const ObjectSet<Job>& jobs = jobs_mounting(context.state, upload);
    std::string users = jobs.empty() ? "" : (*jobs.begin())->meta.name;
    if (jobs.size() > 1) users += fmt::format(" and {} more", jobs.size() - 1);
    return {{"Files", std::to_string(upload.spec.files)},
            {"Size", fmt::format("{}Ki", (upload.spec.size() + 1023) / 1024)},
            {"Jobs", users}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<Upload> /*unused*/) { return instance_of<UploadStrategy>(); }

const KindStrategy& strategy_for(std::type_identity<UploadPart> /*unused*/) {
  return instance_of<StrategyFor<UploadPart>>();
}

Strings missing_parts_of(const State& state, const Upload& upload) {
  std::set<std::string> missing;
  for (const PartReference& part : upload.spec.parts) {
    if (state.get<UploadPart>(upload.meta.ns, part.hash) == nullptr) missing.insert(part.hash);
  }
  return {missing.begin(), missing.end()};
}

void check_uploads_exist(const State& state, const Job& job, ValidationErrors& faults) {
  for (const std::string& name : job.spec.replica_template.upload_names()) {
    const auto* upload = state.get<Upload>(job.meta.ns, name);
    if (upload == nullptr) {
      faults.add("spec.template.volumes",
                 fmt::format("there is no Upload {}; drover run --upload makes one", quote(name)));
    } else if (!missing_parts_of(state, *upload).empty()) {
      faults.add("spec.template.volumes", fmt::format("the Upload {} has not been sent whole", quote(name)));
    }
  }
}

void refuse_uploads(const Template& replica_template, ValidationErrors& faults) {
  if (!replica_template.upload_names().empty()) faults.add("spec.template.volumes", "only a Job can mount an Upload");
}

void free_if_unused(Transaction& transaction, std::string_view ns, std::string_view upload) {
  const auto* found = transaction.state().get<Upload>(ns, upload);
  if (found != nullptr && jobs_mounting(transaction.state(), *found).empty()) finish_deletion(transaction, *found);
}

}  // namespace drover
