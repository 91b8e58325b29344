#include "cluster/kinds/registry.hpp"

namespace drover {
namespace {

class UserStrategy final : public StrategyFor<User> {
 public:
  KindTraits traits() const override {
    return {.owners = Owners::none,
            .readers = Readers::admins,
            .is_written_only_by_admins = true,
            .affects_all_namespaces = true,
            .orphans_dependents = false};
  }

  void validate_relations(const State& state, const Caller& /*caller*/, const User& user,
                          ValidationErrors& faults) const override {
    for (const std::string& name : user.spec.namespaces) {
      const auto* ns = state.get<Namespace>("", name);
      if (ns == nullptr) faults.add("spec.namespaces", fmt::format("the namespace {} does not exist", quote(name)));
    }
    for (const ObjectPtr& other : user.spec.uid ? state.list(User::info()) : std::vector<ObjectPtr>()) {
      if (other->meta.name != user.meta.name && other->as<User>()->spec.uid == user.spec.uid)
        faults.warn("spec.uid",
                    fmt::format("{} has this uid too, so each can change the other's files", other->title()));
    }
  }

  /// A schedule would go on making Jobs for somebody who is gone.
  void before_erase(Transaction& transaction, const User& user) const override {
    for (const ObjectPtr& object : transaction.state().list(Job::info())) {
      const Job& job = *object->as<Job>();
      if (!job.spec.schedule || job.spec.schedule->paused || job.spec.user != user.meta.name) continue;
      transaction.edit(job, [](Job& next) {
        if (next.spec.schedule) next.spec.schedule->paused = true;
        ++next.meta.generation;
      });
    }
  }

  Cells cells(const User& user, const RowContext& /*context*/) const override {
    const std::optional<RunAs> run_as = user.run_as();
    return {{"Namespaces", user.spec.is_admin ? "all, as an admin" : join(user.spec.namespaces, ",")},
            {"Leads", join(user.spec.leads, ",")},
            {"UID", run_as ? std::to_string(run_as->uid) : ""},
            {"GID", run_as ? std::to_string(run_as->gid) : ""},
            {"Issuer", user.spec.issuer, true}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<User> /*unused*/) { return instance_of<UserStrategy>(); }

}  // namespace drover
