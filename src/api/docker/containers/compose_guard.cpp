#include "api/docker/containers/compose_guard.hpp"

#include "api/docker/containers/compose_view.hpp"
#include "api/docker/containers/lookup.hpp"
#include "state/indexes/volumes.hpp"
#include "state/stacks.hpp"

namespace drover::docker {
namespace {

/// Releases of Compose from before 2024 send the user agent of a Docker client whose version is unknown.
bool is_from_compose(const HttpRequest& request) {
  const std::string agent = request.headers.get("user-agent");
  return agent.starts_with("compose/") || agent.starts_with("docker-compose/") ||
         agent.starts_with("Docker-Client/unknown-version");
}

const Stack* compose_stack_with(const State& state, const Object* member) {
  const Stack* stack = member == nullptr ? nullptr : state.get<Stack>(member->meta.ns, stack_of(*member));
  return stack != nullptr && stack->spec.format == Format::compose ? stack : nullptr;
}

Failure refuse_compose(const Stack& stack, std::string_view advice) {
  // Compose takes a conflict for a warning, and would go on.
  return fail(Code::forbidden, "the project {} was applied with drover, so Compose cannot change it; {}{}",
              stack.spec.source, advice,
              stack.meta.ns == default_namespace ? "" : ", in the namespace " + stack.meta.ns);
}

Failure refuse_removal(const Stack& stack) {
  return refuse_compose(stack, fmt::format("use drover stop {0}, or drover delete stack {0}", stack.meta.name));
}

}  // namespace

Result<> guard_compose_creation(const Call& call) {
  // Only Compose sets its project label, so this needs no look at the user agent.
  TRY_LET(body, call.body());
  const Peek labels = Peek(body)["Labels"];
  const std::string project = labels[compose_project_label].text();
  const Stack* stack = project.empty() ? nullptr : ComposeView(call.state(), call.caller.ns).stack_called(project);
  if (stack == nullptr) return {};
  if (labels[compose_one_off_label].text() == "True")
    return refuse_compose(*stack, "for a one-off use drover run --from WORKLOAD");
  return refuse_compose(*stack, "use drover apply -f with its files");
}

Result<> guard_compose_container(const Call& call) {
  if (!is_from_compose(call.request)) return {};
  const Result<Found> found = find_container(call, call.subject);
  const Workload* owner = found ? call.state().owner_of(*found->replica) : nullptr;
  if (owner == nullptr) return {};
  const Stack* stack = compose_stack_with(call.state(), stack_member_behind(call.state(), *owner));
  return stack == nullptr ? Result<>() : refuse_removal(*stack);
}

Result<> guard_compose_volume(const Call& call) {
  if (!is_from_compose(call.request)) return {};
  for (const Volume* volume : call.state().index<VolumeIndex>().called(call.subject)) {
    const Stack* stack = compose_stack_with(call.state(), volume);
    if (stack != nullptr && call.sees(volume->meta.ns)) return refuse_removal(*stack);
  }
  return {};
}

}  // namespace drover::docker
