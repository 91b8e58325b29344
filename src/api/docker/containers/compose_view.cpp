#include "api/docker/containers/compose_view.hpp"

#include "controllers/workloads/containers.hpp"
#include "model/annotations.hpp"
#include "state/indexes/services.hpp"
#include "state/stacks.hpp"

namespace drover::docker {
namespace {

std::string compose_service_of(const Object& member, std::string_view container) {
  const std::string* renamed = lookup(member.meta.annotations, compose_services_annotation);
  for (const std::string_view pair : split(renamed == nullptr ? std::string_view() : *renamed, ',')) {
    if (const auto halves = cut(pair, '='); halves && halves->first == container) return std::string(halves->second);
  }
  return std::string(container);
}

std::int64_t compose_number_of(const State& state, const Replica& replica, const Workload& workload) {
  if (replica.spec.number > 0) return replica.spec.number;
  const auto is_older = [&](const Replica* other) {
    return std::tie(other->meta.created, other->meta.name) < std::tie(replica.meta.created, replica.meta.name);
  };
  return 1 + std::ranges::count_if(state.replicas_of(workload).all, is_older);
}

}  // namespace

/// A caller that sees every namespace can meet one project name in several. The name then means what is in `default`,
/// and failing that the oldest, so that a project token cannot draw an admin's commands to its own containers.
bool ComposeView::has_first_claim_to_name(const Stack& stack) const {
  if (!ns_.empty() || stack.meta.ns == default_namespace) return true;
  const auto is_ahead = [&](const ObjectPtr& object) {
    const Stack& other = *object->as<Stack>();
    return other.spec.format == Format::compose && other.spec.source == stack.spec.source &&
           (other.meta.ns == default_namespace ||
            std::tie(other.meta.created, other.meta.ns) < std::tie(stack.meta.created, stack.meta.ns));
  };
  const auto is_run_by_compose = [group = fmt::format("compose={}/", stack.spec.source)](const ObjectPtr& workload) {
    const std::string* own = lookup(workload->meta.annotations, group_annotation);
    return own != nullptr && own->starts_with(group);
  };
  return std::ranges::none_of(state_.list(Stack::info()), is_ahead) &&
         std::ranges::none_of(state_.list(Workload::info(), default_namespace), is_run_by_compose);
}

const std::string& ComposeView::project_name_of(const Stack& stack) {
  const auto [entry, is_new] = project_names_.try_emplace(stack.meta.uid, stack.spec.source);
  if (is_new && !has_first_claim_to_name(stack)) entry->second = fmt::format("{}_{}", stack.meta.ns, stack.spec.source);
  return entry->second;
}

const Stack* ComposeView::stack_called(std::string_view project) {
  for (const ObjectPtr& object : state_.list(Stack::info(), ns_)) {
    const Stack& stack = *object->as<Stack>();
    if (stack.spec.format == Format::compose && project.ends_with(stack.spec.source) &&
        project_name_of(stack) == project)
      return &stack;
  }
  return nullptr;
}

Labels ComposeView::labels_of(const Workload& workload, std::string_view container) {
  const Object* member = stack_member_behind(state_, workload);
  const Stack* stack = member == nullptr ? nullptr : state_.get<Stack>(member->meta.ns, stack_of(*member));
  if (stack == nullptr || stack->spec.format != Format::compose) return {};
  if (std::ranges::count(workload.spec.replica_template.init_containers, container, &Container::name) > 0) return {};
  return {{compose_project_label, project_name_of(*stack)},
          {compose_service_label, compose_service_of(*member, container)},
          {compose_one_off_label, "False"},
          // Compose lists only containers that have this label, whatever its value.
          {"com.docker.compose.config-hash", "applied-by-drover"},
          {"com.docker.compose.project.config_files", stack->title()}};
}

Labels ComposeView::labels_of(const Replica& replica, std::string_view container) {
  const Workload* workload = state_.owner_of(replica);
  Labels all = workload == nullptr ? Labels() : labels_of(*workload, container);
  if (workload != nullptr && !all.empty())
    all["com.docker.compose.container-number"] = std::to_string(compose_number_of(state_, replica, *workload));
  return all;
}

json::array published_port_entries(const State& state, const Replica& replica, std::string_view container) {
  const std::vector<Container>& containers = state.revision_of(replica).revision->spec.replica_template.containers;
  json::array entries;
  if (containers.front().name != container) return entries;
  for (const Service* service : state.index<ServiceIndex>().selecting(replica)) {
    for (const ServicePort& port : service->spec.ports) {
      if (port.publish == 0) continue;
      entries.push_back(json::object{{"IP", "0.0.0.0"},
                                     {"PrivatePort", containers.front().port_number(port.target).value_or(port.port)},
                                     {"PublicPort", port.publish},
                                     {"Type", lowercase(name_of(port.protocol))}});
    }
  }
  return entries;
}

}  // namespace drover::docker
