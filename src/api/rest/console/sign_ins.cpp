#include "api/rest/console/sign_ins.hpp"

#include "api/common/status.hpp"
#include "base/encoding.hpp"
#include "cluster/access/tokens.hpp"
#include "cluster/deletion.hpp"

namespace drover {
namespace {

constexpr Duration link_lifetime = 5min;
constexpr Duration session_lifetime = 12h;
constexpr std::size_t most_links_each = 100;
constexpr std::size_t most_sessions_each = 100;
constexpr const char* session_label = "drover.dev/console";

const Token* token_of(const State& state, const Caller& caller) {
  const auto* token = state.get<Token>("", caller.token);
  return token != nullptr && token->meta.uid == caller.token_uid ? token : nullptr;
}

/// A session can ask for a link too, so they form a tree.
std::size_t count_sessions_under(const State& state, const Object& token) {
  std::size_t count = 0;
  for (const Object* session : state.dependents_of(token)) {
    if (session->meta.labels->contains(session_label)) count += 1 + count_sessions_under(state, *session);
  }
  return count;
}

Result<> check_room_for_session(const State& state, const Token& parent) {
  const Token* first = &parent;
  for (std::size_t depth = 0; depth < most_sessions_each && first->meta.labels->contains(session_label); ++depth) {
    const auto* owner = first->meta.owners->empty() ? nullptr : state.get<Token>("", first->meta.owners->front().name);
    if (owner == nullptr) break;
    first = owner;
  }
  if (count_sessions_under(state, *first) < most_sessions_each) return {};
  return fail(Code::conflict,
              "{} browsers are signed in with this token; sign out of one, or wait until one ends after {}",
              most_sessions_each, format_duration(session_lifetime));
}

}  // namespace

Result<HttpResponse> SignIns::serve_link(const Call& call) {
  TRY(call.allow_only({}));
  const Duration now = call.cluster.loop().uptime();
  std::erase_if(pending_, [now](const auto& one) { return one.second.ends <= now; });
  const auto is_callers = [&](const auto& one) { return one.second.caller.token_uid == call.caller.token_uid; };
  if (static_cast<std::size_t>(std::ranges::count_if(pending_, is_callers)) >= most_links_each)
    return fail(Code::conflict, "{} of your links are unused; they end after {}", most_links_each,
                format_duration(link_lifetime));
  const std::string code = to_hex(secure_bytes(16));
  pending_[hash_of(code)] = {call.caller, now + link_lifetime};
  return json_response(to_json(json::object{{"path", "/console/#/signin/" + code}}));
}

Result<HttpResponse> SignIns::serve_session(const Call& call) {
  TRY_LET(body, call.body());
  const auto link = pending_.extract(hash_of(Peek(body)["code"].text()));
  const Failure spent =
      fail(Code::unauthorized, "This link has been used, or is more than {} old.", format_duration(link_lifetime));
  if (!link || link.mapped().ends <= call.cluster.loop().uptime()) return spent;
  Transaction transaction(call.cluster);
  const Caller& asker = link.mapped().caller;
  const Token* parent = token_of(transaction.state(), asker);
  if (!asker.token_uid.empty() && (parent == nullptr || parent->has_expired(transaction.now()))) return spent;

  for (const ObjectPtr& old : transaction.state().list(Token::info())) {
    if (old->meta.labels->contains(session_label) && old->as<Token>()->has_expired(transaction.now()))
      transaction.erase(*old);
  }
  if (parent != nullptr) TRY(check_room_for_session(transaction.state(), *parent));
  Token fresh;
  fresh.meta.name = "console-" + to_hex(secure_bytes(6));
  fresh.meta.labels.edit()[session_label] = "true";
  fresh.spec = {asker.role, asker.ns, session_lifetime};
  if (parent != nullptr && parent->status.expires != Time())
    fresh.spec.lifetime = std::min<Duration>(session_lifetime, parent->status.expires - transaction.now());
  TRY_LET(issued, issue_token(transaction, transaction.create(std::move(fresh)), call.cluster.identity().pin));
  if (parent != nullptr) transaction.edit(issued, [&](Token& next) { next.meta.owners.edit() = {parent->as_owner()}; });
  TRY(transaction.commit());
  return json_response(to_json(json::object{{"token", issued.status.token}}));
}

Result<HttpResponse> serve_sign_out(const Call& call) {
  TRY(call.allow_only({}));
  Transaction transaction(call.cluster);
  const Token* token = token_of(transaction.state(), call.caller);
  if (token == nullptr || !token->meta.labels->contains(session_label))
    return fail(Code::bad_request, "this token is not a browser's");
  TRY(delete_object(transaction, *token));
  TRY(transaction.commit());
  return json_response("{}");
}

}  // namespace drover
