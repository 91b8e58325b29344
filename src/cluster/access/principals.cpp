#include "cluster/access/principals.hpp"

#include "cluster/sign_in/sessions.hpp"
#include "model/user.hpp"

namespace drover {

Result<Principal> principal_of(const State& state, const Caller& caller) {
  const Token* token = token_of(state, caller);
  // A token with a role of its own does not have its user's rights, and ends when it is revoked.
  if (const auto* user = state.get<User>("", caller.user);
      user != nullptr && (token == nullptr || token->spec.role == Role::project))
    return Principal{.user = user->meta.name, .user_uid = user->meta.uid};
  if (token != nullptr) {
    const Token& lasting = token_behind(state, *token);
    return Principal{.token = lasting.meta.name, .token_uid = lasting.meta.uid};
  }
  if (caller.role != Role::admin || !caller.token.empty() || !caller.user.empty())
    return forbid(caller, "leave work to the server");
  return Principal();
}

Result<Caller> caller_for(const State& state, const Principal& principal, Time now) {
  if (!principal.token.empty())
    return authenticate_again(state, {.token = principal.token, .token_uid = principal.token_uid}, now);
  if (principal.user.empty()) return Caller();
  const auto* user = state.get<User>("", principal.user);
  if (user == nullptr || user->meta.uid != principal.user_uid)
    return fail(Code::unauthorized, "the user {} has been removed", quote(principal.user));
  Token stand_in;
  stand_in.spec = {.role = Role::project, .user = principal.user};
  return caller_with(state, stand_in, now);
}

}  // namespace drover
