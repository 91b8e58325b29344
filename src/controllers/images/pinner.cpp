#include "controllers/images/pinner.hpp"

#include "controllers/images/access.hpp"
#include "controllers/workloads/image_pins.hpp"
#include "controllers/workloads/revisions.hpp"
#include "model/config.hpp"
#include "state/private_images.hpp"

namespace drover {
namespace {

constexpr Duration first_pause_between_tries = 500ms;
constexpr Duration longest_pause_between_tries = 30s;

bool has_container(const Replica& replica) {
  return std::ranges::any_of(replica.status.containers, [](const ContainerStatus& one) { return !one.id.empty(); });
}

void record_answer(Transaction& transaction, const Revision& revision, const std::string& image,
                   const ImageAnswer& answer) {
  const auto* latest = transaction.state().get<Revision>(revision.meta.ns, revision.meta.name);
  if (latest == nullptr || latest->meta.uid != revision.meta.uid || latest->spec.images.contains(image)) return;
  if (answer.pin) return add_pins(transaction, *latest, {{image, *answer.pin}});
  // An engine answers a pull by digest from its own cache, so only a pull by tag shows what the registry allows.
  const bool may_pull = answer.registry_failed && digest_named_by(image).empty();
  // A registry's errors can differ from one try to the next, and each change is sent to the nodes.
  const UnresolvedImage* known = lookup(latest->status.unresolved, image);
  if (known != nullptr && (may_pull ? known->may_pull : known->message == answer.trouble)) return;
  transaction.edit(*latest, [&](Revision& next) { next.status.unresolved[image] = {answer.trouble, may_pull}; });
}

}  // namespace

ImagePinner::ImagePinner(Cluster& cluster, Dispatcher& nodes)
    : cluster_(cluster), nodes_(nodes), collector_({cluster, nodes}), tasks_(cluster.loop()) {
  cluster.observe(*this);
  reloaded();
}

void ImagePinner::reloaded() {
  for (const ObjectPtr& replica : cluster_.state().list(Replica::info())) consider(*replica->as<Replica>());
}

void ImagePinner::changed(const Change& change) {
  if (!change.after) return;
  const Object& object = *change.after;
  if (const auto* replica = object.as<Replica>()) {
    const Replica* before = change.before ? change.before->as<Replica>() : nullptr;
    if (before == nullptr || before->is_assigned() != replica->is_assigned() ||
        has_container(*before) != has_container(*replica))
      consider(*replica);
    return;
  }
  const auto* node = object.as<Node>();
  const bool is_new_node =
      node != nullptr && node->is_ready() && !(change.before && change.before->as<Node>()->is_ready());
  if (!is_new_node && object.as<Secret>() == nullptr) return;
  for (auto& [key, pending] : pending_) {
    if (!is_new_node && pending.ns != object.meta.ns) continue;
    pending.is_due = true;
    pending.wake.notify();
  }
}

void ImagePinner::consider(const Replica& replica) {
  if (!replica.is_assigned() || replica.spec.manual) return;
  const State& state = cluster_.state();
  const auto* node = state.get<Node>("", replica.spec.node);
  if (node == nullptr || node->is_simulated() || is_fully_pinned(*state.revision_of(replica).revision)) return;
  const auto [entry, is_new] = pending_.try_emplace(qualified(replica.meta.ns, replica.spec.revision));
  Pending& pending = entry->second;
  pending.is_due = true;
  pending.wake.notify();
  if (!is_new) return;
  pending.ns = replica.meta.ns;
  pending.name = replica.spec.revision;
  tasks_.spawn(keep_trying(pending));
}

std::shared_ptr<const Revision> ImagePinner::still_unpinned(const Pending& pending) const {
  const State& state = cluster_.state();
  const auto revision =
      std::static_pointer_cast<const Revision>(state.find(Revision::info(), pending.ns, pending.name));
  return revision && !is_fully_pinned(*revision) && !replicas_running(state, *revision).empty() ? revision : nullptr;
}

Task<> ImagePinner::keep_trying(Pending& pending) {
  for (std::int64_t tries = 0; const std::shared_ptr<const Revision> revision = still_unpinned(pending); ++tries) {
    pending.is_due = false;
    std::set<std::string_view> seen;
    for (const Container* container : revision->spec.replica_template.all_containers()) {
      // If the store fails, the next try begins from what it holds.
      if (!revision->spec.images.contains(container->image) && seen.insert(container->image).second)
        (void)co_await pin_image(revision, *container);
    }
    if (!pending.is_due && still_unpinned(pending))
      co_await pending.wake.wait_for(back_off(first_pause_between_tries, tries, longest_pause_between_tries));
  }
  pending_.erase(qualified(pending.ns, pending.name));
}

Task<Result<>> ImagePinner::pin_image(std::shared_ptr<const Revision> revision, const Container& container) {
  const State& state = cluster_.state();
  if (state.get<Revision>(revision->meta.ns, revision->meta.name) == nullptr) co_return {};
  ImageQuestion question = question_about(state, revision->meta.ns, revision->spec.replica_template, container);
  question.known = pin_in_namespace(state, question.ns, question.image);
  const std::vector<RunningContainer> running = containers_running(state, *revision, question.image);
  const Strings connected = nodes_.engines();
  for (const Replica* replica : replicas_running(state, *revision)) {
    const bool has_all = std::ranges::any_of(replica->status.containers, [&](const ContainerStatus& one) {
      return one.name == container.name && !one.id.empty();
    });
    if (!has_all && std::ranges::binary_search(connected, replica->spec.node))
      question.nodes.push_back(replica->spec.node);
  }
  // Containers exist without a pin only if nodes were told to pull by name, or an earlier release made them.
  const bool is_inherited = !running.empty() && !revision->status.unresolved.contains(question.image);

  std::optional<Semaphore::Turn> turn;
  if (!running.empty()) co_await turn.emplace(adoptions_).wait();
  ImageResolver resolver(cluster_, nodes_, false);
  CO_TRY_LET(adopted, co_await resolver.adopt(question, running));
  turn.reset();
  ImageAnswer answer{adopted};
  if (!adopted) {
    // No connected node waits for it, so there is time to hear from those that run it.
    if (question.nodes.empty()) co_return {};
    CO_TRY_LET(resolved, co_await resolver.resolve(question));
    answer = std::move(resolved);
  }
  if (answer.pin) answer.pin->is_inherited = is_inherited;
  if (is_inherited) CO_TRY(co_await protect_earlier_builds(*revision));
  co_await cluster_.until_writable();
  Transaction transaction(cluster_);
  record_answer(transaction, *revision, question.image, answer);
  co_return transaction.commit();
}

/// An earlier release did not record whom it built an image for, but the workload's history shows it.
Task<Result<>> ImagePinner::protect_earlier_builds(const Revision& revision) {
  const State& state = cluster_.state();
  const std::string& ns = revision.meta.ns;
  const Workload* owner =
      revision.meta.owners->empty() ? nullptr : state.get<Workload>(ns, revision.meta.owners->front().name);
  std::set<std::string> built;
  for (const Revision* one : owner == nullptr ? std::vector{&revision} : revisions_of(state, *owner)) {
    for (const Container* container : one->spec.replica_template.all_containers()) {
      if (is_built_image(container->image) && privacy_record_of(state, container->image) == nullptr)
        built.insert(container->image);
    }
  }
  for (const std::string& image : built) CO_TRY(co_await grant_image(cluster_, ns, image));
  co_return {};
}

}  // namespace drover
