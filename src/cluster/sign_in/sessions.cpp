#include "cluster/sign_in/sessions.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "cluster/access/tokens.hpp"
#include "cluster/deletion.hpp"

namespace drover {
namespace {

constexpr Duration link_lifetime = 5min;
constexpr Duration link_session_lifetime = 12h;
constexpr std::size_t most_links_each = 100;
constexpr std::size_t most_link_sessions_each = 100;

bool is_session(const Object& token) {
  return token.meta.labels->contains(link_session_label) || token.meta.labels->contains(oidc_session_label);
}

/// A session can ask for a link too, so they form a tree.
std::size_t count_sessions_under(const State& state, const Object& token) {
  std::size_t count = 0;
  for (const Object* session : state.dependents_of(token)) {
    if (session->meta.labels->contains(link_session_label)) count += 1 + count_sessions_under(state, *session);
  }
  return count;
}

Result<> check_room_for_session(const State& state, const Token& parent) {
  if (count_sessions_under(state, token_behind(state, parent)) < most_link_sessions_each) return {};
  return fail(Code::conflict,
              "{} browsers are signed in with this token; sign out of one, or wait until one ends after {}",
              most_link_sessions_each, format_duration(link_session_lifetime));
}

}  // namespace

const Token* token_of(const State& state, const Caller& caller) {
  const auto* token = state.get<Token>("", caller.token);
  return token != nullptr && token->meta.uid == caller.token_uid ? token : nullptr;
}

const Token& token_behind(const State& state, const Token& token) {
  const Token* first = &token;
  for (std::size_t depth = 0; depth < most_link_sessions_each; ++depth) {
    if (!first->meta.labels->contains(link_session_label) || first->meta.owners->empty()) break;
    const OwnerReference& reference = first->meta.owners->front();
    const auto* owner = state.get<Token>("", reference.name);
    if (owner == nullptr || owner->meta.uid != reference.uid) break;
    first = owner;
  }
  return *first;
}

void sweep_sessions(Transaction& transaction) {
  constexpr std::size_t most_at_once = 500;
  const std::size_t start = transaction.mark();
  for (const ObjectPtr& old : transaction.state().list(Token::info())) {
    if (old->as<Token>()->has_expired(transaction.now()) && is_session(*old)) transaction.erase(*old);
    if (transaction.mark() - start == most_at_once) return;
  }
}

Result<> end_session(Cluster& cluster, const Caller& caller) {
  Transaction transaction(cluster);
  const Token* token = token_of(transaction.state(), caller);
  if (token == nullptr || !is_session(*token))
    return fail(Code::bad_request, "this token is not a browser's or a sign-in's, so only an admin can revoke it");
  TRY(delete_object(transaction, *token));
  return transaction.commit();
}

Result<std::string> SignInLinks::offer(const Caller& caller) {
  const Duration now = cluster_.loop().uptime();
  std::erase_if(pending_, [now](const auto& one) { return one.second.ends <= now; });
  const auto is_callers = [&](const auto& one) { return one.second.caller.token_uid == caller.token_uid; };
  if (static_cast<std::size_t>(std::ranges::count_if(pending_, is_callers)) >= most_links_each)
    return fail(Code::conflict, "{} of your links are unused; they end after {}", most_links_each,
                format_duration(link_lifetime));
  std::string code = to_hex(secure_bytes(16));
  pending_[hash_of(code)] = {caller, now + link_lifetime};
  return code;
}

Result<Token> SignInLinks::redeem(std::string_view code) {
  Result<Token> session = start_session(code);
  audit_.record_sign_in(session);
  return session;
}

Result<Token> SignInLinks::start_session(std::string_view code) {
  const auto link = pending_.extract(hash_of(code));
  const Failure spent =
      fail(Code::unauthorized, "This link has been used, or is more than {} old.", format_duration(link_lifetime));
  if (!link || link.mapped().ends <= cluster_.loop().uptime()) return spent;
  Transaction transaction(cluster_);
  const Caller& asker = link.mapped().caller;
  const Token* parent = token_of(transaction.state(), asker);
  if (!asker.token_uid.empty() && (parent == nullptr || parent->has_expired(transaction.now()))) return spent;

  sweep_sessions(transaction);
  if (parent != nullptr) TRY(check_room_for_session(transaction.state(), *parent));
  Token fresh;
  fresh.meta.name = "console-" + to_hex(secure_bytes(6));
  fresh.meta.labels.edit()[link_session_label] = "true";
  fresh.spec = parent != nullptr ? parent->spec : TokenSpec{asker.role, asker.ns};
  fresh.spec.lifetime = link_session_lifetime;
  if (parent != nullptr && parent->status.expires != Time())
    fresh.spec.lifetime = std::min<Duration>(link_session_lifetime, parent->status.expires - transaction.now());
  TRY_LET(issued, issue_token(transaction, transaction.create(std::move(fresh)), cluster_.identity().pin));
  if (parent != nullptr) transaction.edit(issued, [&](Token& next) { next.meta.owners.edit() = {parent->as_owner()}; });
  TRY(transaction.commit());
  return issued;
}

}  // namespace drover
