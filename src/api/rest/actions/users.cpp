#include "api/rest/actions/users.hpp"

#include <algorithm>

#include "api/common/status.hpp"
#include "base/encoding.hpp"
#include "cluster/access/tokens.hpp"
#include "cluster/deletion.hpp"
#include "cluster/relations.hpp"
#include "model/config.hpp"

namespace drover {
namespace {

constexpr Duration usual_user_token_lifetime = 90 * 24h;

Result<Duration> asked_token_lifetime(const Call& call) {
  const std::string text = call.request.query.get("ttl");
  if (text.empty()) return usual_user_token_lifetime;
  if (text == "never") return Duration();
  const Result<Duration> lifetime = parse_duration(text);
  if (lifetime && *lifetime > 0s) return *lifetime;
  return fail(Code::bad_request, "ttl: {} is neither a time, such as 1h or 30d, nor never", quote(text));
}

Result<std::string> issue_user_token(Transaction& transaction, const Call& call) {
  TRY_LET(lifetime, asked_token_lifetime(call));
  Token fresh;
  fresh.meta.name = fmt::format("{}-{}", short_name_from(call.name), to_hex(secure_bytes(4)));
  fresh.spec = {.role = Role::project, .lifetime = lifetime, .user = call.name};
  TRY_LET(issued, issue_token(transaction, transaction.create(std::move(fresh)), call.cluster.identity().pin));
  return issued.status.token;
}

/// Gives the names of those that it made.
Result<Strings> make_missing_namespaces(Transaction& transaction, const Strings& names) {
  Strings made;
  for (const std::string& name : names) {
    const auto* known = transaction.state().get<Namespace>("", name);
    if (known != nullptr && known->meta.is_being_deleted())
      return fail(Code::conflict, "the namespace {} is being deleted", name);
    if (known != nullptr) continue;
    Namespace fresh;
    fresh.meta.name = name;
    made.push_back(transaction.create(std::move(fresh)).meta.name);
  }
  return made;
}

void add_missing_names(Strings& names, const Strings& more) {
  for (const std::string& name : more) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
}

Result<User> user_as_asked(const Call& call, const User* current) {
  const Strings namespaces = call.request.query.all("namespace");
  TRY_LET(is_lead, call.flag("lead"));
  TRY_LET(uid, call.count("uid"));
  TRY_LET(gid, call.count("gid"));
  if (namespaces.empty() && (current == nullptr || is_lead))
    return fail(Code::bad_request, "say which namespace {} is to {}, with --namespace", quote(call.name),
                is_lead ? "lead" : "work in");
  if (namespaces.size() > most_namespaces_of_user)
    return fail(Code::bad_request, "a user can be in at most {} namespaces", most_namespaces_of_user);
  User user = current == nullptr ? User() : *current;
  user.meta.name = call.name;
  add_missing_names(user.spec.namespaces, namespaces);
  if (is_lead) add_missing_names(user.spec.leads, namespaces);
  if (uid) user.spec.uid = uid;
  if (gid) user.spec.gid = gid;
  return user;
}

}  // namespace

Result<HttpResponse> serve_user_add(const Call& call) {
  TRY(call.allow_only({"namespace", "lead", "uid", "gid", "ttl"}));
  Transaction transaction(call.cluster);
  const auto* current = transaction.state().get<User>("", call.name);
  TRY_LET(user, user_as_asked(call, current));
  TRY_LET(admitted, current == nullptr ? create_object(transaction, User::info(), object_json(user))
                                       : update_object(transaction, *current, object_json(user)));
  TRY_LET(made, make_missing_namespaces(transaction, call.request.query.all("namespace")));
  TRY(accept_change(transaction, call.caller, admitted));
  TRY_LET(token, issue_user_token(transaction, call));
  const json::object reply{{"token", token},
                           {"outcome", name_of(admitted.outcome)},
                           {"madeNamespaces", string_list(made)},
                           {"warnings", causes_json(admitted.warnings)}};
  TRY(transaction.commit());
  return json_response(to_json(reply));
}

Result<HttpResponse> serve_user_token(const Call& call) {
  TRY(call.allow_only({"keep", "ttl"}));
  TRY_LET(keeps, call.flag("keep"));
  TRY_LET(user, call.target());
  Transaction transaction(call.cluster);
  std::int64_t revoked = 0;
  for (const ObjectPtr& listed : keeps ? std::vector<ObjectPtr>() : transaction.state().list(Token::info())) {
    if (listed->as<Token>()->spec.user != user->meta.name) continue;
    ++revoked;
    // A browser's token may have gone with the one that it came from.
    if (const auto* token = transaction.state().get<Token>("", listed->meta.name))
      TRY(delete_object(transaction, *token));
  }
  TRY_LET(token, issue_user_token(transaction, call));
  TRY(transaction.commit());
  return json_response(to_json(json::object{{"token", token}, {"revoked", revoked}}));
}

}  // namespace drover
