#include "agent/network/network_manager.hpp"

#include "agent/network/aliases.hpp"
#include "base/log.hpp"

namespace drover {
namespace {

constexpr Duration audit_period = 15s;
constexpr Duration retry_period = 1s;
constexpr Duration longest_wait_for_a_pass = 20s;
/// So that a daemon which dies at once is not started in a tight loop.
constexpr Duration pause_after_a_crash = 100ms;

Failure moved_in_network() { return fail(Code::unavailable, "its place in the network has changed"); }

}  // namespace

void NetworkManager::begin() {
  if (backend_) {
    // An engine that has restarted has written its rules anew, and may be another version.
    backend_->invalidate();
    call_for_pass();
    return;
  }
  Result<std::unique_ptr<Backend>> router = Router::open(host_, options_, [this] { call_for_pass(); });
  if (!router) {
    limits_ = {
        fmt::format("{}, so Services have only their names, within a namespace and on this node: no addresses, port "
                    "mapping, readiness, published ports or proxy, and no traffic to other nodes",
                    router.error().message)};
    log::warning("node {} does not route: {}", host_.settings.node, limits_.front());
  }
  status_ = {.mode = router ? NetworkMode::routed : NetworkMode::local, .warnings = limits_};
  backend_ = router ? std::move(*router) : std::make_unique<Aliases>(host_);
  backend_->describe_traffic(status_);
  tasks_.spawn(run());
}

void NetworkManager::call_for_pass() {
  is_due_ = true;
  called_.notify();
}

void NetworkManager::act_on(wire::Directory delta) {
  deltas_.push_back(std::move(delta));
  call_for_pass();
}

void NetworkManager::start_from_saved() {
  const Result<wire::Directory> saved = checkpoint_.read().and_then(
      [](const std::string& text) { return decode<wire::Directory>(text.empty() ? "{}" : text, "directory"); });
  if (!saved) return log::error("cannot use the saved directory: {}", saved.error().message);
  if (saved->cluster == host_.cluster && deltas_.empty() && !directory_.complete) take(*saved);
}

void NetworkManager::note_container_event() {
  if (backend_ && backend_->note_container_event()) call_for_pass();
}

Task<> NetworkManager::watch(int pid) {
  co_await until_exit(pid);
  co_await sleep(pause_after_a_crash);
  call_for_pass();
}

Task<> NetworkManager::save() {
  if (const Result<> written = co_await checkpoint_.write(encode(directory_)); !written)
    log::error("cannot save the directory: {}", written.error().message);
}

Task<> NetworkManager::pass(std::int64_t receipt) {
  NodeNetwork next{.mode = status_.mode, .warnings = limits_};
  const Result<Strings> warnings = co_await backend_->update(directory_);
  if (warnings) {
    in_place_.clear();
    for (const auto& [uid, member] : directory_.members) {
      if (member->node == host_.settings.node) in_place_[uid] = *member;
    }
    status_.failure.clear();
    passed_.notify();
    for (const Strings& some : {*warnings, co_await backend_->finish(directory_)})
      next.warnings.insert(next.warnings.end(), some.begin(), some.end());
  } else {
    next.failure = warnings.error().message;
    backend_->invalidate();
  }
  backend_->describe_traffic(next);
  if (!next.traffic_message.empty() && next.traffic_message != status_.traffic_message)
    log::error("{}", next.traffic_message);
  if (!next.failure.empty() && next.failure != status_.failure)
    log::error("node {} has no network: {}", host_.settings.node, next.failure);
  for (const std::string& warning : next.warnings) {
    if (std::ranges::count(status_.warnings, warning) == 0) log::warning("node {}: {}", host_.settings.node, warning);
  }
  status_ = std::move(next);
  ++passes_;
  passed_.notify();
  on_change_(receipt);
  watchers_.cancel();
  for (const int pid : backend_->daemons()) watchers_.spawn(watch(pid));
}

Task<> NetworkManager::run() {
  for (Duration audit = host_.loop.uptime() + audit_period;;) {
    if (!is_due_) co_await called_.wait_for(status_.failure.empty() ? audit - host_.loop.uptime() : retry_period);
    if (host_.loop.uptime() >= audit) {
      audit = host_.loop.uptime() + audit_period;
      backend_->invalidate();
    }
    is_due_ = false;
    std::int64_t receipt = 0;
    // A message about namespaces' parts waits for the one that goes with it.
    const bool has_deltas = !deltas_.empty() && !deltas_.back().is_private;
    for (wire::Directory& delta : has_deltas ? std::exchange(deltas_, {}) : decltype(deltas_)()) {
      if (delta.receipt != 0) receipt = delta.receipt;
      directory_.take(std::move(delta));
    }
    if (directory_.complete) co_await pass(receipt);
    if (has_deltas) co_await save();
  }
}

const wire::Member* NetworkManager::member_for(const AssignmentContext& context) const {
  const wire::Member* member = lookup(in_place_, context.assignment.uid);
  return member != nullptr && member->address == context.assignment.address ? member : nullptr;
}

bool NetworkManager::is_awaited(const std::string& uid) const {
  const wire::Member* own = lookup(in_place_, uid);
  return own != nullptr && std::ranges::any_of(own->services, [&](const std::string& name) {
           const Boxed<wire::ServiceEntry>* service = lookup(directory_.services, qualified(own->ns, name));
           const auto serves = [&](const auto& entry) {
             return entry.second->is_ready && entry.second->ns == own->ns &&
                    std::ranges::count(entry.second->services, name) > 0;
           };
           return service != nullptr && (*service)->waits && std::ranges::none_of(directory_.members, serves);
         });
}

Task<Result<>> NetworkManager::prepare(const AssignmentContext& context) {
  if (!backend_) co_return fail(Code::unavailable, "the engine has not described itself yet");
  if (context.assignment.address && !limits_.empty())
    co_return fail(Code::failed, "it has an address, and its node no longer routes: {}", limits_.front());
  if (!backend_->is_for(context)) co_return {};
  for (const Duration deadline = host_.loop.uptime() + longest_wait_for_a_pass; member_for(context) == nullptr;) {
    if (!status_.failure.empty()) co_return fail(Code::failed, "its node has no network: {}", status_.failure);
    if (host_.loop.uptime() >= deadline && directory_.members.contains(context.assignment.uid))
      co_return fail(Code::failed, "its node is still setting up its network");
    if (host_.loop.uptime() >= deadline)
      co_return fail(Code::failed, "its node has not been told of its place in the network");
    co_await passed_.wait_for(deadline - host_.loop.uptime());
  }
  co_return {};
}

Result<> NetworkManager::join(const AssignmentContext& context, SandboxSpec& sandbox) {
  sandbox.aliases = context.assignment.aliases;
  if (!backend_->is_for(context)) return {};
  const wire::Member* member = member_for(context);
  if (member == nullptr) return moved_in_network();
  backend_->join(context, *member, sandbox);
  return {};
}

Result<std::optional<std::string>> NetworkManager::cluster_resolv_conf(const AssignmentContext& context) {
  if (!backend_->is_for(context)) return std::nullopt;
  const wire::Member* member = member_for(context);
  if (member == nullptr) return moved_in_network();
  return backend_->cluster_resolv_conf(context, *member);
}

Task<bool> NetworkManager::mend(std::string container) {
  if (!backend_ || !directory_.complete) co_return false;
  // The pass that is under way may have looked too soon.
  for (const std::int64_t awaited = passes_ + 2; passes_ < awaited; co_await passed_.wait()) {
    backend_->invalidate();
    call_for_pass();
  }
  co_return (co_await host_.runtime.networks().rejoin_own_networks(std::move(container))).value_or(false);
}

}  // namespace drover
