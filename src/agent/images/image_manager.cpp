#include "agent/images/image_manager.hpp"

namespace drover {

namespace {

/// What to say of a pull that failed, after a copy from another node was tried in its place.
Result<> outcome_of_fallback(const Error& pull_error, const Result<>& copied) {
  if (copied) return {};
  if (copied.error().code == Code::not_found) return Failure(pull_error);
  return fail(Code::failed, "{}; and copying it from another node failed: {}", pull_error.message,
              copied.error().message);
}

}  // namespace

struct ImageManager::Transfer {
  explicit Transfer(Loop& loop) : scope(loop) {}

  Task<> run(Task<Result<>> work) {
    outcome = co_await work;
    ended.notify();
  }

  std::string progress;
  std::optional<Result<>> outcome;
  Signal ended;
  Scope scope;
};

Task<Result<>> ImageManager::share(std::string key, Begin begin, ImageStore::Progress progress) {
  std::erase_if(transfers_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Transfer> transfer = transfers_[key].lock();
  if (!transfer) {
    transfers_[key] = transfer = std::make_shared<Transfer>(loop_);
    transfer->scope.spawn(
        transfer->run(begin([&words = transfer->progress](std::string now) { words = std::move(now); })));
  }
  for (const std::optional<Result<>>& outcome = transfer->outcome;; co_await transfer->ended.wait_for(1s)) {
    if (outcome) co_return *outcome;
    if (progress) progress(transfer->progress);
  }
}

Task<Result<>> ImageManager::bring(std::string image, Task<Result<>> transfer) {
  CO_TRY_LET(before, co_await store_.image_ids());
  CO_TRY(co_await transfer);
  CO_TRY_LET(found, co_await store_.inspect_image(image));
  if (found && (ledger_.has(found->id) || std::ranges::count(before, found->id) == 0))
    co_await ledger_.add(found->id, Strings(1, listed_image_name(image)), loop_.now());
  co_return {};
}

Task<Result<>> ImageManager::own(std::string image) {
  CO_TRY_LET(found, co_await store_.inspect_image(image));
  if (found) co_await ledger_.add(found->id, found->tags, loop_.now());
  co_return {};
}

Task<Result<>> ImageManager::collect(std::string name) {
  CO_TRY_LET(found, co_await store_.inspect_image(name));
  if (!found) co_return {};
  if (std::ranges::count(ledger_.collectable_names_of(*found), name) == 0)
    co_return fail(Code::conflict, "{} is not Drover's to remove", name);
  if (!ledger_.has(found->id) && found->tags.size() == 1) co_return co_await store_.untag_image(name);
  co_return co_await store_.remove_image(name);
}

Task<Result<>> ImageManager::copy(std::string image, ImageStore::Progress progress) {
  const Result<StreamPtr> saved = co_await with_timeout(2min, fetch_(std::move(image)));
  if (!saved) {
    const bool is_refused = saved.error().code == Code::conflict;
    co_return fail(is_refused ? Code::failed : Code::not_found, "{}", saved.error().message);
  }
  progress("copying it from another node");
  co_return co_await store_.load_image(**saved);
}

Task<Result<>> ImageManager::pull_or_copy(std::string image, Login login, PullPolicy policy, Source first,
                                          ImageStore::Progress progress) {
  if (fetch_ && !can_be_pulled(image)) co_return co_await copy(image, progress);
  // Always asks for what the registry has now, which no node can vouch for. A copy loses its digest.
  const bool may_copy = policy != PullPolicy::always && fetch_ && !cut(image, '@');
  if (may_copy && first == Source::other_node) {
    const Result<> copied = co_await copy(image, progress);
    if (copied) co_return {};
    const Result<> pulled = co_await store_.pull(image, login, progress);
    co_return pulled ? pulled : outcome_of_fallback(pulled.error(), copied);
  }
  const Result<> pulled = co_await store_.pull(image, login, progress);
  if (pulled || !may_copy) co_return pulled;
  co_return outcome_of_fallback(pulled.error(), co_await copy(image, progress));
}

Task<Result<>> ImageManager::get_pinned(std::string image, wire::ImageOrders orders, Login login, PullPolicy policy,
                                        ImageStore::Progress progress) {
  const std::string by_digest = fmt::format("{}@{}", repository_of(image), orders.digest);
  for (const std::string& name : orders.digest.empty() ? Strings{image} : Strings{image, by_digest}) {
    CO_TRY_LET(cached, co_await store_.inspect_image(name));
    if (cached && (name == by_digest || cached->contents == orders.contents))
      co_return co_await store_.tag_image(cached->id, orders.pinned_name);
  }
  if (orders.digest.empty() || !can_be_pulled(image) || policy == PullPolicy::never)
    co_return co_await copy(orders.pinned_name, progress);
  const Result<> pulled = co_await store_.pull(by_digest, login, progress);
  if (pulled) co_return co_await store_.tag_image(by_digest, orders.pinned_name);
  co_return outcome_of_fallback(pulled.error(), co_await copy(orders.pinned_name, progress));
}

Task<Result<ImageConfig>> ImageManager::obtain(const Container& container, const wire::Bundle& bundle, Source first,
                                               ImageStore::Progress progress, Task<> interruption) {
  const wire::ImageOrders* orders = lookup(bundle.images, container.image);
  // The server sends the bundle again once it knows more.
  if (orders != nullptr && orders->step == wire::ImageStep::wait)
    co_return fail(Code::unavailable, "the server is resolving its name");
  if (orders != nullptr && orders->step == wire::ImageStep::refuse) co_return fail(Code::failed, "{}", orders->message);
  const bool is_pinned = orders != nullptr && orders->step == wire::ImageStep::use_pin;
  const PullPolicy policy = orders != nullptr && !is_pinned ? PullPolicy::always : container.pull_policy;

  const std::string& image = image_to_run(container, bundle);
  if (is_pinned || policy != PullPolicy::always) {
    CO_TRY_LET(present, co_await store_.config_of(image));
    if (present) co_return *present;
    if (!is_pinned && policy == PullPolicy::never)
      co_return fail(Code::not_found, "it is not on the node, and imagePullPolicy is Never");
  }
  CO_TRY_LET(login, registry_login(container.image, bundle));
  const Begin fetch = [&](ImageStore::Progress told) {
    return bring(image, is_pinned ? get_pinned(container.image, *orders, login, policy, std::move(told))
                                  : pull_or_copy(image, login, policy, first, std::move(told)));
  };
  // One login's success must not serve another that would have been refused.
  CO_TRY(co_await unless(std::move(interruption), {Code::failed, "the replica is being stopped"},
                         share(fmt::format("{} {} {}", image, name_of(policy), login ? login->header() : ""), fetch,
                               std::move(progress))));
  CO_TRY_LET(pulled, co_await store_.config_of(image));
  if (!pulled) co_return fail(Code::not_found, "it was removed as soon as it was pulled");
  co_return *pulled;
}

Result<std::optional<RegistryLogin>> registry_login(std::string_view image, const wire::Bundle& bundle) {
  return login_among(image, bundle.replica_template.pull_secrets,
                     [&](const std::string& name) { return lookup(bundle.secrets, name); });
}

const std::string& image_to_run(const Container& container, const wire::Bundle& bundle) {
  const wire::ImageOrders* orders = lookup(bundle.images, container.image);
  return orders != nullptr && orders->step == wire::ImageStep::use_pin ? orders->pinned_name : container.image;
}

}  // namespace drover
