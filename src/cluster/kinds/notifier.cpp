#include "cluster/access/tenant_terms.hpp"
#include "cluster/kinds/registry.hpp"

namespace drover {
namespace {

class NotifierStrategy final : public StrategyFor<Notifier> {
 public:
  /// Its URL is often all that it takes to post to a chat.
  KindTraits traits() const override {
    return {.owners = Owners::none,
            .largest_size = 32U << 10U,
            .readers = Readers::namespace_members_but_viewers,
            .records_author = true};
  }

  void complete(const Transaction& transaction, Notifier& next, const Notifier* current,
                ValidationErrors& /*faults*/) const override {
    if (current == nullptr) next.status.through = transaction.now();
  }

  void validate_relations(const State& state, const Caller& caller, const Notifier& notifier,
                          ValidationErrors& faults) const override {
    const NotifierSpec& spec = notifier.spec;
    if (!notifier.meta.by_project) return;
    if (const UrlReceiver* receiver = spec.url_receiver())
      check_project_url(state, caller, notifier, spec.slack ? "spec.slack.url" : "spec.webhook.url", receiver->url,
                        faults);
    if (std::ranges::count(spec.topics, NotifierTopic::node_lost) > 0)
      faults.warn("spec.events", "only an admin's Notifier is told of nodes");
  }

  Result<> authorize_change(const Caller& caller, const Notifier& notifier) const override {
    return notifier.spec.covers_all_namespaces ? forbid(caller, "change a Notifier of all namespaces") : Result<>();
  }

  Cells cells(const Notifier& notifier, const RowContext& context) const override {
    const NotifierStatus& status = notifier.status;
    std::string receiver = notifier.spec.slack ? "slack" : "webhook";
    if (notifier.spec.email) receiver = join_some(notifier.spec.email->to);
    return {{"To", receiver},
            {"Status", status.failure.empty() ? "Ready" : "Failing"},
            {"Last sent", status.sent == Time() ? "never" : format_age(std::max(context.now - status.sent, 0ms))},
            {"Message", status.failure}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<Notifier> /*unused*/) { return instance_of<NotifierStrategy>(); }

}  // namespace drover
