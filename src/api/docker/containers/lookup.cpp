#include "api/docker/containers/lookup.hpp"

#include <algorithm>

#include "cluster/access/ownership.hpp"
#include "cluster/listing.hpp"
#include "dispatcher/engines.hpp"

namespace drover::docker {
namespace {

using Matches = std::vector<Found>;

void add_if_seen(const Call& call, const Replica& replica, const std::string& container, Matches& matches) {
  if (call.sees(replica.meta.ns) && is_present(replica)) matches.push_back({shared(call.state(), replica), container});
}

std::string stand_in_id(const Replica& replica, std::string_view container) {
  Replica unmade;
  unmade.meta.uid = replica.meta.uid;
  return unmade.docker_id(container);
}

Matches by_name(const Call& call, std::string_view name) {
  const State& state = call.state();
  Matches matches;
  for (const Replica* replica : state.containers_named(name)) add_if_seen(call, *replica, manual_container, matches);
  const std::vector<std::string_view> parts = split(name, '_');
  const auto* replica =
      parts.size() == 3 ? state.get<Replica>(parts[0], parts[1]) : state.get<Replica>(call.usual_namespace(), name);
  if (!matches.empty() || replica == nullptr || replica->spec.manual) return matches;
  const Template& replica_template = state.revision_of(*replica).revision->spec.replica_template;
  for (const Container* container : replica_template.all_containers()) {
    if (container->name == (parts.size() == 3 ? parts[2] : replica_template.containers.front().name))
      add_if_seen(call, *replica, container->name, matches);
  }
  return matches;
}

/// A container that no engine has made yet is listed under a stand-in id. That id stays good for a while after the
/// container has started, since a client may have listed it just before.
void add_by_stand_in_id(const Call& call, const Replica& replica, std::string_view start, Matches& matches) {
  constexpr Duration grace = 1min;
  const Time long_ago = call.cluster.loop().now() - grace;
  const auto is_settled = [&](const ContainerStatus& status) {
    return status.started != Time() && status.started < long_ago;
  };
  if (!replica.status.containers.empty() && std::ranges::all_of(replica.status.containers, is_settled)) return;
  for (const Container* container :
       call.state().revision_of(replica).revision->spec.replica_template.all_containers()) {
    if (stand_in_id(replica, container->name).starts_with(start)) add_if_seen(call, replica, container->name, matches);
  }
}

/// For a container that Drover keeps running. Those from `docker run` are in an index.
void add_by_engine_id(const Call& call, const Replica& replica, std::string_view start, Matches& matches) {
  for (const ContainerStatus& container : replica.status.containers) {
    if (!replica.spec.manual && container.id.starts_with(start)) add_if_seen(call, replica, container.name, matches);
  }
}

bool is_hexadecimal(std::string_view text) { return text.find_first_not_of("0123456789abcdef") == text.npos; }

std::vector<ObjectPtr> replicas_to_search(const Call& call, std::string_view start) {
  if (!call.possible_subjects || start != call.subject) return replicas_seen_by(call);
  std::vector<ObjectPtr> present;
  for (const ObjectPtr& seen : *call.possible_subjects) {
    if (const Replica* replica = latest(call.state(), *seen->as<Replica>()))
      present.push_back(shared(call.state(), *replica));
  }
  return present;
}

Matches by_id(const Call& call, std::string_view start) {
  Matches matches;
  const NameMap<const Replica*>& ids = call.state().container_ids();
  for (auto at = ids.lower_bound(start); at != ids.end() && at->first.starts_with(start); ++at)
    add_if_seen(call, *at->second, manual_container, matches);
  // So long a start is nobody else's, and the others have no index.
  if (!matches.empty() && start.size() >= 12) return matches;
  const std::vector<ObjectPtr> replicas = replicas_to_search(call, start);
  for (const ObjectPtr& object : replicas) add_by_engine_id(call, *object->as<Replica>(), start, matches);
  if (!matches.empty() || !is_hexadecimal(start)) return matches;
  for (const ObjectPtr& object : replicas) add_by_stand_in_id(call, *object->as<Replica>(), start, matches);
  return matches;
}

bool is_valid_name(std::string_view name) {
  return name.size() >= 2 && !check_data_key(name) && name.find_first_of("-_.") != 0;
}

}  // namespace

std::vector<ObjectPtr> replicas_seen_by(const Call& call) {
  if (call.caller.namespaces.size() <= 1) return call.state().list(Replica::info(), call.caller.ns);
  std::vector<ObjectPtr> replicas;
  for (const std::string& ns : call.caller.namespaces)
    std::ranges::move(call.state().list(Replica::info(), ns), std::back_inserter(replicas));
  return replicas;
}

bool Found::is_made() const {
  return std::ranges::any_of(replica->status.containers, [this](const ContainerStatus& status) {
    return status.name == container && !status.id.empty();
  });
}

const Replica* latest(const State& state, const Replica& replica) {
  const auto* found = state.get<Replica>(replica.meta.ns, replica.meta.name);
  return found != nullptr && found->meta.uid == replica.meta.uid ? found : nullptr;
}

std::shared_ptr<const Replica> shared(const State& state, const Replica& replica) {
  return std::static_pointer_cast<const Replica>(state.find(Replica::info(), replica.meta.ns, replica.meta.name));
}

bool is_present(const Replica& replica) {
  return !replica.meta.is_being_deleted() ||
         (replica.status.phase != Phase::stopped &&
          replica.spec.stop.or_default().reason.cause != StopCause::removed_by_docker);
}

Result<Found> find_container(const Call& call, std::string_view reference) {
  const std::string_view name = reference.substr(reference.starts_with('/') ? 1 : 0);
  Matches matches = by_name(call, name);
  if (matches.empty() && !name.empty()) matches = by_id(call, name);
  if (matches.empty()) return fail(Code::not_found, "No such container: {}", printable(reference));
  if (matches.size() > 1)
    return fail(Code::bad_request, "the ids of {} containers start with {}", matches.size(), quote(name));
  return matches.front();
}

Task<> narrow_down_subject(Call& call) {
  constexpr std::size_t most_replicas_in_one_turn = 4000;
  const State& state = call.state();
  if (state.count(Replica::info()) <= most_replicas_in_one_turn || call.subject.empty() ||
      state.container_ids().contains(call.subject) || !by_name(call, call.subject).empty())
    co_return;
  std::vector<ObjectPtr> possible;
  const auto consider = [&](const Object& object) {
    Matches matches;
    add_by_engine_id(call, *object.as<Replica>(), call.subject, matches);
    if (is_hexadecimal(call.subject)) add_by_stand_in_id(call, *object.as<Replica>(), call.subject, matches);
    if (!matches.empty()) possible.push_back(matches.front().replica);
  };
  for (const std::string& ns : call.seen_namespaces()) co_await visit_in_slices(state, Replica::info(), ns, consider);
  call.possible_subjects = std::move(possible);
}

Result<Found> subject_of(const Call& call, Access access) {
  TRY_LET(found, find_container(call, call.subject));
  call.touched.emplace(found.replica->meta.ns, qualified("container", found.name()));
  TRY(authorize(call.caller, access == Access::read ? Verb::read : Verb::write, Replica::info(), found.replica->meta.ns,
                ""));
  if (access == Access::change) TRY(check_ownership(call.state(), call.caller, *found.replica));
  if (access == Access::enter) TRY(check_reach(call.state(), call.caller, *found.replica));
  return found;
}

Reply pass_on_to(const Call& call, const Found& found) {
  CO_TRY_LET(reply, co_await pass_on(call, found.node(), found.engine_path(call.action)));
  const int status = reply.status;
  Result<HttpResponse> outcome = co_await accepted(std::move(reply));
  if (outcome) co_return outcome;
  std::string& words = outcome.error().message;
  for (const std::string_view lead : {"container: ", "in container "}) {
    if (const std::size_t at = words.find(std::string(lead) + found.id()); at != std::string::npos)
      words.replace(at + lead.size(), found.id().size(), call.subject);
  }
  co_return reply_with(json::object{{"message", words}}, status);
}

Task<> refresh_namesakes(const Call& call, std::string name) {
  const ObjectSet<Replica>& namesakes = call.state().containers_named(name);
  if (!namesakes.empty()) co_await call.nodes.refresh((*namesakes.begin())->spec.node, (*namesakes.begin())->meta.uid);
}

Result<> check_name_is_free(const Call& call, const std::string& name) {
  // Scripts look for the engine's own words.
  if (!is_valid_name(name))
    return fail(Code::bad_request, "Invalid container name ({}), only [a-zA-Z0-9][a-zA-Z0-9_.-] are allowed",
                printable(name));
  for (const Replica* other : call.state().containers_named(name)) {
    if (!is_present(*other)) continue;
    if (!call.sees(other->meta.ns))
      return fail(Code::conflict, "Conflict. The container name \"/{}\" is already in use in another namespace.", name);
    return fail(Code::conflict,
                "Conflict. The container name \"/{}\" is already in use by container \"{}\". You have to remove (or "
                "rename) that container to be able to reuse that name.",
                name, other->docker_id(manual_container));
  }
  return {};
}

}  // namespace drover::docker
