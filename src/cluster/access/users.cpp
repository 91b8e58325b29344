#include "cluster/access/users.hpp"

#include <algorithm>

namespace drover {

Result<> check_rights_stand(const State& state, const Caller& caller, Time now) {
  TRY_LET(present, authenticate_again(state, caller, now));
  if (caller.user.empty() || present.role == Role::admin) return {};
  const bool has_lost_nothing =
      present.role == caller.role &&
      std::ranges::all_of(caller.namespaces, [&](const std::string& ns) { return present.sees(ns); }) &&
      std::ranges::all_of(caller.leads, [&](const std::string& ns) { return present.is_lead_of(ns); });
  if (has_lost_nothing) return {};
  return fail(Code::unauthorized, "the rights of the user {} have changed; try again", quote(caller.user));
}

void drop_namespace_from_users(Transaction& transaction, std::string_view ns) {
  for (const ObjectPtr& object : transaction.state().list(User::info())) {
    const User& user = *object->as<User>();
    if (std::ranges::count(user.spec.namespaces, ns) == 0) continue;
    transaction.edit(user, [ns](User& next) {
      std::erase(next.spec.namespaces, ns);
      std::erase(next.spec.leads, ns);
      ++next.meta.generation;
    });
  }
}

}  // namespace drover
