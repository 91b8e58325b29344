#pragma once

#include "api/docker/call.hpp"

namespace drover::docker {

/// One container of a replica, as that was when it was found.
struct Found {
  std::shared_ptr<const Replica> replica;
  std::string container;

  std::string id() const { return replica->docker_id(container); }
  std::string name() const { return replica->docker_name(container); }
  const std::string& node() const { return replica->spec.node; }
  /// Whether an engine has it, as far as is known.
  bool is_made() const;
  std::string engine_path(std::string_view action = {}) const {
    return fmt::format("/containers/{}{}{}", id(), action.empty() ? "" : "/", action);
  }
};

/// By its name, its id or the start of that, or its replica's name. Only among those that the caller sees.
Result<Found> find_container(const Call& call, std::string_view reference);

/// Most ids have no index. In a large cluster this passes over the replicas in slices, so that `find_container` need
/// not do so in one turn.
Task<> narrow_down_subject(Call& call);

enum class Access : std::uint8_t {
  read,
  change,
  /// The request could get in or out what the container can reach.
  enter,
};
/// The one that the path names, if the caller may do that to it.
Result<Found> subject_of(const Call& call, Access access);
std::vector<ObjectPtr> replicas_seen_by(const Call& call);

/// Passes the client's request on to that one's engine, whose refusal then calls it as the client did.
Reply pass_on_to(const Call& call, const Found& found);

/// The replica as it is now. Null if it has gone.
const Replica* latest(const State& state, const Replica& replica);
std::shared_ptr<const Replica> shared(const State& state, const Replica& replica);

/// False for one whose record only waits to go.
bool is_present(const Replica& replica);

/// Whether a container may take the name. One that has it may have gone a moment ago, so its node is asked first.
Task<> refresh_namesakes(const Call& call, std::string name);
Result<> check_name_is_free(const Call& call, const std::string& name);

}  // namespace drover::docker
