#include "dispatcher/heartbeat_monitor.hpp"

#include "dispatcher/reports.hpp"

namespace drover {
namespace {

constexpr Duration tick_length = 500ms;
/// Nodes whose silences lie between these when one of them is lost were lost at once.
constexpr Duration least_shared_silence = 4s;
constexpr Duration most_shared_silence = 16s;
/// A restart forgets no more than this of a long wait.
constexpr Duration note_period = 1min;

}  // namespace

HeartbeatMonitor::HeartbeatMonitor(Cluster& cluster, std::function<void(const std::string&)> on_lost)
    : cluster_(cluster), on_lost_(std::move(on_lost)), tasks_(cluster.loop()) {
  cluster.observe(*this);
  reloaded();
  tasks_.spawn(run());
}

void HeartbeatMonitor::reloaded() {
  watches_.clear();
  calm_ = {};
  for (const Node* node : cluster_.state().lost_or_draining_nodes())
    watches_[node->meta.name] = {node->status.silence, false, node->is_lost()};
}

void HeartbeatMonitor::changed(const Change& change) {
  const Object& object = change.object();
  if (object.as<Node>() != nullptr && !change.after) watches_.erase(object.meta.name);
  if (object.as<Workload>() != nullptr && change.before && change.before->meta.generation != object.meta.generation)
    workloads_changed_ = true;
}

Duration HeartbeatMonitor::next_note(const NodeView& view) const {
  const Duration noted = view.node->status.silence;
  Duration next = Duration::max();
  for (const Replica* replica : view.replicas) {
    const Workload* owner = cluster_.state().owner_of(*replica);
    if (owner != nullptr && owner->spec.on_node_loss.after > noted)
      next = std::min({next, owner->spec.on_node_loss.after, noted + note_period});
  }
  return next;
}

bool HeartbeatMonitor::are_most_silent() {
  std::int64_t silent = 0;
  std::int64_t heard = 0;
  for (const NodeView* view : cluster_.state().nodes_by_load()) {
    Watch& watch = watches_[view->name];
    watch.silence = watch.is_in_process ? 0s : watch.silence + tick_length;
    if (view->node->spec.availability == Availability::fenced) continue;
    if (watch.silence < least_shared_silence) {
      ++heard;
    } else if (view->node->status.replacement_paused ||
               (watch.silence < most_shared_silence && !watch.was_lost_before)) {
      ++silent;
    }
  }
  return silent >= 2 && silent > heard;
}

void HeartbeatMonitor::tick() {
  const bool is_mass_loss = are_most_silent();
  calm_ = is_mass_loss ? 0s : calm_ + tick_length;
  const bool forgets_notes = std::exchange(workloads_changed_, false);
  std::vector<std::pair<const Node*, Duration>> due;
  for (const NodeView* view : cluster_.state().nodes_by_load()) {
    const Node& node = *view->node;
    Watch& watch = watches_[view->name];
    // The first tick may follow the last word at once, so one more is allowed.
    if (watch.silence <= longest_silence) continue;
    if (!watch.note_at || forgets_notes) watch.note_at = next_note(*view);
    // When a partition heals, the last nodes get time to follow the first.
    const bool resumes = node.status.replacement_paused && calm_ >= longest_silence;
    if (node.is_lost() && !resumes && watch.silence <= watch.note_at) continue;
    watch.note_at.reset();
    due.emplace_back(&node, watch.silence - tick_length);
  }
  if (due.empty()) return;
  Strings lost;
  Transaction transaction(cluster_);
  for (const auto& [node, silence] : due) {
    if (!node->is_lost()) lost.push_back(node->meta.name);
    record_silence(transaction, *node, silence,
                   node->is_lost() ? node->status.replacement_paused && calm_ < longest_silence : is_mass_loss);
  }
  if (transaction.commit()) std::ranges::for_each(lost, on_lost_);
}

Task<> HeartbeatMonitor::run() {
  while (true) {
    co_await sleep(tick_length);
    co_await cluster_.until_writable();
    tick();
  }
}

}  // namespace drover
