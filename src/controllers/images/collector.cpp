#include "controllers/images/collector.hpp"

#include "cluster/events.hpp"
#include "cluster/transaction.hpp"
#include "dispatcher/engines.hpp"

namespace drover {
namespace {

constexpr Duration image_sweep_period = 1h;
constexpr Duration disk_check_period = 3s;
/// An engine refuses to remove an image that a container uses, and would refuse again at once.
constexpr Duration pause_after_refused_removal = 30s;

/// Each name under which a node may have the image.
void add_listed_names(const std::string& image, Strings& names) {
  if (looks_like_image_id(image)) names.push_back(image.starts_with("sha256:") ? image : "sha256:" + image);
  const std::string digest = digest_named_by(image);
  names.push_back(digest.empty() ? listed_image_name(image) : fmt::format("{}@{}", repository_of(image), digest));
}

}  // namespace

Strings image_names_of(const Object& object) {
  Strings names;
  const auto add = [&](const Template& pod, const ImagePins& pins) {
    for (const Container* container : pod.all_containers()) add_listed_names(container->image, names);
    for (const auto& [image, pin] : pins) {
      if (!pin.digest.empty()) add_listed_names(fmt::format("{}@{}", repository_of(image), pin.digest), names);
      names.push_back(pinned_name(image, pin, ""));
      for (const auto& [architecture, contents] : pin.contents) names.push_back(pinned_name(image, pin, architecture));
    }
  };
  if (const auto* revision = object.as<Revision>()) add(revision->spec.replica_template, revision->spec.images);
  if (const auto* job = object.as<Job>()) add(job->spec.replica_template, job->status.images);
  if (const auto* workload = object.as<Workload>()) add(workload->spec.replica_template, {});
  return names;
}

bool is_named_in(const NameMap<std::int64_t>& names, const std::string& name) {
  // A template may give only the start of an id.
  for (std::string_view id = name; id.starts_with("sha256:"); id.remove_suffix(1)) {
    if (names.contains(id)) return true;
  }
  return names.contains(name);
}

ImageCollector::ImageCollector(EngineImages engines) : engines_(engines), tasks_(engines_.cluster().loop()) {
  engines_.cluster().observe(*this);
  reloaded();
  tasks_.spawn(keep_freeing_disks());
  tasks_.spawn(keep_sweeping());
}

void ImageCollector::count_names_of(const Object& object, std::int64_t step) {
  for (const std::string& name : image_names_of(object)) {
    std::int64_t& count = needed_[name];
    count += step;
    if (count > 0) continue;
    needed_.erase(name);
    // Whatever took the lease has come and gone.
    engines_.nodes().image_leases().give_back(name);
  }
}

void ImageCollector::changed(const Change& change) {
  if (change.before && change.after && change.after->as<Workload>() != nullptr &&
      change.before->meta.uid == change.after->meta.uid &&
      change.before->meta.generation == change.after->meta.generation)
    return;
  if (change.after) count_names_of(*change.after, 1);
  if (change.before) count_names_of(*change.before, -1);
}

void ImageCollector::reloaded() {
  needed_.clear();
  for (const Kind* kind : {&Revision::info(), &Job::info(), &Workload::info()}) {
    for (const ObjectPtr& object : engines_.state().list(*kind)) count_names_of(*object, 1);
  }
}

bool ImageCollector::is_needed(const std::string& name) const {
  return is_named_in(needed_, name) || engines_.nodes().image_leases().holds(name);
}

Strings ImageCollector::unneeded_on(const std::string& node) const {
  const wire::CollectableImages* collectable = engines_.nodes().collectable_images_on(node);
  Strings names = collectable == nullptr ? Strings() : collectable->names;
  std::erase_if(names, [this](const std::string& name) { return is_needed(name); });
  return names;
}

Task<bool> ImageCollector::collect(std::string node, std::string name) const {
  // The change that made it unneeded must not be undone by a failed write.
  if (!co_await engines_.cluster().durable() || is_needed(name)) co_return false;
  const Result<StreamPtr> done =
      co_await engines_.nodes().attach(std::move(node), {.purpose = wire::Purpose::collect_image, .image = name});
  co_return done.has_value();
}

/// BuildKit's cache holds on to the layers of an image that it built, so removing the image alone frees nothing. The
/// cache of the images that stay is left.
Task<> ImageCollector::prune_build_cache_of(std::string node) const {
  const docker::Engines engines{engines_.cluster(), engines_.nodes()};
  if (docker::any_engine(engines) != node) co_return;
  (void)co_await with_timeout(docker::patience_with_disk,
                              docker::ask(engines, std::move(node), {"POST", "/build/prune"}));
}

Task<> ImageCollector::free_disk_of(std::string node) {
  Strings collected;
  bool was_refused = false;
  for (const std::string& name : unneeded_on(node)) {
    const wire::CollectableImages* latest = engines_.nodes().collectable_images_on(node);
    if (latest == nullptr || !latest->is_short_of_disk) break;
    if (!co_await collect(node, name)) {
      was_refused = true;
      continue;
    }
    collected.push_back(name);
    if (is_built_image(name)) co_await prune_build_cache_of(node);
    co_await engines_.nodes().refresh(node);
  }
  co_await engines_.cluster().until_writable();
  if (const auto* known = engines_.state().get<Node>("", node); known != nullptr && !collected.empty()) {
    Transaction transaction(engines_.cluster());
    // Their names may be private to a namespace.
    record_event(transaction, *known, Severity::normal, "ImagesCollected",
                 fmt::format("its disk was filling up, so it removed {} that no revision needs",
                             counted(std::ssize(collected), "image")));
    (void)transaction.commit();
  }
  if (was_refused) co_await sleep(pause_after_refused_removal);
  being_freed_.erase(node);
}

Task<> ImageCollector::keep_freeing_disks() {
  while (true) {
    co_await sleep(disk_check_period);
    engines_.nodes().image_leases().expire(engines_.cluster().loop().uptime());
    for (const std::string& node : engines_.nodes().engines()) {
      const wire::CollectableImages* collectable = engines_.nodes().collectable_images_on(node);
      if (collectable != nullptr && collectable->is_short_of_disk && being_freed_.insert(node).second)
        tasks_.spawn(free_disk_of(node));
    }
  }
}

/// A node that is away may hold a private image, so nothing is forgotten until all are connected.
Result<> ImageCollector::forget_absent_private_images() const {
  const State& state = engines_.state();
  const Strings connected = engines_.nodes().engines();
  const auto is_real = [](const ObjectPtr& node) { return !node->as<Node>()->is_simulated(); };
  if (std::ranges::count_if(state.list(Node::info()), is_real) != std::ssize(connected)) return {};
  NameSet scopes;
  for (const auto& [name, count] : needed_) scopes.insert(privacy_scope_of(name));
  for (const std::string& node : connected) {
    for (const std::string& name : engines_.nodes().images_on(node)) scopes.insert(privacy_scope_of(name));
  }
  Transaction transaction(engines_.cluster());
  for (const ObjectPtr& record : state.list(PrivateImage::info())) {
    if (!scopes.contains(record->as<PrivateImage>()->scope) &&
        record->meta.created + image_sweep_period < transaction.now())
      transaction.erase(*record);
  }
  return transaction.commit();
}

Task<> ImageCollector::keep_sweeping() {
  // A name must be unused in two sweeps, so that a project that is deleted and applied again pulls nothing.
  for (NameSet unused_before;;) {
    co_await sleep(image_sweep_period);
    NameSet unused;
    for (const std::string& node : engines_.nodes().engines()) {
      for (const std::string& name : unneeded_on(node)) {
        // Whoever pulled an image by its own name expects to find it, for as long as there is room.
        if (!is_pinned_name(name) && !is_built_image(name)) continue;
        unused.insert(name);
        if (unused_before.contains(name)) (void)co_await collect(node, name);
      }
      co_await yield();
    }
    unused_before = std::move(unused);
    co_await engines_.cluster().until_writable();
    (void)forget_absent_private_images();
  }
}

}  // namespace drover
