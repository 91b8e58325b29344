#include "decide/placer.hpp"

#include <array>
#include <queue>

#include "model/config.hpp"

namespace drover {
namespace {

std::optional<Obstacle> missing_input(const State& state, const RevisionView& revision) {
  for (const Input& input : revision.needs.inputs) {
    if (input.optional) continue;
    const ObjectPtr source = state.find(*input.kind, revision.revision->meta.ns, input.name);
    if (source && (input.key.empty() || has_key(*source, input.key))) continue;
    return Obstacle{"MissingInput", fmt::format("the {} {} {}", input.kind->name, quote(input.name),
                                                source ? "has no key " + quote(input.key) : "does not exist")};
  }
  return std::nullopt;
}

}  // namespace

Placer::Placer(const State& state, const Group& group, const std::vector<NodeFailure>& failures)
    : state_(state), group_(group), failures_(failures) {}

bool Placer::has_failed_on(std::string_view node) const {
  return std::ranges::count(failures_, node, &NodeFailure::node) > 0;
}

Placer::Tie Placer::tie_of(const RevisionView& revision, std::string_view seat) const {
  const std::string& ns = revision.revision->meta.ns;
  Strings names = revision.needs.volumes;
  for (const Volume* volume : state_.volumes_of_seat(ns, seat)) names.push_back(volume->meta.name);

  Tie tie;
  for (const std::string& name : names) {
    const auto* volume = state_.get<Volume>(ns, name);
    if (volume != nullptr && volume->meta.is_being_deleted()) {
      return {.refusal = Obstacle{"Data", fmt::format("the volume {} is being destroyed", quote(name)), false}};
    }
    const std::string* node =
        volume != nullptr && !volume->status.node.empty() ? &volume->status.node : lookup(new_volume_nodes_, name);
    if (node == nullptr) continue;
    if (!tie.node.empty() && tie.node != *node) {
      return {.refusal = Obstacle{"Data", fmt::format("the volume {} is on {}, but {} is on {}", quote(tie.volume),
                                                      tie.node, quote(name), *node)}};
    }
    tie = {*node, name};
  }
  return tie;
}

Placer::Verdict Placer::judge(const NodeView& node, const Needs& needs, std::vector<const Replica*> gone) const {
  if (!node.node->is_ready()) return Verdict::not_ready;
  Resources free = node.allocatable - node.used;
  const Booking* booking = lookup(booked_, &node);
  if (booking != nullptr) free -= booking->used;
  std::vector<HostPort> taken = needs.ports.empty() ? std::vector<HostPort>() : node.ports;
  if (leaving_ != nullptr && leaving_->spec.node == node.name) gone.push_back(leaving_);
  for (const Replica* replica : gone) {
    const Needs& freed = state_.revision_of(*replica).needs;
    free += freed.resources;
    for (const HostPort& port : freed.ports) std::erase(taken, port);
  }

  const auto lacks = [](std::int64_t wanted, std::int64_t left) { return wanted > 0 && wanted > left; };
  if (lacks(needs.resources.replicas, free.replicas)) return Verdict::full;
  if (lacks(needs.resources.cpu_millis, free.cpu_millis)) return Verdict::no_cpu;
  if (lacks(needs.resources.memory_bytes, free.memory_bytes)) return Verdict::no_memory;
  const auto clashes = [&](const HostPort& port) {
    return port.clashes_with_any(taken) || (booking != nullptr && port.clashes_with_any(booking->ports));
  };
  return std::ranges::any_of(needs.ports, clashes) ? Verdict::port_taken : Verdict::fits;
}

void Placer::book(const NodeView& node, const Needs& needs, Outcome& outcome) {
  Booking& booking = booked_[&node];
  booking.used += needs.resources;
  booking.ports.insert(booking.ports.end(), needs.ports.begin(), needs.ports.end());
  for (const std::string& volume : needs.volumes) new_volume_nodes_.emplace(volume, node.name);
  outcome.nodes.push_back(node.name);
}

void Placer::spread(const Needs& needs, std::int64_t count, Outcome& outcome) {
  struct Ranked {
    bool failed;
    std::int64_t of_group;
    std::int64_t overall;
    const NodeView* node;

    bool operator>(const Ranked& other) const {
      return std::tie(failed, of_group, overall, node->name) >
             std::tie(other.failed, other.of_group, other.overall, other.node->name);
    }
  };
  const auto rank = [&](const NodeView* node) {
    const Booking* booking = lookup(booked_, node);
    const std::int64_t added = booking == nullptr ? 0 : booking->used.replicas;
    return Ranked{has_failed_on(node->name), tally(group_.by_node, node->name) + added, node->used.replicas + added,
                  node};
  };

  // The nodes come least loaded first, so one with none of the group cannot be beaten: a small workload is placed
  // without a look at the rest of a large cluster.
  std::priority_queue<Ranked, std::vector<Ranked>, std::greater<>> others;
  for (const NodeView* node : state_.nodes_by_load()) {
    if (std::ssize(outcome.nodes) == count) return;
    if (judge(*node, needs) != Verdict::fits) continue;
    if (const Ranked ranked = rank(node); !ranked.failed && ranked.of_group == 0) book(*node, needs, outcome);
    others.push(rank(node));
  }
  while (std::ssize(outcome.nodes) < count && !others.empty()) {
    const NodeView* node = others.top().node;
    others.pop();
    if (judge(*node, needs) != Verdict::fits) continue;
    book(*node, needs, outcome);
    others.push(rank(node));
  }
}

Obstacle Placer::explain(const Needs& needs, const Tie& tie) const {
  struct Words {
    std::string_view one;
    std::string_view several;
    std::string rest;
  };
  Strings ports;
  for (const HostPort& port : needs.ports) ports.push_back(std::to_string(port.number));
  const std::array<Words, 5> words{{
      {"is", "are", "not ready"},
      {"has", "have", "reached the limit of replicas"},
      {"has", "have", fmt::format("less than {} CPU free", Quantity::of_millis(needs.resources.cpu_millis).text())},
      {"has", "have",
       fmt::format("less than {} of memory free", Quantity::of_bytes(needs.resources.memory_bytes).text())},
      {"has", "have", fmt::format("host port {} in use", join(ports, " or "))},
  }};

  std::array<std::int64_t, 6> excluded{};
  bool room_is_coming = false;
  for (const NodeView* node : state_.nodes_by_load()) {
    if (!tie.node.empty() && node->name != tie.node) continue;
    ++excluded.at(static_cast<std::size_t>(judge(*node, needs)));
    room_is_coming =
        room_is_coming || (!node->stopping.empty() &&
                           judge(*node, needs, {node->stopping.begin(), node->stopping.end()}) == Verdict::fits);
  }
  const std::string tied = fmt::format("the volume {} is on {}, which", quote(tie.volume), tie.node);
  Strings parts;
  for (std::size_t rule = 0; rule < words.size(); ++rule) {
    const std::int64_t nodes = excluded.at(rule);
    if (nodes == 0) continue;
    const Words& say = words.at(rule);
    parts.push_back(fmt::format("{} {} {}", tie.node.empty() ? counted(nodes, "node") : tied,
                                nodes == 1 ? say.one : say.several, say.rest));
  }
  if (parts.empty()) parts.push_back(tie.node.empty() ? "the cluster has no nodes" : tied + " is not in the cluster");
  return {"NoRoom", join(parts, "; "), !room_is_coming};
}

Placer::Outcome Placer::place(const RevisionView& revision, std::int64_t count, std::string_view seat) {
  const Needs& needs = revision.needs;
  Tie tie = tie_of(revision, seat);
  Outcome outcome{.refusal = tie.refusal ? tie.refusal : missing_input(state_, revision)};
  if (outcome.refusal) return outcome;

  if (tie.node.empty()) {
    // The first replica decides where new volumes are, and the rest follow them.
    spread(needs, needs.volumes.empty() ? count : 1, outcome);
    tie = tie_of(revision, seat);
  }
  if (const NodeView* node = state_.node(tie.node)) {
    while (std::ssize(outcome.nodes) < count && judge(*node, needs) == Verdict::fits) book(*node, needs, outcome);
  }
  if (std::ssize(outcome.nodes) < count) outcome.refusal = explain(needs, tie);
  return outcome;
}

std::optional<Obstacle> Placer::refusal_in_place_of(const Replica& replica, const RevisionView& revision) const {
  Placer trial(*this);
  trial.leaving_ = &replica;
  return trial.place(revision, 1, replica.spec.seat).refusal;
}

}  // namespace drover
