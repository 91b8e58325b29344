#include "cluster/access/hidden_variables.hpp"
#include "cluster/access/tenant_terms.hpp"
#include "cluster/kinds/registry.hpp"
#include "model/git_url.hpp"

namespace drover {
namespace {

constexpr Duration shortest_project_interval = 10s;

GitUrl::Transport transport_of(const Sync& sync) { return GitUrl::parse(sync.spec.url).value_or(GitUrl()).transport; }

class SyncStrategy final : public StrategyFor<Sync> {
 public:
  KindTraits traits() const override {
    return {.owners = Owners::none, .largest_size = 256U << 10U, .records_author = true};
  }

  void validate_relations(const State& state, const Caller& caller, const Sync& sync,
                          ValidationErrors& faults) const override {
    if (caller.is_project() && sync.spec.interval < shortest_project_interval)
      faults.add("spec.interval", "a project's must be 10s or more; a webhook makes it look at once");
    if (sync.meta.by_project && transport_of(sync) == GitUrl::Transport::http)
      check_project_url(state, caller, sync, "spec.url", sync.spec.url, faults);
  }

  Result<> authorize_change(const Caller& caller, const Sync& sync) const override {
    const GitUrl::Transport transport = transport_of(sync);
    if (transport == GitUrl::Transport::http || transport == GitUrl::Transport::ssh) return {};
    return forbid(caller, "have a Sync of a repository that is not reached by http, https or ssh");
  }

  ObjectPtr redacted(const Sync& sync) const override {
    const auto shown = std::make_shared<Sync>(sync);
    for (auto& [name, value] : shown->spec.arguments) value = hidden_value;
    shown->meta.annotations.erase(std::string(last_applied_annotation));
    return shown;
  }

  Cells cells(const Sync& sync, const RowContext& context) const override {
    const SyncStatus& status = sync.status;
    return {{"Status", std::string(sync.standing())},
            {"Commit", short_commit(status.commit)},
            {"Applied", status.applied == Time() ? "never" : format_age(std::max(context.now - status.applied, 0ms))},
            {"Ref", sync.spec.ref},
            {"URL", sync.spec.url},
            {"Author", status.author.in_words(), true},
            {"Message", status.message, true}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<Sync> /*unused*/) { return instance_of<SyncStrategy>(); }

}  // namespace drover
