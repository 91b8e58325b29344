#include "dispatcher/directory/feed.hpp"

#include "wire/channel.hpp"

namespace drover {
namespace {

/// What sending is taken to cost. News is left to gather for that long.
constexpr std::size_t bytes_a_millisecond = 200'000;
constexpr std::size_t cost_of_a_letter = 10'000;
constexpr std::size_t members_in_a_slice = 500;
/// So that news goes out though changes come as fast as they are worked out.
constexpr int most_slices_of_news = 400;

}  // namespace

DirectoryFeed::DirectoryFeed(Cluster& cluster) : cluster_(cluster), keeper_(cluster), tasks_(cluster.loop()) {
  cluster.observe(*this);
  tasks_.spawn(keep_sending());
}

void DirectoryFeed::call() {
  is_due_ = true;
  called_.notify();
}

void DirectoryFeed::changed(const Change& change) {
  if (keeper_.note(change)) call();
}

void DirectoryFeed::reloaded() {
  subscribers_.clear();
  receipts_.clear();
  keeper_.start_over();
}

void DirectoryFeed::subscribe(const std::string& node, Send send) {
  if (subscribers_.try_emplace(node, std::make_shared<Subscriber>(Subscriber{std::move(send)})).second) call();
}

void DirectoryFeed::take_receipt(const std::string& node, std::int64_t receipt) {
  receipts_[node] = receipt;
  acknowledged_.notify();
}

DirectoryFeed::Letters DirectoryFeed::write_letters() {
  wire::Directory news = keeper_.take_news();
  if (std::exchange(wants_receipts_, false)) news.receipt = cluster_.revision();
  const auto seal = [&](wire::Directory directory, std::optional<wire::Certificates> certificates) {
    if (directory.complete) directory.receipt = cluster_.revision();
    directory.certificates = std::move(certificates);
    return std::make_shared<const std::string>(wire::encode_message(std::move(directory)));
  };
  // Most nodes are sent the very same bytes.
  const auto of_news = news.empty() && news.receipt == 0 ? nullptr : seal(news, std::nullopt);
  std::shared_ptr<const std::string> of_all;
  // By protocol, and by whether the whole directory is due.
  std::map<std::pair<std::int64_t, bool>, std::shared_ptr<const std::string>> for_old_agents;

  Letters letters;
  for (const auto& [node, subscriber] : subscribers_) {
    const bool is_new = std::exchange(subscriber->is_new, false);
    const Boxed<wire::Peer>* peer = lookup(keeper_.all().peers, node);
    const std::int64_t version = peer != nullptr && (*peer)->is_proxy ? keeper_.certificates_version() : 0;
    if (is_new && !of_all) of_all = seal(keeper_.all(), std::nullopt);
    auto letter = is_new ? of_all : of_news;
    std::optional<wire::Certificates> certificates;
    if (std::exchange(subscriber->certificates_version, version) != version)
      certificates = version == 0 ? wire::Certificates() : keeper_.certificates();
    const wire::Directory& contents = is_new ? keeper_.all() : news;
    const auto* known = cluster_.state().get<Node>("", node);
    const std::int64_t protocol = known == nullptr ? wire::protocol_version : known->status.protocol();
    const bool is_old = protocol < wire::protocol_version;
    if (certificates) {
      letter = seal(is_old ? contents.for_old_agent(protocol) : contents, certificates);
    } else if (letter && is_old) {
      auto& shared = for_old_agents[{protocol, is_new}];
      if (!shared) shared = seal(contents.for_old_agent(protocol), std::nullopt);
      letter = shared;
    }

    if (letter) letters.emplace_back(subscriber, std::move(letter));
  }
  return letters;
}

Task<> DirectoryFeed::keep_sending() {
  while (true) {
    while (!std::exchange(is_due_, false)) co_await called_.wait();
    for (int slice = 0; slice < most_slices_of_news && !keeper_.gather_news(members_in_a_slice); ++slice)
      co_await yield();
    const Letters letters = write_letters();
    // After a failure the state is loaded anew, and every node subscribes again.
    if (letters.empty() || !co_await cluster_.durable()) continue;
    std::size_t cost = 0;
    for (const auto& [addressee, letter] : letters) {
      if (const SubscriberPtr subscriber = addressee.lock()) subscriber->send(letter);
      cost += letter->size() + cost_of_a_letter;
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
  call();
  co_await first_of(until_all_have(cluster_.revision()), sleep(traffic_patience));
}

}  // namespace drover
