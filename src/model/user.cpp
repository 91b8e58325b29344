#include "model/user.hpp"

#include <algorithm>
#include <set>

namespace drover {
namespace {

void check_namespace_list(const Strings& names, ValidationErrors& faults) {
  if (names.size() > most_namespaces_of_user)
    return faults.add(fmt::format("a user can be in at most {} namespaces", most_namespaces_of_user));
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (const FieldError objection = check_short_name(name)) faults.add(*objection);
    if (!seen.insert(name).second) faults.add(fmt::format("{} is there twice", quote(name)));
  }
}

}  // namespace

void UserSpec::describe(Fields<UserSpec>& fields) {
  fields.add("namespaces", &UserSpec::namespaces, "Where the user works. The first is their default.")
      .check(check_namespace_list);
  fields.add("leads", &UserSpec::leads, "Those of `namespaces` in which the user may change and enter everyone's Jobs.")
      .check(check_namespace_list);
  fields.add("admin", &UserSpec::is_admin, "The user may do everything, in every namespace.");
  fields.add("uid", &UserSpec::uid, "All containers that the user makes run under it.").range(1, highest_id);
  fields.add("gid", &UserSpec::gid, "The group of those containers. Default: the number of `uid`.")
      .range(1, highest_id);
  fields.add("issuer", &UserSpec::issuer, "The OIDC provider that the user signs in with, if any.");
  fields.add("subject", &UserSpec::subject, "That provider's id for the user.");
  fields.add("groups", &UserSpec::groups, "The user's groups at that provider, as of their last sign-in.");
  fields.rule([](const UserSpec& spec, ValidationErrors& faults) {
    if (spec.gid && !spec.uid) faults.add("gid", "it needs a uid too");
    for (const std::string& ns : spec.leads) {
      if (std::ranges::count(spec.namespaces, ns) == 0)
        faults.add("leads", fmt::format("{} is not among the user's namespaces", quote(ns)));
    }
  });
}

std::optional<RunAs> User::run_as() const {
  if (!spec.uid) return std::nullopt;
  return RunAs{meta.name, *spec.uid, spec.gid.value_or(*spec.uid)};
}

const Kind& User::info() {
  static const Kind kind{"drover.dev",
                         "v1",
                         "User",
                         "users",
                         {},
                         false,
                         "A person, with their namespaces and their uid. Deleting it revokes their Tokens.",
                         make};
  return kind;
}

void User::describe(Fields<User>& fields) {
  fields.add("spec", &User::spec, "A change holds for the user's Tokens at once.").always();
}

}  // namespace drover
