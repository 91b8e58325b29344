#include "scheduler/filter_summary.hpp"

namespace drover {

std::string amount_in_words(std::string_view resource, std::int64_t amount) {
  const std::string number = quantity_of(resource, amount).text();
  if (resource == "cpu") return number + " CPU";
  if (resource == gpu_resource) return amount % whole_gpu == 0 ? counted(amount / whole_gpu, "GPU") : number + " GPU";
  return fmt::format("{} of {}", number, resource);
}

void FilterSummary::add(const NodeView& node, const FilterFailure& filter_failure) {
  Excluded& excluded = excluded_[filter_failure];
  if (excluded.nodes++ == 0) excluded.first = node.name;
  if (filter_failure.rule == FilterFailure::Rule::lacks)
    excluded.most_free = std::max(excluded.most_free, filter_.free_on(node, filter_failure.detail));
}

std::string FilterSummary::predicate(const FilterFailure& filter_failure, bool is_one) const {
  const std::string_view is = is_one ? "is" : "are";
  const std::string_view has = is_one ? "has" : "have";
  const std::string_view does = is_one ? "does" : "do";
  switch (filter_failure.rule) {
    using enum FilterFailure::Rule;
    case kept:
      return fmt::format("{} kept for another namespace", is);
    case other_gpus:
      return fmt::format("{} no GPU{}", has, filter_.needs().gpu_demand.in_words());
    case gpus_taken:
      return fmt::format("{} not have the GPUs free that it needs", does);
    case floor:
      return fmt::format("{} {} of {} (floor {})", is_one ? "holds" : "hold",
                         filter_failure.number == 1 ? "the last replica" : "the last replicas", filter_failure.detail,
                         filter_failure.number);
    case reserved:
      return fmt::format("{} reserved for a Job ahead in the queue", is);
    case not_named:
      return fmt::format("{} not among placement.nodes", is);
    case not_in_groups:
      return fmt::format("{} not in the group {}", is, join(filter_.placement().groups, " or "));
    case constraint:
      return fmt::format("{} not meet the constraint {}", does, filter_failure.detail);
    case architecture:
      return fmt::format("{} another architecture than the image {}", has, filter_failure.detail);
    case no_docker:
      return fmt::format("{} no Docker Engine, which {} needs", has, filter_failure.detail);
    case not_ready:
      return fmt::format("{} not ready", is);
    case not_active:
      return fmt::format("{} {}", is, filter_failure.detail);
    case no_network:
      return fmt::format("{} no network: {}", has, filter_failure.detail);
    case old_agent:
      return fmt::format("{} an agent that is too old", has);
    case no_policies:
      return fmt::format("cannot enforce the NetworkPolicy {}", filter_failure.detail);
    case unchecked_network:
      return fmt::format("cannot enforce the NetworkPolicy {} on a network of an engine's own", filter_failure.detail);
    case no_address:
      return fmt::format("{} no address left in the subnet", has);
   case slots:
      return fmt::format("{} no free slot", has);
    case stale_volume:
    case stale_engine_volume:
      return fmt::format("{} a stale copy of the volume {}", has, quote(filter_failure.detail));
    case has_one:
      return fmt::format("{} a replica already", has);
    case affinity:
      return fmt::format("{} not meet the affinity {}", does, filter_failure.detail);
    case anti_affinity:
      return fmt::format("{} a replica of {}, whose affinity keeps this one away", has, filter_failure.detail);
    case full:
      return fmt::format("{} reached the limit of replicas", has);
    case lacks:
      return fmt::format("{} less than {}{} free", has,
                         amount_in_words(filter_failure.detail, filter_.needs().resources[filter_failure.detail]),
                         filter_failure.detail == gpu_resource ? filter_.needs().gpu_demand.in_words() : "");
    case port_taken:
      break;
  }
  Strings ports;
  for (const HostPort& port : filter_.needs().ports) ports.push_back(std::to_string(port.number));
  return fmt::format("{} host port {} in use", has, join(ports, " or "));
}

std::vector<Remedy> FilterSummary::remedies(const FilterFailure& filter_failure, const Excluded& excluded) const {
  using Action = Remedy::Action;
  const std::string& node = excluded.first;
  const std::string detail(filter_failure.detail);
  switch (filter_failure.rule) {
    using enum FilterFailure::Rule;
    case kept:
      return {{Action::open_node, node}};
    case old_agent:
      return {Remedy::for_admin("upgrade its agent: drover node upgrade " + node)};
    case no_policies:
      return {Remedy::for_admin(fmt::format("give {} routing and this release's agent", node))};
    case unchecked_network:
      return {Remedy::for_author("use a network without a driver or fixed addresses")};
    case other_gpus:
      return {Remedy::for_author("ask for another model of GPU, or for less of its memory")};
    case gpus_taken:
      return {Remedy::for_admin("stop what has those GPUs")};
    case floor:
      return {{Action::lower_others_floor, node, detail}};
    case reserved:
      return {Remedy::for_author("give it a time limit that ends before that Job can start")};
    case not_named:
      return {{Action::allow_node, node}};
    case not_in_groups:
      return {{Action::join_group, node, filter_.placement().groups.front()}};
    case constraint:
      return {{Action::label_node, node, detail}, {Action::soften_constraint, "", detail}};
    case architecture:
      return {
          Remedy::for_author(fmt::format("build {} for the architecture of {} too, and apply again", detail, node))};
    case no_docker:
      return {Remedy::for_admin("add a node with --runtime docker"), Remedy::for_author("do without " + detail)};
    case not_ready:
      return {Remedy::for_admin(fmt::format("bring {} back", node))};
    case not_active:
      return {{Action::uncordon, node}};
    case no_network:
      return {Remedy::for_admin("mend that on " + node)};
    case no_address:
      return {Remedy::for_admin(fmt::format("remove stopped containers from {}, or add a node", node))};
   case slots:
      return {{Action::raise_slots, "", "", excluded.nodes}};
    case stale_volume:
      return {{Action::discard_copy, node, detail}};
    case stale_engine_volume:
      return {Remedy::for_admin(fmt::format("remove the Docker volume {} from {}", detail, node))};
    case has_one:
      return {Remedy::for_admin("add a node")};
    case affinity:
      return {{Action::soften_affinity, "", detail}};
    case anti_affinity:
      return {{Action::loosen_others_affinity, node, detail}};
    case full:
      return {Remedy::for_admin("raise --capacity replicas on " + node)};
    case lacks:
      break;
    case port_taken:
      return {Remedy::for_author("use another host port")};
  }
  const std::int64_t wanted = filter_.needs().resources[detail];
  if (excluded.most_free > 0 && excluded.most_free < wanted)
    return {{Action::lower_request, "", detail, excluded.most_free}};
  return {Remedy::for_admin(fmt::format("free up, or add a node with, {}", amount_in_words(detail, wanted)))};
}

BlockedReason FilterSummary::blocked_reason(std::string_view subject) const {
  Strings parts;
  std::vector<Remedy> ways;
  for (const auto& [filter_failure, excluded] : excluded_) {
    parts.push_back(fmt::format("{} {}", subject.empty() ? counted(excluded.nodes, "node") : subject,
                                predicate(filter_failure, excluded.nodes == 1)));
    // The nodes that got furthest are the nearest to fitting.
    const std::vector<Remedy> own = remedies(filter_failure, excluded);
    ways.insert(ways.begin(), own.begin(), own.end());
  }
  const bool is_reserved = excluded_.contains({FilterFailure::Rule::reserved});
  return {is_reserved ? BlockedCause::reserved : BlockedCause::no_room, join(parts, "; "), true, std::move(ways)};
}

}  // namespace drover
