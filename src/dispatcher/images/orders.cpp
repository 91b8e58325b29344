#include "dispatcher/images/orders.hpp"

#include "dispatcher/assignments.hpp"
#include "model/config.hpp"
#include "model/registry_login.hpp"

namespace drover {
namespace {

/// Nothing if the node is to run the image by its name, because no node of its architecture had it when it was pinned.
std::optional<wire::ImageOrders> orders_for_image(const Revision& revision, const std::string& image,
                                                  std::string_view architecture) {
  if (const ImagePin* pin = lookup(revision.spec.images, image)) {
    wire::ImageOrders orders{wire::ImageStep::use_pin, pinned_name(image, *pin, architecture), pin->digest};
    if (const std::string* contents = lookup(pin->contents, architecture)) orders.contents = *contents;
    return orders.pinned_name.empty() ? std::nullopt : std::optional(orders);
  }
  const UnresolvedImage* unresolved = lookup(revision.status.unresolved, image);
  if (unresolved == nullptr) return wire::ImageOrders{wire::ImageStep::wait};
  if (unresolved->may_pull) return wire::ImageOrders{wire::ImageStep::pull};
  return wire::ImageOrders{.step = wire::ImageStep::refuse, .message = unresolved->message};
}

}  // namespace

void add_image_orders(const State& state, const Node& node, wire::Assignments& message) {
  if (node.is_simulated()) return;
  const std::string architecture = architecture_of(state, node.meta.name);
  std::set<std::string> done;
  for (const wire::Assignment& assignment : message.replicas) {
    const std::string key = qualified(assignment.ns, assignment.revision);
    if (!done.insert(key).second) continue;
    const Revision& revision = *state.revision(assignment.ns, assignment.revision).revision;
    const std::string* foreign = ImageFit(state, revision).foreign_to(node);
    wire::Bundle& bundle = message.bundles.at(key);
    for (const Container* container : revision.spec.replica_template.all_containers()) {
      if (const auto* login = state.get<Secret>(assignment.ns, login_secret_name(registry_of(container->image))))
        bundle.secrets[login->meta.name].insert(login->data.begin(), login->data.end());
      // A container from `docker run` had its image checked when it was created, and runs it by name, as under Docker.
      if (assignment.manual) continue;
      if (foreign != nullptr && *foreign == container->image) {
        bundle.images[*foreign] = {
            .step = wire::ImageStep::refuse,
            .message = fmt::format("it is only for {}, and this node is {}",
                                   join(revision.spec.images.at(*foreign).architectures, ", "), architecture)};
      } else if (std::optional<wire::ImageOrders> orders = orders_for_image(revision, container->image, architecture)) {
        bundle.images[container->image] = std::move(*orders);
      }
    }
  }
}

bool may_copy_image_for(const Revision& revision, std::string_view image, std::string_view architecture) {
  return std::ranges::any_of(revision.spec.replica_template.all_containers(), [&](const Container* container) {
    const ImagePin* pin = lookup(revision.spec.images, container->image);
    if (pin != nullptr && image == pinned_name(container->image, *pin, architecture)) return true;
    return image == container->image && !revision.status.unresolved.contains(image);
  });
}

std::vector<const Replica*> replicas_affected_by(const State& state, const Object& changed) {
  const auto pulls_with_it = [&](const Container* container) {
    return login_secret_name(registry_of(container->image)) == changed.meta.name;
  };
  std::vector<const Replica*> affected;
  for (const ObjectPtr& object : state.list(Revision::info(), changed.meta.ns)) {
    const Revision& revision = *object->as<Revision>();
    const bool is_affected = changed.as<Secret>() != nullptr
                                 ? std::ranges::any_of(revision.spec.replica_template.all_containers(), pulls_with_it)
                                 : revision.meta.uid == changed.meta.uid;
    if (is_affected) std::ranges::copy(replicas_running(state, revision), std::back_inserter(affected));
  }
  return affected;
}

}  // namespace drover
