#include <algorithm>

#include "api/common/following.hpp"
#include "api/common/help.hpp"
#include "api/docker/containers/lookup.hpp"
#include "api/docker/containers/order.hpp"
#include "api/docker/images/access.hpp"
#include "api/docker/images/spreading.hpp"
#include "api/docker/routes.hpp"
#include "cluster/access/footprint.hpp"
#include "cluster/deletion.hpp"
#include "cluster/replicas.hpp"
#include "controllers/workloads/carry_out.hpp"
#include "controllers/workloads/containers.hpp"
#include "dispatcher/engines.hpp"
#include "lifecycle/state.hpp"
#include "lifecycle/what_if.hpp"
#include "scheduler/placer.hpp"

namespace drover::docker {
namespace {

/// For this long after it was made, a container that has not started is expected to, and others are placed around it.
constexpr Duration time_to_start = 30s;

/// Chooses nodes for containers that will hold nothing until they start.
class TrialPlacement {
 public:
  struct Spot {
    std::string node;
    /// Those whose room it would seize or take over.
    std::vector<ObjectPtr> awaits;
  };

  TrialPlacement(Transaction& transaction, const Caller& caller, const Revision& revision, const Order& order,
                 const std::vector<Rule>& preferences)
      : transaction_(transaction), caller_(caller), revision_(revision), order_(order), terms_(order.terms) {
    for (const Replica* replica : state().replicas_of(workload()).all) {
      if (is_predecessor(*replica) && !is_in<lifecycle::Stopping, lifecycle::Reserved>(*replica))
        predecessors_.push_back(shared(state(), *replica));
    }
    std::ranges::copy(preferences, std::back_inserter(terms_.placement.constraints));
    const std::set<std::string> nodes(order.preferred.begin(), order.preferred.end());
    if (nodes.empty()) return;
    // Names are made of nothing that a pattern would misread, but for dots.
    if (const Result<Rule> rule = Rule::parse(fmt::format("node==~/^({})$/", join({nodes.begin(), nodes.end()}, "|"))))
      terms_.placement.constraints.push_back(*rule);
  }

  Result<std::vector<Spot>> find() {
    Result<std::vector<Spot>> spots = try_with(Others::about_to_start);
    return spots ? spots : try_with(Others::as_they_are);
  }

 private:
  enum class Others : std::uint8_t { about_to_start, as_they_are };

  const State& state() const { return transaction_.state(); }
  const Workload& workload() const {
    return *state().get<Workload>(revision_.meta.ns, revision_.meta.owners->front().name);
  }

  /// Compose makes a container's successor while that still runs.
  bool is_predecessor(const Replica& replica) const {
    constexpr std::string_view number = "com.docker.compose.container-number";
    const std::string* ours = lookup(order_.replica_template.labels, number);
    const std::string* theirs = lookup(*replica.meta.labels, number);
    return ours != nullptr && theirs != nullptr && *ours == *theirs;
  }

  void suppose(Others others) {
    for (const ObjectPtr& replica : predecessors_)
      transaction_.edit(*replica->as<Replica>(), lifecycle::suppose_stopped);
    if (others != Others::about_to_start) return;
    // A copy, since each edit changes the set.
    for (const Replica* replica : ReplicaSet(state().unstarted_containers())) {
      if (replica->meta.created + time_to_start <= transaction_.now()) continue;
      expected_.insert(replica->meta.uid);
      transaction_.edit(*replica, lifecycle::suppose_started);
    }
  }

  Result<std::vector<Spot>> try_with(Others others) {
    const std::size_t mark = transaction_.mark();
    suppose(others);
    const std::vector<NodeFailure> no_failures;
    PlacementResult outcome = Placer(state(), state().replicas_of(workload()), &workload(), no_failures)
                                  .place({.revision = state().revision(revision_.meta.ns, revision_.meta.name),
                                          .count = order_.replicas,
                                          .seizes_at = transaction_.now(),
                                          .terms = &terms_});
    std::vector<Spot> spots;
    for (std::size_t i = 0; i < outcome.nodes.size(); ++i) {
      Spot& spot = spots.emplace_back(Spot{outcome.nodes[i], predecessors_});
      for (const Replica* awaited : outcome.awaited[i])
        if (!expected_.contains(awaited->meta.uid)) spot.awaits.push_back(shared(state(), *awaited));
    }
    transaction_.roll_back_to(mark);
    if (!outcome.refusal) return spots;
    BlockedReason& why = *outcome.refusal;
    add_help(transaction_, caller_, workload(), order_.replicas - std::ssize(spots), why);
    return fail(why.cause == BlockedCause::quota ? Code::forbidden : Code::conflict, "{} {}: {}{}{}",
                why.cause == BlockedCause::no_room ? "no room for" : "cannot place",
                order_.replicas == 1 ? "the container"
                                     : fmt::format("{} of {}", order_.replicas - std::ssize(spots), order_.replicas),
                why.message, why.advice.empty() ? "" : ". What would help: ", why.advice);
  }

  Transaction& transaction_;
  const Caller& caller_;
  const Revision& revision_;
  const Order& order_;
  SchedulingTerms terms_;
  std::vector<ObjectPtr> predecessors_;
  /// The uids of those that were supposed to run.
  std::set<std::string> expected_;
};

Task<Result<>> check_image(const Call& call, const std::string& image) {
  const bool is_there = call.nodes.engines().empty() || (co_await holders_of(call, image)).has_value();
  // On "No such image" the client pulls the image, with its own login, and asks again.
  if (!is_there || !co_await may_caller_use(call, image))
    co_return fail(Code::not_found, "No such image: {}", listed_image_name(image));
  co_return {};
}

/// Soft rules for nodes that are like those which have the image: another architecture may have none to pull, and
/// another image store does not know its id.
std::vector<Rule> rules_for_image(const Call& call, const std::string& image) {
  Strings keys{"architecture"};
  if (looks_like_image_id(image)) keys.emplace_back("storagedriver");
  std::vector<Rule> rules;
  for (const std::string& key : keys) {
    const auto values_on = [&](const Strings& nodes) {
      std::set<std::string> values;
      for (const std::string& node : nodes) values.emplace(call.state().get<Node>("", node)->attribute(key));
      return values;
    };
    const std::set<std::string> wanted = values_on(call.nodes.nodes_with_image(image));
    if (wanted.empty() || wanted == values_on(call.nodes.engines())) continue;
    if (Result<Rule> rule = Rule::parse(fmt::format("{}==~/^({})$/", key, join({wanted.begin(), wanted.end()}, "|"))))
      rules.push_back(std::move(*rule));
  }
  return rules;
}

std::string stem_for(const Template& replica_template) {
  const std::string* app = lookup(replica_template.labels, "app");
  return short_name_from(
      app != nullptr
          ? *app
          : split(split(split(replica_template.containers.front().image, '@').front(), '/').back(), ':').front());
}

using Made = std::vector<std::shared_ptr<const Replica>>;

Result<Made> enter(const Call& call, Order& order) {
  Transaction transaction(call.cluster);
  if (order.name.empty()) order.name = free_container_name(transaction, stem_for(order.replica_template));
  TRY(check_name_is_free(call, order.name));
  TRY(resolve_order(call, transaction, order));
  TRY_LET(revision, enrol_template(transaction, order.ns, order.name, {0, order.replica_template, order.terms},
                                   author_of(call.caller)));
  TRY(check_reach(call.state(), call.caller, *revision));
  TRY(check_container_limits(call.state(), call.caller, *revision));
  const std::vector<Rule> preferences = rules_for_image(call, order.replica_template.containers.front().image);
  TRY_LET(spots, TrialPlacement(transaction, call.caller, *revision, order, preferences).find());

  Made made;
  for (const TrialPlacement::Spot& spot : spots) {
    Replica replica =
        new_container(transaction, *revision,
                      made.empty() ? Manual{order.name, "", order.platform}
                                   : Manual{free_container_name(transaction, order.name), order.name, order.platform});
    NodeFilter::Gone awaits;
    for (const ObjectPtr& awaited : spot.awaits) awaits.push_back(awaited->as<Replica>());
    must_transition(replica, lifecycle::Create{allocate(call.state(), replica, spot.node, awaits)});
    Summary unused;
    const Replica& created = transaction.create(std::move(replica));
    bind_data(transaction, created, unused);
    made.push_back(shared(call.state(), created));
  }
  TRY(check_footprint(transaction, call.caller));
  TRY(transaction.commit());
  return made;
}

/// Gives it as it is once its engine has it.
Task<Result<ObjectPtr>> until_made(const Call& call, std::shared_ptr<const Replica> replica) {
  const auto node_is_ready = [&] {
    const auto* node = call.state().get<Node>("", replica->spec.node);
    return node != nullptr && node->is_ready();
  };
  CO_TRY_LET(last, co_await follow(call.cluster, replica, [&](const Object& object) {
               const ReplicaStatus& status = object.as<Replica>()->status;
               return !status.containers.empty() || status.phase == Phase::failed || !node_is_ready();
             }));
  const ReplicaStatus& status = last->as<Replica>()->status;
  if (!status.containers.empty()) co_return last;
  if (status.phase == Phase::failed)
    co_return fail(status.reason == ReplicaReason::name_in_use ? Code::conflict : Code::bad_request, "{}",
                   status.message);
  co_return fail(Code::unavailable, "{} before the container was made",
                 node_is_ready() ? "it was deleted" : fmt::format("the node {} went away", replica->spec.node));
}

void take_back(const Call& call, const Made& made) {
  Transaction transaction(call.cluster);
  for (const auto& replica : made) {
    if (const Replica* left = latest(call.state(), *replica)) forget_container(transaction, *left);
  }
  (void)transaction.commit();
}

/// What the version that we speak has, and an older engine would pass over.
void warn_of_old_engine(const State& state, const std::string& node, Order& order) {
  const Peek body(order.replica_template.containers.front().docker.fields());
  for (const auto& [is_given, option, since] :
       {std::tuple(!body["HostConfig"]["Annotations"].members().empty(), "--annotation", 43),
        std::tuple(body["Healthcheck"]["StartInterval"].integer() != 0, "--health-start-interval", 44)}) {
    if (is_given && version_with(state, node) < since)
      order.warnings.push_back(fmt::format("the engine of {} is too old for {}, and ignores it", node, option));
  }
}

}  // namespace

Reply create_container(Call& call) {
  CO_TRY_LET(order, read_order(call));
  CO_TRY(co_await check_image(call, order.replica_template.containers.front().image));
  co_await refresh_namesakes(call, order.name);
  CO_TRY_LET(made, enter(call, order));
  for (const auto& replica : made)
    call.touched.emplace(replica->meta.ns, qualified("container", replica->docker_name(manual_container)));

  ObjectPtr first;
  for (const auto& replica : made) {
    const Result<ObjectPtr> done = co_await until_made(call, replica);
    if (!done) take_back(call, made);
    if (!done) co_return Failure(done.error());
    if (!first) first = *done;
  }
  const Replica& replica = *first->as<Replica>();
  for (const std::string_view line : split(replica.status.message, '\n')) {
    if (!line.empty()) order.warnings.emplace_back(line);
  }
  warn_of_old_engine(call.state(), replica.spec.node, order);
  co_return reply_with(
      json::object{{"Id", replica.docker_id(manual_container)}, {"Warnings", string_list(order.warnings)}}, 201);
}

}  // namespace drover::docker
