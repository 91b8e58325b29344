#include "dispatcher/directory/feed.hpp"

namespace drover {
namespace {

/// What sending is taken to cost. Changes are left to gather for that long.
constexpr std::size_t bytes_a_millisecond = 200'000;
constexpr std::size_t cost_of_a_message = 10'000;
constexpr std::size_t members_in_a_slice = 500;
/// So that a delta goes out though changes come as fast as they are worked out.
constexpr int most_slices_of_a_delta = 400;

}  // namespace

DirectoryFeed::DirectoryFeed(Cluster& cluster) : cluster_(cluster), builder_(cluster), tasks_(cluster.loop()) {
  cluster.observe(*this);
  tasks_.spawn(keep_sending());
}

void DirectoryFeed::schedule() {
  is_due_ = true;
  wake_.notify();
}

void DirectoryFeed::changed(const Change& change) {
  if (builder_.note(change)) schedule();
}

void DirectoryFeed::reloaded() {
  subscribers_.clear();
  receipts_.clear();
  builder_.start_over();
}

void DirectoryFeed::subscribe(const std::string& node, wire::PartVersions present, Send send) {
  if (subscribers_.try_emplace(node, std::make_shared<Subscriber>(Subscriber{std::move(send), {std::move(present)}}))
          .second)
    schedule();
}

void DirectoryFeed::take_receipt(const std::string& node, std::int64_t receipt) {
  receipts_[node] = receipt;
  acknowledged_.notify();
}

DirectoryFeed::Messages DirectoryFeed::encode_messages() {
  DirectoryRound round(builder_, builder_.take_delta(), cluster_.revision(), std::exchange(wants_receipts_, false),
                       cluster_.loop().uptime());
  Messages messages;
  for (const auto& [node, subscriber] : subscribers_) {
    for (DirectoryRound::Message& message : round.messages_for(node, subscriber->copy))
      messages.emplace_back(subscriber, std::move(message));
  }
  return messages;
}

Task<> DirectoryFeed::keep_sending() {
  while (true) {
    while (!std::exchange(is_due_, false)) co_await wake_.wait();
    for (int slice = 0; slice < most_slices_of_a_delta && !builder_.build_delta(members_in_a_slice); ++slice)
      co_await yield();
    const Messages messages = encode_messages();
    // After a failure the state is loaded anew, and every node subscribes again.
    if (messages.empty() || !co_await cluster_.durable()) continue;
    std::size_t cost = 0;
    for (const auto& [recipient, message] : messages) {
      if (const SubscriberPtr subscriber = recipient.lock()) subscriber->send(message);
      cost += message->size() + cost_of_a_message;
    }
    if (cost >= bytes_a_millisecond) co_await sleep(std::min<Duration>(Duration(cost / bytes_a_millisecond), 1s));
  }
}

Task<> DirectoryFeed::until_all_have(std::int64_t receipt) {
  // A node may become ready while the others are waited for.
  for (Strings awaited;; awaited.clear()) {
    for (const NodeView* view : cluster_.state().nodes_by_load()) {
      if (view->node->is_routed() && view->node->is_ready() && tally(receipts_, view->name) < receipt)
        awaited.push_back(view->name);
    }
    if (awaited.empty()) co_return;
    for (const std::string& node : awaited) {
      while (tally(receipts_, node) < receipt) co_await acknowledged_.wait();
    }
  }
}

Task<> DirectoryFeed::until_told() {
  wants_receipts_ = true;
  schedule();
  co_await first_of(until_all_have(cluster_.revision()), sleep(traffic_patience));
}

}  // namespace drover
