#include "agent/images.hpp"

#include "agent/pause_program.hpp"
#include "agent/tar.hpp"
#include "base/encoding.hpp"

namespace drover {

struct Images::Transfer {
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

Task<Result<>> Images::share(std::string key, Begin begin, Engine::Progress progress) {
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

Task<Result<>> Images::copy(std::string image, Engine::Progress progress) {
  const Result<StreamPtr> saved = co_await with_timeout(2min, fetch_(std::move(image)));
  if (!saved) co_return fail(Code::not_found, "{}", saved.error().message);
  progress("copying it from another node");
  co_return co_await engine_.load_image(**saved);
}

Task<Result<>> Images::pull_or_copy(std::string image, std::string login, PullPolicy policy, Source first,
                                    Engine::Progress progress) {
  if (fetch_ && split(image, ':').back().starts_with(built_tag_prefix)) co_return co_await copy(image, progress);
  // Always asks for what the registry has now, which no node can vouch for. A copy loses its digest.
  const bool may_copy = policy != PullPolicy::always && fetch_ && !cut(image, '@');
  if (may_copy && first == Source::other_node && co_await copy(image, progress)) co_return {};
  const Result<> pulled = co_await engine_.pull(image, login, progress);
  if (pulled || !may_copy || first == Source::other_node) co_return pulled;
  const Result<> copied = co_await copy(image, progress);
  if (copied) co_return copied;
  co_return copied.error().code == Code::not_found
      ? pulled
      : fail(Code::failed, "{}; and copying it from another node failed: {}", pulled.error().message,
             copied.error().message);
}

Task<Result<Strings>> Images::obtain(const Container& container, const wire::Bundle& bundle, Source first,
                                     Engine::Progress progress, Task<> interruption) {
  const std::string& image = container.image;
  if (container.pull_policy != PullPolicy::always) {
    CO_TRY_LET(present, co_await engine_.image_volumes(image));
    if (present) co_return *present;
    if (container.pull_policy == PullPolicy::never)
      co_return fail(Code::not_found, "it is not on the node, and imagePullPolicy is Never");
  }
  CO_TRY_LET(login, registry_login(image, bundle));
  // One login's success must not serve another that would have been refused.
  const Begin pull = [&](Engine::Progress told) {
    return pull_or_copy(image, login, container.pull_policy, first, std::move(told));
  };
  CO_TRY(co_await unless(
      std::move(interruption), {Code::failed, "the replica is being stopped"},
      share(fmt::format("{} {} {}", image, name_of(container.pull_policy), login), pull, std::move(progress))));
  CO_TRY_LET(pulled, co_await engine_.image_volumes(image));
  if (!pulled) co_return fail(Code::not_found, "it was removed as soon as it was pulled");
  co_return *pulled;
}

Task<Result<std::string>> Images::obtain_pause() {
  static const std::string image = "drover-pause:" + short_hash(pause_program(), 12);
  CO_TRY_LET(present, co_await engine_.image_volumes(image));
  const Begin import = [&](const Engine::Progress& /*unused*/) {
    return engine_.import(image, make_tar({{"pause", 0555, pause_program()}}));
  };
  if (!present) CO_TRY(co_await share(image, import, nullptr));
  co_return image;
}

}  // namespace drover
