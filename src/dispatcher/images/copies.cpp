// Which node sends an image to one that lacks it.

#include "dispatcher/dispatcher.hpp"
#include "dispatcher/images/engine_images.hpp"
#include "dispatcher/images/orders.hpp"
#include "io/endpoint.hpp"
#include "state/data_group.hpp"
#include "state/indexes/transfers.hpp"

namespace drover {
namespace {

constexpr std::size_t most_image_sources_tried = 3;
/// The others wait, and are then served by the nodes that have got the image meanwhile.
constexpr std::size_t most_copies_from_a_node = 4;
/// Less than the asker waits for an answer.
constexpr Duration longest_wait_for_source = 90s;

/// Whether one of the node's replicas runs the image, or one whose data the node is getting or keeps on standby.
bool has_use_for_image(const State& state, const std::string& node, const std::string& image) {
  const auto runs_it = [&](const Replica* replica) {
    return may_copy_image_for(*state.revision_of(*replica).revision, image, architecture_of(state, node));
  };
  const NodeView* view = state.node(node);
  if (view == nullptr) return false;
  return std::ranges::any_of(view->members(), runs_it) ||
         std::ranges::any_of(state.view<Volume>(), [&](const Volume* volume) {
           const VolumeTransfer* transfer = state.index<TransferIndex>().of(volume->meta.ns, volume->meta.name);
           const bool gets_data =
               volume->status.standby.or_default().node == node || (transfer != nullptr && transfer->status.to == node);
           return gets_data && std::ranges::any_of(writers_of(state, *volume), runs_it);
         });
}

/// A node must not be able to make another one call a third host.
bool is_at_node(const State& state, const std::string& node, const wire::Rendezvous& rendezvous) {
  const auto* known = state.get<Node>("", node);
  const Result<Endpoint> place = Endpoint::parse(rendezvous.address);
  return known != nullptr && place && place->host == known->status.address;
}

}  // namespace

Task<Result<Strings>> Dispatcher::sources_with_room(std::string asker, std::string image) {
  const auto load_of = [this](const std::string& node) {
    const auto* copies = lookup(image_copies_, node);
    return copies == nullptr ? 0 : copies->size();
  };
  for (const Duration deadline = cluster_.loop().uptime() + longest_wait_for_source;; co_await sleep(500ms)) {
    CO_TRY_LET(sources, co_await EngineImages(cluster_, *this).sources_for(asker, image));
    std::erase_if(image_copies_, [](auto& of_node) { return of_node.second.empty(); });
    for (auto& [node, copies] : image_copies_) std::erase_if(copies, [](const auto& copy) { return copy.expired(); });
    std::ranges::stable_sort(sources, {}, load_of);
    sources.resize(std::min(sources.size(), most_image_sources_tried));
    if (load_of(sources.front()) < most_copies_from_a_node || cluster_.loop().uptime() >= deadline) co_return sources;
  }
}

Task<> Dispatcher::arrange_image_copy(std::string asker, wire::Attach request, StreamPtr tunnel) {
  Result<Strings> sources = fail(Code::not_found, "{}", no_node_has_image);
  if (has_use_for_image(cluster_.state(), asker, request.image))
    sources = co_await sources_with_room(asker, request.image);
  // With no tag, the engine would save every tag there is.
  wire::Attach order{.purpose = wire::Purpose::image,
                     .image = looks_like_image_id(request.image) ? request.image : listed_image_name(request.image)};
  if (request.rendezvous && is_at_node(cluster_.state(), asker, *request.rendezvous))
    order.rendezvous = request.rendezvous;
  Result<StreamPtr> source = sources ? fail(Code::not_found, "{}", no_node_has_image) : Failure(sources.error());
  std::shared_ptr<void> copy;
  for (const std::string& node : sources.value_or(Strings())) {
    image_copies_[node].emplace_back(copy = std::make_shared<bool>());
    source = co_await attach(node, order);
    if (source) break;
  }
  if (!co_await wire::answer_attach(*tunnel, source ? Result<>() : Failure(source.error()))) co_return;
  const auto relay = [&]() -> Task<> { (void)co_await copy_stream(**source, *tunnel); };
  co_await first_of(relay(), drain(*tunnel));
}

}  // namespace drover
