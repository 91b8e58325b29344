#include "server/leadership.hpp"

#include "base/log.hpp"
#include "store/etcd_store.hpp"

namespace drover {
namespace {

constexpr Duration follow_period = 200ms;
/// A server with no vote leaves the lead to the voters for this many periods.
constexpr std::int64_t periods_of_deference = 10;

std::unique_ptr<Cluster> cluster_on(const ServerContext& context, Store& store) {
  auto cluster = std::make_unique<Cluster>(context.loop, store, context.cluster_key.current(), Random::from_system());
  cluster->open_key_rings_with([&key = context.cluster_key](std::string_view ring) { return key.take_from(ring); });
  return cluster;
}

bool lacks_vote(const State& state, const std::string& name) {
  const auto* server = state.get<ClusterServer>("", name);
  return server != nullptr && (server->status.role == StoreRole::spare || server->status.role == StoreRole::learner);
}

Task<Result<>> take_lead(const ServerContext& context, const std::shared_ptr<Term>& term) {
  CO_TRY(co_await term->cluster->open([&] { return context.guard.first_contents(*term->cluster); }));
  context.guard.note_store();
  CO_TRY(context.prepare(*term->cluster));
  term->server = std::make_unique<Server>(*term->cluster, context.settings);
  context.front.lead(term);
  co_return {};
}

Task<Result<>> hold_lead(Election& election) { co_return Failure(co_await election.hold()); }

Task<Result<>> lead_for_good(const ServerContext& context, std::shared_ptr<Term> term,
                             std::function<void()> on_leading) {
  CO_TRY(co_await take_lead(context, term));
  on_leading();
  co_await forever();
  co_return {};
}

}  // namespace

Task<Result<std::shared_ptr<Term>>> lead_alone(const ServerContext& context, std::shared_ptr<Store> store,
                                               bool may_end) {
  const auto term = std::make_shared<Term>(Term{.store = std::move(store), .may_end = may_end});
  term->cluster = cluster_on(context, *term->store);
  CO_TRY(co_await take_lead(context, term));
  co_return term;
}

void LeaderCandidate::announce(Standing standing, std::string words) {
  standing_ = standing;
  if (words != last_logged_) log::info("{}", words);
  last_logged_ = std::move(words);
}

Task<Result<bool>> LeaderCandidate::follow_once() {
  // First, so that a server that cannot read the store never stands.
  CO_TRY(co_await term_->cluster->catch_up());
  if (term_->cluster->identity().id.empty()) {
    CO_TRY(context_.guard.check_may_be_empty());
  } else {
    context_.guard.note_store();
  }
  // If such a server led, its loss would cost an election, and two servers would fail more often than one.
  const bool defers = lacks_vote(term_->cluster->state(), name_) && vacancies_ < periods_of_deference;
  CO_TRY_LET(leader, co_await (defers ? term_->election->look() : term_->election->campaign()));
  vacancies_ = defers && !leader ? vacancies_ + 1 : 0;
  if (!leader) co_return !defers;
  // A leader with this address is an earlier term of this server, which has not run out yet.
  if (!address_.empty() && leader->address == address_) {
    context_.front.go_leaderless("an election is under way");
  } else {
    context_.front.follow(term_, *leader);
    announce(Standing::following, "following the leader at " + leader->address);
  }
  co_return false;
}

Task<Result<>> LeaderCandidate::serve_term() {
  term_ = std::make_shared<Term>(Term{std::make_unique<Election>(context_.loop, etcd_, address_)});
  term_->store = std::make_unique<EtcdStore>(context_.loop, etcd_, *term_->election);
  term_->cluster = cluster_on(context_, *term_->store);
  for (Result<bool> has_won = false; has_won != true; has_won = co_await follow_once()) {
    if (!has_won && has_won.error().code != Code::unavailable && has_won.error().code != Code::conflict)
      co_return Failure(has_won.error());
    if (!has_won) {
      const std::string why = "etcd is out of reach or has no quorum: " + has_won.error().message;
      context_.front.go_leaderless(why);
      if (standing_ != Standing::without_etcd) announce(Standing::without_etcd, why);
    }
    if (std::exchange(has_campaigned_, true)) co_await sleep(follow_period);
  }
  co_return co_await race(hold_lead(*term_->election),
                          lead_for_good(context_, term_, [this] { announce(Standing::leading, "leading"); }));
}

Task<> LeaderCandidate::step_down(std::string why) {
  if (!term_) co_return;
  const std::shared_ptr<Term> term = std::exchange(term_, nullptr);
  term->cluster->close(
      {Code::unavailable, "this server has lost the lead, so a change may or may not have been made: " + why});
  context_.front.go_leaderless(std::move(why));
  co_await term->election->resign();
}

Task<Result<int>> LeaderCandidate::run() {
  while (true) {
    const Error end = (co_await serve_term()).error();
    co_await step_down(end.message);
    if (end.code == Code::expired) co_return Failure(end);
    if (end.code != Code::unavailable && end.code != Code::conflict) co_return fail(Code::failed, "{}", end.message);
    announce(Standing::deposed, "no longer leading: " + end.message);
  }
}

}  // namespace drover
