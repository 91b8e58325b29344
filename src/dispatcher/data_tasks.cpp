#include "dispatcher/data_tasks.hpp"

#include "dispatcher/assignments.hpp"
#include "dispatcher/images/orders.hpp"
#include "model/registry_login.hpp"
#include "state/data_group.hpp"

namespace drover {
namespace {

using wire::DataChannel;

/// When one end of a pass fails, the other soon does too, and may know the cause.
constexpr Duration time_to_explain = 2s;

struct PassEnds {
  std::optional<Result<wire::DataOutcome>> sent;
  std::optional<Result<wire::DataOutcome>> received;
  Signal changed;

  /// The failure that says most, if there is one.
  std::optional<Error> failure() const {
    std::optional<Error> found;
    for (const auto& end : {received, sent}) {
      if (end && !*end && (!found || found->code == Code::unavailable)) found = end->error();
    }
    return found;
  }
  wire::DataOutcome of_sender() const { return sent && *sent ? **sent : wire::DataOutcome(); }
  wire::DataOutcome of_receiver() const { return received && *received ? **received : wire::DataOutcome(); }
  bool are_both_over() const { return sent && received; }
};

Task<> keep_end(Task<Result<wire::DataOutcome>> end, std::optional<Result<wire::DataOutcome>>& slot, Signal& changed,
                std::function<void()> on_success) {
  slot = co_await end;
  if (slot && *slot && !(*slot)->is_out_of_reach && on_success) on_success();
  changed.notify();
}

}  // namespace

Task<Result<std::unique_ptr<NodeTask>>> NodeTask::start(Dispatcher& nodes, std::string node,
                                                        const wire::DataTask& task) {
  Result<StreamPtr> tunnel = co_await nodes.attach(node, {.purpose = wire::Purpose::data_task});
  if (!tunnel) co_return fail(Code::unavailable, "{}", tunnel.error().message);
  CO_TRY(co_await (*tunnel)->write(wire::data_frame(DataChannel::task, task)));
  co_return std::make_unique<NodeTask>(std::move(node), std::move(*tunnel));
}

Task<Result<Frame>> NodeTask::next_frame() {
  std::optional<Frame> frame = (co_await frames_.frame()).value_or(std::nullopt);
  if (!frame) co_return fail(Code::unavailable, "the connection to {} was lost", node_);
  co_return std::move(*frame);
}

Result<wire::DataOutcome> NodeTask::read_outcome(const Frame& frame) const {
  TRY_LET(outcome, decode<wire::DataOutcome>(frame.payload, "outcome"));
  if (outcome.failure.empty()) return outcome;
  const auto code = static_cast<Code>(std::clamp<std::int64_t>(outcome.code, 0, static_cast<int>(Code::failed)));
  return fail(code, "{}: {}", node_, outcome.failure);
}

Task<Result<wire::DataNews>> NodeTask::first_news() {
  CO_TRY_LET(frame, co_await next_frame());
  if (frame.channel == static_cast<std::uint8_t>(DataChannel::news))
    co_return decode<wire::DataNews>(frame.payload, "news");
  CO_TRY(read_outcome(frame));
  co_return fail(Code::failed, "{} has ended its task before it began", node_);
}

Task<Result<wire::DataOutcome>> NodeTask::outcome(DataProgress progress, NodeTask* peer) {
  while (true) {
    CO_TRY_LET(frame, co_await next_frame());
    const auto channel = static_cast<DataChannel>(frame.channel);
    if (channel == DataChannel::outcome) co_return read_outcome(frame);
    // A peer that has gone says so by its own outcome.
    if (channel == DataChannel::data && peer != nullptr) (void)co_await wire::send_data(*peer->tunnel_, frame.payload);
    if (channel == DataChannel::news && progress)
      progress(decode<wire::DataNews>(frame.payload, "news").value_or(wire::DataNews()));
  }
}

Task<Result<wire::DataOutcome>> run_on_node(Dispatcher& nodes, std::string node, wire::DataTask task,
                                            DataProgress progress) {
  CO_TRY_LET(running, co_await NodeTask::start(nodes, std::move(node), task));
  co_return co_await running->outcome(std::move(progress));
}

Task<Result<>> bring_images_for(const State& state, Dispatcher& nodes, const Volume& volume, std::string node) {
  const auto* target = state.get<Node>("", node);
  if (target == nullptr) co_return fail(Code::unavailable, "{} has been removed", node);
  wire::Assignments orders;
  for (const Replica* replica : writers_of(state, volume)) {
    if (replica->is_ready()) add_assignment(state, *replica, orders);
  }
  add_image_orders(state, *target, orders);
  for (auto& [key, bundle] : orders.bundles) {
    std::set<std::string> logins;
    for (const NameReference& secret : bundle.replica_template.pull_secrets) logins.insert(secret.name);
    for (const Container* container : bundle.replica_template.all_containers())
      logins.insert(login_secret_name(registry_of(container->image)));
    std::erase_if(bundle.secrets, [&](const auto& secret) { return !logins.contains(secret.first); });
    bundle.config_maps.clear();
    wire::DataTask task{.action = wire::DataAction::get_images};
    task.bundle.emplace(std::move(bundle));
    CO_TRY(co_await run_on_node(nodes, node, std::move(task)));
  }
  co_return {};
}

Task<Result<bool>> copy_pass(Dispatcher& nodes, CopyRoute& route, wire::DataTask task, DataProgress progress,
                             std::function<void()> on_sent) {
  while (true) {
    task.action = wire::DataAction::receive;
    task.listens = !route.goes_through_server;
    CO_TRY_LET(receiver, co_await NodeTask::start(nodes, route.to, task));
    CO_TRY_LET(news, co_await receiver->first_news());
    task.action = wire::DataAction::send;
    task.rendezvous = task.listens ? news.rendezvous : std::nullopt;
    CO_TRY_LET(sender, co_await NodeTask::start(nodes, route.from, task));

    PassEnds ends;
    Scope both(co_await CurrentLoop());
    both.spawn(keep_end(sender->outcome(nullptr, receiver.get()), ends.sent, ends.changed, on_sent));
    both.spawn(keep_end(receiver->outcome(progress, sender.get()), ends.received, ends.changed, nullptr));
    while (!ends.are_both_over() && !ends.failure() && !ends.of_sender().is_out_of_reach) co_await ends.changed.wait();
    if (ends.of_sender().is_out_of_reach && !std::exchange(route.goes_through_server, true)) continue;
    if (!ends.are_both_over() && ends.failure().value_or(Error()).code == Code::unavailable)
      co_await ends.changed.wait_for(time_to_explain);
    if (const std::optional<Error> failure = ends.failure()) co_return Failure(*failure);
    if (!ends.are_both_over()) co_return fail(Code::failed, "{} has not made the pass", route.from);
    co_return ends.of_sender().was_still&& ends.of_receiver().was_still;
  }
}

}  // namespace drover
