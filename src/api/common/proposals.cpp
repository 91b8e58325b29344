#include "api/common/proposals.hpp"

#include "base/json_patch.hpp"
#include "cluster/relations.hpp"
#include "cluster/volumes/rebinding.hpp"
#include "controllers/workloads/rollouts.hpp"
#include "formats/commands/shell_words.hpp"
#include "scheduler/filter_summary.hpp"
#include "state/data_group.hpp"
#include "state/indexes/volumes.hpp"
#include "state/stacks.hpp"

namespace drover {
namespace {

using ByHand = Proposal::ByHand;

/// `drover` and these words, quoted for a shell. The namespace is always named, since the reader's own may be another.
std::string command_line_of(const Strings& words, const std::string& ns) {
  return "drover " + shell_words(words) + (ns.empty() ? "" : " --namespace " + ns);
}

Result<> may_write(const State& state, const Caller& caller, const Object& object) {
  TRY(authorize(caller, Verb::write, object.kind(), object.meta.ns, object.meta.name));
  return check_may_change(state, caller, object);
}

json::object patch_at(std::string_view path, json::value value) {
  json::object patch;
  slot_at(patch, path) = std::move(value);
  return patch;
}

class Proposer {
 public:
  Proposer(Transaction& transaction, const Workload& workload, std::int64_t missing, const Remedy& remedy)
      : transaction_(transaction),
        state_(transaction.state()),
        workload_(workload),
        missing_(std::max<std::int64_t>(missing, 1)),
        remedy_(remedy),
        node_(state_.node(remedy.node)) {}

  Proposal proposal() const {
    using enum Remedy::Action;
    const Placement& placement = workload_.spec.placement;
    if (!remedy_.node.empty()) return node_ == nullptr ? Proposal{"", ByHand::nobody} : about_node();
    switch (remedy_.action) {
      case change_workload:
        return {remedy_.detail};
      case soften_constraint:
        return softened("spec.placement.constraints", placement.constraints);
      case soften_affinity:
        return softened("spec.placement.affinity", placement.affinity);
      case raise_slots:
        return more_slots();
      case lower_floor:
        return lowered_floor("lower the floor", workload_, remedy_.amount);
      case lower_request:
        return smaller_request();
      case raise_quota:
        return larger_quota();
      case delete_replica:
        return deletion("delete that replica", {state_.get<Replica>(workload_.meta.ns, remedy_.detail)});
      case start_stack:
        return stack_start();
      case unsuspend_job:
        return patched("let it run again", written(), patch_at("spec.suspend", false));
      case roll_gradually:
        return patched("replace its replicas one by one", workload_, patch_at("spec.rollout.strategy", "rolling"));
      case undo:
      case resume:
      case promote:
        return steering();
      default:
        return {remedy_.detail, ByHand::admin};
    }
  }

 private:
  Proposal about_node() const {
    using enum Remedy::Action;
    const std::string& name = remedy_.node;
    switch (remedy_.action) {
      case uncordon:
        return node_change("uncordon " + name, {"node", "uncordon", name}, patch_at("spec.availability", "active"));
      case fence:
        return node_change(fmt::format("fence {}, if it is dead", name), {"node", "fence", name},
                           patch_at("spec.availability", "fenced"), ByHand::nobody);
      case open_node:
        return relabelled(fmt::format("take the label namespace off {}", name), "namespace", std::nullopt);
      case join_group:
        return node_change(fmt::format("put {} in the group {}", name, remedy_.detail),
                           {"node", "group", name, remedy_.detail},
                           patch_at("spec.groups", string_list({remedy_.detail})));
      case label_node:
        return label_for_constraint();
      case allow_node:
        return with_node_named();
      case delete_containers:
        return deletion(fmt::format("delete those on {}, once you have started others", name), containers_on_node());
      case move_data:
        return moved_data();
      case discard_copy:
        return discarded_copy();
      default:
        return about_neighbour();
    }
  }

  /// What its author wrote: a Job's Workload is not to be changed.
  const Object& written() const {
    const Job* job = state_.job_of(workload_);
    return job == nullptr ? static_cast<const Object&>(workload_) : *job;
  }

  /// `patch` is a merge patch, or a list of operations.
  Proposal::Trial patching(const Object& object, json::value patch) const {
    return [&transaction = transaction_, &object, patch = std::move(patch)](const Caller& caller) -> Result<> {
      TRY(may_write(transaction.state(), caller, object));
      json::value document = object_json(object);
      if (patch.is_array()) TRY(json_patch(document, patch));
      if (patch.is_object()) merge_patch(document, patch);
      TRY_LET(admitted, update_object(transaction, object, std::move(document.as_object())));
      return accept_change(transaction, caller, admitted);
    };
  }

  Proposal patched(std::string words, const Object& object, json::value patch, ByHand by_hand = ByHand::author) const {
    Strings command{"patch", object.title(), "-p", to_json(patch)};
    if (patch.is_array()) command.emplace_back("--type=json");
    return {std::move(words), by_hand, {command_line_of(command, object.meta.ns)}, patching(object, std::move(patch))};
  }

  Proposal node_change(std::string words, const Strings& command, json::object patch,
                       ByHand by_hand = ByHand::admin) const {
    return {std::move(words), by_hand, {command_line_of(command, "")}, patching(*node_->node, std::move(patch))};
  }

  /// With no value, the label is taken off.
  Proposal relabelled(std::string words, const std::string& key, const std::optional<std::string>& value) const {
    // One that the engine gives cannot be taken off.
    if (!value && !node_->node->meta.labels->contains(key)) return {std::move(words), ByHand::admin};
    json::object patch;
    object_in(patch, "metadata.labels")[key] = value ? json::value(*value) : json::value();
    return node_change(std::move(words), {"label", node_->node->title(), value ? key + "=" + *value : key + "-"},
                       std::move(patch));
  }

  Proposal label_for_constraint() const {
    const Result<Rule> rule = Rule::parse(remedy_.detail);
    if (!rule || rule->key() == "node") return {"", ByHand::nobody};
    std::string words = "label a node to meet " + remedy_.detail;
    const std::optional<std::string> value = rule->is_negated() ? std::nullopt : std::optional(rule->value());
    Node after = *node_->node;
    after.meta.labels.edit().erase(rule->key());
    if (value) after.meta.labels.edit()[rule->key()] = *value;
    return meets(after, *rule) ? relabelled(std::move(words), rule->key(), value)
                               : Proposal{std::move(words), ByHand::admin};
  }

  Proposal with_node_named() const {
    Strings nodes = workload_.spec.placement.nodes;
    nodes.push_back(remedy_.node);
    return patched(fmt::format("name {} in placement.nodes", remedy_.node), written(),
                   patch_at("spec.placement.nodes", string_list(nodes)));
  }

  Proposal softened(std::string_view field, const std::vector<Rule>& rules) const {
    std::string words = fmt::format("make {} a preference with ~", remedy_.detail);
    // It is a Batch's or a container's own.
    if (std::ranges::count(rules, remedy_.detail, &Rule::text) == 0) return {std::move(words)};
    Strings texts;
    for (const Rule& rule : rules) {
      texts.push_back(rule.text() == remedy_.detail
                          ? fmt::format("{}{}~{}", rule.key(), rule.is_negated() ? "!=" : "==", rule.value())
                          : rule.text());
    }
    return patched(std::move(words), written(), patch_at(field, string_list(texts)));
  }

  Proposal more_slots() const {
    // A gang's one slot is what keeps its ranks on different nodes.
    if (const Job* job = state_.job_of(workload_); job != nullptr && job->spec.nodes) return {"", ByHand::nobody};
    const std::string words = "raise placement.slots (applots)";
    const std::optional<std::int64_t>& slots = workload_.spec.placement.slots;
    if (!slots) return {words};
    const std::int64_t nodes = std::max<std::int64_t>(remedy_.amount, 1);
    return patched(words, written(), patch_at("spec.placement.slots", *slots + ((missing_ + nodes - 1) / nodes)));
  }

  Proposal lowered_floor(std::string words, const Workload& holder, std::int64_t floor) const {
    const ByHand by_hand = holder.meta.ns == workload_.meta.ns ? ByHand::author : ByHand::admin;
    // It is a Batch's or a container's own.
    if (state_.floor_of(holder) != holder.spec.floor) return {std::move(words), by_hand};
    return patched(std::move(words), holder, patch_at("spec.floor", floor), by_hand);
  }

  Proposal about_neighbour() const {
    const bool is_about_floor = remedy_.action == Remedy::Action::lower_others_floor;
    std::string words =
        fmt::format("{} of {}", is_about_floor ? "lower the floor" : "loosen the affinity", remedy_.detail);
    for (const Replica* replica : node_->replicas) {
      const Workload* other = state_.owner_of(*replica);
      if (other == nullptr || other == &workload_ || other->meta.name != remedy_.detail) continue;
      if (!is_about_floor) return {words, other->meta.ns == workload_.meta.ns ? ByHand::author : ByHand::admin};
      const std::int64_t floor = std::min(state_.floor_of(*other), state_.replicas_of(*other).ready);
      if (floor > 0) return lowered_floor(words, *other, floor - 1);
    }
    return {std::move(words), ByHand::admin};
  }

  Proposal smaller_request() const {
    const std::string& resource = remedy_.detail;
    std::string words = "request at most " + amount_in_words(resource, remedy_.amount);
    Template pod = workload_.spec.replica_template;
    // Which of several containers can do with less is for their author to say.
    if (pod.containers.size() != 1) return {std::move(words)};
    Amounts& requests = pod.containers.front().resources.requests;
    Amounts& limits = pod.containers.front().resources.limits;
    const bool is_counted = !is_among(resource, "cpu memory");
    if (is_counted && limits.contains(resource)) limits[resource] = quantity_of(resource, remedy_.amount);
    if (!is_counted || requests.contains(resource)) requests[resource] = quantity_of(resource, remedy_.amount);
    if (needs_of(pod).resources[resource] > remedy_.amount) return {std::move(words)};
    json::array operations;
    operations.emplace_back(json::object{{"op", "add"},
                                         {"path", "/spec/template/containers/0/resources"},
                                         {"value", parse_json(encode(pod.containers.front().resources)).value()}});
    return patched(std::move(words), written(), json::value(std::move(operations)));
  }

  Proposal larger_quota() const {
    const std::string& resource = remedy_.detail;
    const Quota& quota = *state_.quota_of(workload_.meta.ns);
    const std::int64_t enough = state_.used_in(workload_.meta.ns)[resource] + (remedy_.amount * missing_);
    json::object patch;
    object_in(patch, "spec.limits")[resource] = quantity_of(resource, enough).text();
    return patched(fmt::format("raise limits.{} in {}", resource, quota.title()), quota, std::move(patch),
                   ByHand::admin);
  }

  std::vector<const Replica*> containers_on_node() const {
    std::vector<const Replica*> own;
    std::ranges::copy_if(node_->replicas, std::back_inserter(own),
                         [&](const Replica* replica) { return state_.replicas_of(workload_).all.contains(replica); });
    return own;
  }

  Proposal deletion(std::string words, std::vector<const Replica*> replicas) const {
    std::erase(replicas, nullptr);
    if (replicas.empty()) return {std::move(words)};
    Strings command{"delete", "replica"};
    for (const Replica* replica : replicas) command.push_back(replica->meta.name);
    // Its node could not say that it has exited.
    if (replicas.front()->is_lost()) command.emplace_back("--wait=false");
    const auto trial = [&state = state_, &first = *replicas.front()](const Caller& caller) {
      return may_write(state, caller, first);
    };
    return {std::move(words), ByHand::author, {command_line_of(command, workload_.meta.ns)}, trial};
  }

  Proposal stack_start() const {
    const Stack* stack = stopped_stack_of(state_, workload_);
    if (stack == nullptr) return {"", ByHand::nobody};
    const auto trial = [&state = state_, stack](const Caller& caller) -> Result<> {
      TRY(may_write(state, caller, *stack));
      for (const Object* work : work_of(state, *stack)) TRY(check_reach(state, caller, *work));
      return {};
    };
    return {"start " + stack->title(),
            ByHand::nobody,
            {command_line_of({"start", stack->meta.name}, stack->meta.ns)},
            trial};
  }

  Proposal steering() const {
    const bool undoes = remedy_.action == Remedy::Action::undo;
    const bool promotes = remedy_.action == Remedy::Action::promote;
    const auto trial = [&transaction = transaction_, &workload = workload_, undoes,
                        promotes](const Caller& caller) -> Result<> {
      TRY(may_write(transaction.state(), caller, workload));
      if (undoes) TRY(undo_rollout(transaction, workload, std::nullopt));
      if (promotes) TRY(promote_rollout(transaction, workload, Promotion::one_step));
      Admitted changed{transaction.state().get<Workload>(workload.meta.ns, workload.meta.name)};
      if (undoes) return accept_change(transaction, caller, changed);
      return check_reach(transaction.state(), caller, *changed.object);
    };
    std::string verb = promotes ? "promote" : "resume";
    if (undoes) verb = "undo";
    const std::int64_t number = state_.revision(workload_.meta.ns, workload_.status.revision).revision->spec.number;
    const Strings command{"rollout", verb, workload_.meta.name, "--revision", std::to_string(number)};
    return {verb + " the rollout", ByHand::nobody, {command_line_of(command, workload_.meta.ns)}, trial};
  }

  /// One of its Volumes on the node, from each group that has to move together. None if some could not be moved.
  std::vector<const Volume*> movable_volumes() const {
    const std::string& ns = workload_.meta.ns;
    ObjectSet<Volume> all = state_.index<VolumeIndex>().of_identities_of(workload_);
    for (const std::string& name : state_.revision(ns, workload_.status.revision).needs.volumes) {
      if (const auto* volume = state_.get<Volume>(ns, name)) all.insert(volume);
    }
    std::vector<const Volume*> firsts;
    std::set<const Volume*> covered;
    for (const Volume* volume : all) {
      if (volume->status.node != remedy_.node || covered.contains(volume)) continue;
      const DataGroup group = DataGroup::of(state_, *volume);
      if (group.tie_to_node() || !check_not_in_transfer(state_, *volume)) return {};
      covered.insert(group.volumes.begin(), group.volumes.end());
      firsts.push_back(volume);
    }
    return firsts;
  }

  const NodeView* node_for_data() const {
    NodeFilter fit(state_, state_.replicas_of(workload_), &workload_);
    fit.consider(state_.revision(workload_.meta.ns, workload_.status.revision), workload_.spec);
    for (const NodeView* other : state_.nodes_by_load()) {
      if (other != node_ && !other->node->is_simulated() && !fit.check(*other)) return other;
    }
    return nullptr;
  }

  Proposal discarded_copy() const {
    const std::string& ns = workload_.meta.ns;
    const auto trial = [&state = state_, ns, name = remedy_.detail](const Caller& caller) -> Result<> {
      TRY(authorize(caller, Verb::write, Volume::info(), ns, name));
      const auto* volume = state.get<Volume>(ns, name);
      return volume == nullptr ? Result<>() : check_reach(state, caller, *volume);
    };
    return {fmt::format("destroy the stale copy on {}, unless you want it back by drover volume rebind", remedy_.node),
            ByHand::admin,
            {command_line_of({"volume", "discard", remedy_.detail, "--node", remedy_.node}, ns)},
            trial};
  }

  /// For data on a node that is away. What was written since the copy is lost, so it is never done at a click.
  Proposal data_from_copy() const {
    const std::vector<const Volume*> volumes = movable_volumes();
    const auto has_standby = [](const Volume* volume) { return !volume->status.standby.or_default().node.empty(); };
    const auto has_backup = [](const Volume* volume) {
      return std::ranges::any_of(volume->status.backups,
                                 [](const auto& entry) { return entry.second.taken != Time(); });
    };
    const bool fails_over = std::ranges::all_of(volumes, has_standby);
    if (volumes.empty() || (!fails_over && !std::ranges::all_of(volumes, has_backup)))
      return {"move its data to another node"};
    const std::string words = fails_over ? "start from the standby copy" : "restore its last backup";
    if (node_->node->spec.availability != Availability::fenced)
      return {fmt::format("once {} is fenced, {}", remedy_.node, words)};
    Strings commands;
    for (const Volume* volume : volumes)
      commands.push_back(
          command_line_of({"volume", fails_over ? "failover" : "restore", volume->meta.name}, workload_.meta.ns));
    return {words + ", and lose what was written since", ByHand::author, std::move(commands),
            trial_of_transfer(volumes)};
  }

  std::function<Result<>(const Caller&)> trial_of_transfer(const std::vector<const Volume*>& volumes) const {
    return [&state = state_, &workload = workload_, volumes](const Caller& caller) -> Result<> {
      TRY(may_write(state, caller, workload));
      for (const Volume* volume : volumes) TRY(check_reach(state, caller, *volume));
      return check_reach(state, caller, workload);
    };
  }

  Proposal moved_data() const {
    constexpr const char* without_commands = "move its data to another node";
    const bool can_pause = state_.floor_of(workload_) < std::max<std::int64_t>(state_.replicas_of(workload_).ready, 1);
    if (!node_->node->is_ready()) return data_from_copy();
    if (!can_pause) return {without_commands};
    const std::vector<const Volume*> volumes = movable_volumes();
    const NodeView* to = node_for_data();
    if (volumes.empty() || to == nullptr) return {without_commands};
    Strings commands;
    for (const Volume* volume : volumes)
      commands.push_back(command_line_of({"volume", "move", volume->meta.name, "--to", to->name}, workload_.meta.ns));
    return {fmt::format("move its data to {}, which stops it for a moment", to->name), ByHand::author,
            std::move(commands), trial_of_transfer(volumes)};
  }

  Transaction& transaction_;
  const State& state_;
  const Workload& workload_;
  std::int64_t missing_;
  const Remedy& remedy_;
  /// Null unless the remedy is about a node that the cluster has.
  const NodeView* node_;
};

}  // namespace

Proposal propose(Transaction& transaction, const Workload& workload, std::int64_t missing, const Remedy& remedy) {
  return Proposer(transaction, workload, missing, remedy).proposal();
}

}  // namespace drover
