#include "controllers/images/resolver.hpp"

#include "controllers/images/access.hpp"
#include "state/private_images.hpp"

namespace drover {
namespace {

constexpr std::size_t most_containers_asked = 3;

bool is_pinned_image(const ImagePin& pin, const NodeImage& one, std::string_view image) {
  const std::string* contents = lookup(pin.contents, one.architecture);
  return (contents != nullptr && *contents == one.facts.contents) ||
         (!pin.digest.empty() && one.facts.digest_in(image) == pin.digest);
}

/// The pin for `chosen`. A copy between nodes loses its digest, so that comes from any node with the same contents. For
/// each other architecture, the image that was built last stands for the name.
ImagePin pin_for_cached(const NodeImage& chosen, std::vector<NodeImage> found, std::string_view image) {
  ImagePin pin{.digest = digest_named_by(image),
               .contents = {{chosen.architecture, chosen.facts.contents}},
               .node = chosen.node,
               .newer_than = chosen.facts.built};
  if (pin.digest.empty()) pin.digest = chosen.facts.digest_in(image);
  std::ranges::stable_sort(found, std::greater(), [](const NodeImage& one) { return one.facts.built; });
  for (const NodeImage& other : found) {
    if (pin.digest.empty() && other.facts.contents == chosen.facts.contents) pin.digest = other.facts.digest_in(image);
  }
  for (const NodeImage& other : found) {
    if (pin.digest.empty() || other.facts.digest_in(image) == pin.digest)
      pin.contents.try_emplace(other.architecture, other.facts.contents);
  }
  return pin;
}

bool has_lost_its_source(const State& state, const ImagePin& known, const EngineImages::Search& search) {
  return !known.node.empty() &&
         (state.get<Node>("", known.node) == nullptr || std::ranges::count(search.lacking, known.node) > 0);
}

/// What the tag means on the nodes, if that has changed. Nodes keep old images under a tag, so another image than the
/// known one counts only if it is newer, or if it has replaced that one on the node that it was read from.
std::optional<ImagePin> moved_on_nodes(const State& state, const ImageQuestion& question,
                                       const EngineImages::Search& search) {
  const std::optional<ImagePin>& known = question.known;
  const auto is_known = [&](const NodeImage& one) { return known && is_pinned_image(*known, one, question.image); };
  const bool is_any_new =
      !known || (has_lost_its_source(state, *known, search) && std::ranges::none_of(search.found, is_known));
  const NodeImage* newest = nullptr;
  for (const NodeImage& one : search.found) {
    const bool is_new =
        is_any_new || (known && !is_known(one) && (one.node == known->node || one.facts.built > known->newer_than));
    if (is_new && (newest == nullptr || one.facts.built > newest->facts.built)) newest = &one;
  }
  if (newest == nullptr) return std::nullopt;
  ImagePin pin = pin_for_cached(*newest, search.found, question.image);
  if (known) pin.newer_than = std::max(pin.newer_than, known->newer_than);
  return pin;
}

/// Whether the pin is of an image that was built or loaded on a node, and the nodes have not given up its name. A
/// registry's image of that name may be a stranger's.
bool is_local_only(const State& state, const ImagePin& pin, const EngineImages::Search& search) {
  return pin.digest.empty() && (!search.found.empty() || !has_lost_its_source(state, pin, search));
}

}  // namespace

ImageQuestion question_about(const State& state, const std::string& ns, const Template& whole,
                             const Container& container) {
  ImageQuestion question{ns, container.image};
  // A Secret that holds no login is reported by the node that has to pull with it.
  if (const auto login = login_of(state, ns, container.image, whole.pull_secrets).value_or(std::nullopt))
    question.login = login->header();
  if (container.pull_policy == PullPolicy::always) question.asks = AskRegistry::always;
  if (container.pull_policy == PullPolicy::never) question.asks = AskRegistry::never;
  return question;
}

std::optional<ImagePin> pin_in_namespace(const State& state, const std::string& ns, const std::string& image) {
  const Revision* newest = nullptr;
  for (const ObjectPtr& object : state.list(Revision::info(), ns)) {
    const auto* revision = object->as<Revision>();
    if (revision->spec.images.contains(image) && state.is_in_use(*revision) &&
        (newest == nullptr || revision->meta.created > newest->meta.created))
      newest = revision;
  }
  if (newest == nullptr) return std::nullopt;
  ImagePin pin = newest->spec.images.at(image);
  pin.is_inherited = false;
  return pin;
}

std::vector<RunningContainer> containers_running(const State& state, const Revision& revision, std::string_view image) {
  const std::vector<const Container*> all = revision.spec.replica_template.all_containers();
  const auto runs_image = [&](const ContainerStatus& status) {
    const auto spec = std::ranges::find(all, status.name, &Container::name);
    return !status.id.empty() && spec != all.end() && (*spec)->image == image;
  };
  std::vector<const Replica*> replicas = replicas_running(state, revision);
  // If they differ, the newest has what the tag meant last.
  std::ranges::stable_sort(replicas, std::greater(), [](const Replica* replica) {
    return std::pair(!replica->is_lost(), replica->meta.created);
  });
  std::vector<RunningContainer> found;
  for (const Replica* replica : replicas) {
    const auto container = std::ranges::find_if(replica->status.containers, runs_image);
    if (container != replica->status.containers.end()) found.push_back({replica->spec.node, container->id});
    if (found.size() == most_containers_asked) break;
  }
  return found;
}

Task<EngineImages::Search> ImageResolver::usable_on_nodes(const ImageQuestion& question) {
  if (!searches_.contains(question.image)) {
    EngineImages::Search fresh = co_await engines_.search(question.image, question.known.value_or(ImagePin()).node);
    searches_.emplace(question.image, std::move(fresh));
  }
  EngineImages::Search search = searches_.at(question.image);
  std::erase_if(search.found, [&](const NodeImage& one) {
    return !may_use_cached_image(engines_.state(), question.ns, question.image, one.facts);
  });
  co_return search;
}

Task<Result<ImageAnswer>> ImageResolver::from_registry(const ImageQuestion& question,
                                                       const std::vector<NodeImage>& found) {
  const std::string key = fmt::format("{} {} {}", question.ns, question.image, question.login);
  if (!digests_.contains(key)) {
    const Strings nodes = engines_.nodes_for(question.ns, question.nodes);
    Result<std::string> answer = co_await engines_.ask_registry(nodes, question.image, question.login);
    // Before any node pulls it, so that it is never in a cache unprotected.
    if (answer && !is_dry_run_)
      CO_TRY(co_await record_registry_access(engines_, nodes, question.ns, question.image, question.login));
    digests_.emplace(key, std::move(answer));
  }
  const Result<std::string>& digest = digests_.at(key);
  if (!digest) co_return ImageAnswer{.trouble = digest.error().message, .registry_failed = true};
  ImagePin pin{.digest = *digest, .newer_than = engines_.cluster().loop().now()};
  for (const NodeImage& one : found) {
    if (one.facts.digest_in(question.image) == *digest) pin.contents.try_emplace(one.architecture, one.facts.contents);
  }
  co_return ImageAnswer{std::move(pin)};
}

/// In containerd's image store every image has a digest, which is also its id. So there only the registry can tell an
/// image that was built on a node from one that was pulled.
Task<bool> ImageResolver::was_never_pushed(const ImageQuestion& question, ImagePin pin,
                                           const std::vector<NodeImage>& found) const {
  if (pin.node.empty() || std::ranges::none_of(found, [&](const NodeImage& one) { return one.facts.id == pin.digest; }))
    co_return false;
  co_return !co_await engines_.ask_registry(engines_.nodes_for(question.ns, question.nodes),
                                            fmt::format("{}@{}", repository_of(question.image), pin.digest),
                                            question.login);
}

Task<Strings> ImageResolver::architectures_of(const ImageQuestion& question, ImagePin pin,
                                              const std::vector<NodeImage>& found) {
  std::set<std::string> cached;
  for (const NodeImage& one : found) {
    if (is_pinned_image(pin, one, question.image) && !one.facts.architecture.empty())
      cached.insert(one.facts.architecture);
  }
  const Strings on_nodes(cached.begin(), cached.end());
  if (pin.digest.empty() || !can_be_pulled(question.image) || question.asks == AskRegistry::never) co_return on_nodes;
  // The question counts against a registry's limit, so it is asked only where the answer can rule a node out.
  const Strings nodes = engines_.nodes_for(question.ns, question.nodes);
  if (nodes.empty() || architectures_in(engines_.state()).size() < 2) co_return Strings();
  const std::string by_digest = fmt::format("{}@{}", repository_of(question.image), pin.digest);
  const std::string key = fmt::format("{} {} {}", question.ns, by_digest, question.login);
  if (!architectures_.contains(key)) {
    Result<Strings> answer = co_await engines_.architectures_in_registry(nodes.front(), by_digest, question.login);
    architectures_.emplace(key, std::move(answer));
  }
  // A registry that does not answer rules nothing out. But in containerd's store an image that was never pushed has a
  // digest too, its id, and then only the nodes can supply it.
  const bool may_be_local =
      !pin.node.empty() && std::ranges::any_of(found, [&](const NodeImage& one) { return one.facts.id == pin.digest; });
  co_return architectures_.at(key).value_or(may_be_local ? on_nodes : Strings());
}

Task<> ImageResolver::keep_on_nodes(const std::string& image, const ImagePin& pin,
                                    const std::vector<NodeImage>& found) const {
  std::vector<Task<>> taggings;
  for (const NodeImage& one : found) {
    if (!is_dry_run_ && is_pinned_image(pin, one, image))
      taggings.push_back(engines_.add_tag(one, pinned_name(image, pin, one.architecture)));
  }
  co_await all_of(std::move(taggings));
}

Task<Result<ImageAnswer>> ImageResolver::resolve(ImageQuestion question) {
  const State& state = engines_.state();
  const std::string& image = question.image;
  const EngineImages::Search search = co_await usable_on_nodes(question);
  const std::optional<ImagePin> moved = moved_on_nodes(state, question, search);
  const std::optional<ImagePin>& in_cluster = moved ? moved : question.known;

  AskRegistry asks = question.asks;
  if (asks != AskRegistry::never && !digest_named_by(image).empty()) asks = AskRegistry::if_missing;
  if (!can_be_pulled(image)) asks = AskRegistry::never;
  const bool is_settled =
      in_cluster && (asks == AskRegistry::if_missing ||
                     (asks == AskRegistry::unless_local && is_local_only(state, *in_cluster, search)));
  ImageAnswer answer{in_cluster};
  if (asks != AskRegistry::never && !is_settled) {
    CO_TRY_LET(asked, co_await from_registry(question, search.found));
    answer = std::move(asked);
    if (!answer.pin) {
      answer.pin = asks == AskRegistry::always ? question.known : in_cluster;
    } else if (asks == AskRegistry::unless_local && in_cluster && !in_cluster->is_same_image(*answer.pin) &&
               co_await was_never_pushed(question, *in_cluster, search.found)) {
      answer = {.pin = in_cluster, .shadows_registry = true};
    }
  }
  if (std::optional<ImagePin> pin = answer.pin) {
    pin->architectures = co_await architectures_of(question, *pin, search.found);
    if (std::optional<ImagePin> known = question.known; known && pin->is_same_image(*known)) {
      known->learn_from(*pin);
      pin = std::move(known);
    }
    answer.pin = pin;
    co_await keep_on_nodes(image, *pin, search.found);
  } else if (!answer.registry_failed) {
    answer.trouble = searches_.at(image).found.empty()
                         ? fmt::format("no node has it{}", can_be_pulled(image) ? ", and it is never to be pulled" : "")
                         : fmt::format("the namespace {} may not use it", quote(question.ns));
  }
  co_return answer;
}

Task<Result<>> ImageResolver::protect_adopted(const ImageQuestion& question, const ImagePin& pin) const {
  if (!is_dry_run_ && is_built_image(question.image) && privacy_record_of(engines_.state(), question.image) == nullptr)
    co_return co_await grant_image(engines_.cluster(), question.ns, question.image);
  if (is_dry_run_ || question.login.empty() || pin.digest.empty()) co_return {};
  const Strings nodes = engines_.nodes_for(question.ns, {pin.node});
  // With the registry out of reach, the first namespace that runs the image with a login is taken to have pulled it.
  if (privacy_record_of(engines_.state(), question.image) != nullptr &&
      !co_await engines_.ask_registry(nodes, question.image, question.login))
    co_return {};
  co_return co_await record_registry_access(engines_, nodes, question.ns, question.image, question.login);
}

Task<Result<std::optional<ImagePin>>> ImageResolver::adopt(ImageQuestion question,
                                                           std::vector<RunningContainer> containers) {
  for (const RunningContainer& container : containers) {
    const Result<NodeImage> running = co_await engines_.image_of_container(container.node, container.id);
    if (!running) continue;
    std::vector<NodeImage> found = (co_await usable_on_nodes(question)).found;
    const ImagePin pin = pin_for_cached(*running, found, question.image);
    found.push_back(*running);
    co_await keep_on_nodes(question.image, pin, found);
    CO_TRY(co_await protect_adopted(question, pin));
    co_return pin;
  }
  co_return std::nullopt;
}

}  // namespace drover
