#include "cluster/sign_in/oidc_users.hpp"

#include <algorithm>
#include <set>

#include "base/encoding.hpp"
#include "cluster/access/tokens.hpp"
#include "cluster/deletion.hpp"
#include "cluster/kinds/strategy.hpp"
#include "cluster/sign_in/sessions.hpp"
#include "model/user.hpp"

namespace drover {
namespace {

constexpr std::size_t most_users_for_oidc = 5000;
constexpr std::size_t most_oidc_sessions_each = 20;

/// Sets the groups, and all that follows from them. Only the groups that are mapped are kept.
void grant_by_groups(UserSpec& user, const IdentityProviderSpec& provider, const Strings& groups) {
  const std::set<std::string> member_of(groups.begin(), groups.end());
  user.namespaces = user.leads = user.groups = Strings();
  user.is_admin = false;
  const auto add_new = [](Strings& to, const Strings& names) {
    for (const std::string& name : names) {
      if (std::ranges::count(to, name) == 0) to.push_back(name);
    }
  };
  for (const GroupMapping& group : provider.groups) {
    if (!member_of.contains(group.name)) continue;
    user.groups.push_back(group.name);
    user.is_admin = user.is_admin || group.is_admin;
    add_new(user.namespaces, group.namespaces);
    add_new(user.namespaces, group.leads);
    add_new(user.leads, group.leads);
  }
}

const User& set_user_spec(Transaction& transaction, const User& user, const UserSpec& spec) {
  if (same(user.spec, spec)) return user;
  return transaction.edit(user, [&](User& next) {
    next.spec = spec;
    ++next.meta.generation;
  });
}

/// Ends the user's oldest sessions, until `most` are left.
Result<> limit_oidc_sessions(Transaction& transaction, const User& user, std::size_t most) {
  std::vector<const Object*> sessions;
  for (const Object* dependent : transaction.state().dependents_of(user)) {
    if (dependent->meta.labels->contains(oidc_session_label)) sessions.push_back(dependent);
  }
  std::ranges::sort(sessions, std::greater(), [](const Object* session) { return session->meta.created; });
  for (std::size_t i = most; i < sessions.size(); ++i) TRY(delete_object(transaction, *sessions[i]));
  return {};
}

Result<> regrant(Transaction& transaction, const User& user, const IdentityProviderSpec& provider,
                 const Strings& groups) {
  UserSpec spec = user.spec;
  grant_by_groups(spec, provider, groups);
  const User& changed = set_user_spec(transaction, user, spec);
  return spec.groups.empty() ? limit_oidc_sessions(transaction, changed, 0) : Result<>();
}

const User* user_of_subject(const State& state, const std::string& issuer, const std::string& subject) {
  for (const ObjectPtr& object : state.list(User::info())) {
    const User* user = object->as<User>();
    if (user->spec.subject == subject && user->spec.issuer == issuer) return user;
  }
  return nullptr;
}

/// `Ada.L@lab.example` gives `ada-l-lab-example`.
std::string user_name_stem(std::string_view claim) {
  constexpr std::size_t longest = 32;
  std::string stem;
  for (const char letter : lowercase(claim)) {
    if (stem.size() == longest) break;
    if ((letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9')) {
      stem += letter;
    } else if (!stem.empty() && stem.back() != '-') {
      stem += '-';
    }
  }
  if (stem.ends_with('-')) stem.pop_back();
  return stem.empty() ? "user" : stem;
}

/// A user who was removed may have left work, which whoever got the name would own, and could enter under its uid.
bool is_user_name_taken(const State& state, const std::string& name) {
  const auto is_theirs = [&](const ObjectPtr& work) {
    if (const auto* job = work->as<Job>()) return job->spec.user == name;
    const Template* pod = strategy_of(*work).template_of(*work);
    return pod != nullptr && pod->run_as && pod->run_as->user == name;
  };
  // The template of a container from `docker run` is only in its Revision.
  return state.get<User>("", name) != nullptr || std::ranges::any_of(state.list(Job::info()), is_theirs) ||
         std::ranges::any_of(state.list(Workload::info()), is_theirs) ||
         std::ranges::any_of(state.list(Revision::info()), is_theirs);
}

Result<const User*> enrol_person(Transaction& transaction, const IdentityProviderSpec& provider, const Person& person) {
  const State& state = transaction.state();
  if (state.count(User::info()) >= most_users_for_oidc)
    return fail(Code::conflict, "the cluster has {} users, which is the most; ask an admin to remove some",
                most_users_for_oidc);
  User user;
  user.meta.name = provider.username_prefix + user_name_stem(person.name);
  // No claim can give a name with a dot, so nobody can choose this one.
  if (is_user_name_taken(state, user.meta.name))
    user.meta.name += "." + short_hash(provider.issuer + ' ' + person.subject, 8);
  if (state.get<User>("", user.meta.name) != nullptr)
    return fail(Code::conflict, "the name {} is another user's; ask an admin", quote(user.meta.name));
  user.spec.issuer = provider.issuer;
  user.spec.subject = person.subject;
  return &transaction.create(std::move(user));
}

Failure in_no_mapped_group(const IdentityProviderSpec& provider, const Person& person) {
  const std::string start = fmt::format("you have signed in as {}, but", quote(person.name));
  if (!person.groups)
    return fail(Code::forbidden,
                "{} the provider sent no claim {} with your groups; ask an admin to add you to a group, or to check "
                "the IdentityProvider's spec.claims.groups and spec.scopes",
                start, quote(provider.claims.groups));
  Strings quoted;
  for (const std::string& group : *person.groups) quoted.push_back(quote(group));
  return fail(Code::forbidden,
              "{} none of your groups ({}) has access to this cluster; ask an admin to add you to one that has", start,
              quoted.empty() ? "you are in none" : join_some(quoted, 10));
}

}  // namespace

Result<Token> start_oidc_session(Cluster& cluster, const IdentityProviderSpec& provider, const Person& person) {
  Transaction transaction(cluster);
  const User* user = user_of_subject(transaction.state(), provider.issuer, person.subject);
  UserSpec spec = user != nullptr ? user->spec : UserSpec{.issuer = provider.issuer, .subject = person.subject};
  grant_by_groups(spec, provider, person.groups.value_or(Strings()));
  if (spec.groups.empty()) {
    if (user != nullptr) TRY(regrant(transaction, *user, provider, {}));
    TRY(transaction.commit());
    return in_no_mapped_group(provider, person);
  }
  // Without these claims, the ids that an admin gave the User stay.
  if (person.uid) spec.uid = person.uid;
  if (person.gid) spec.gid = person.gid;
  if (user == nullptr) {
    TRY_LET(enrolled, enrol_person(transaction, provider, person));
    user = enrolled;
  }
  user = &set_user_spec(transaction, *user, spec);

  sweep_sessions(transaction);
  TRY(limit_oidc_sessions(transaction, *user, most_oidc_sessions_each - 1));
  Token session;
  session.meta.name = "oidc-" + to_hex(secure_bytes(6));
  session.meta.labels.edit()[oidc_session_label] = "true";
  session.spec = {.role = Role::project, .lifetime = provider.session_lifetime, .user = user->meta.name};
  TRY_LET(issued, issue_token(transaction, transaction.create(std::move(session)), cluster.identity().pin));
  TRY(transaction.commit());
  return issued;
}

Result<> remap_oidc_users(Transaction& transaction, const IdentityProviderSpec* provider) {
  const IdentityProviderSpec none;
  for (const ObjectPtr& object : transaction.state().list(User::info())) {
    const User& user = *object->as<User>();
    if (user.spec.groups.empty() || user.spec.subject.empty()) continue;
    const bool is_its_provider = provider != nullptr && provider->issuer == user.spec.issuer;
    TRY(regrant(transaction, user, is_its_provider ? *provider : none, user.spec.groups));
  }
  return {};
}

}  // namespace drover
