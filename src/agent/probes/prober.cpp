#include "agent/probes/prober.hpp"

#include "agent/probes/checks.hpp"

namespace drover {
namespace {

Duration period_of(const Probe& probe) { return std::chrono::seconds(probe.period_seconds); }

std::uint16_t port_of(const Probe& probe, const Container& container) {
  return static_cast<std::uint16_t>(container.port_number(probe.port()).value_or(0));
}

/// A command runs through the runtime, so a frozen runtime makes it time out however well its container is. This waits
/// for such a runtime to thaw.
Task<bool> was_runtime_frozen(Runtime& runtime) {
  if (co_await with_timeout(1s, runtime.ping())) co_return false;
  (void)co_await runtime.ping();
  co_return true;
}

}  // namespace

Task<Result<>> run_hooks(Runtime& runtime, const Container& container, const std::vector<LifecycleHook>& hooks,
                         std::string id, ContainerFacts sandbox) {
  for (const LifecycleHook& hook : hooks) {
    const Probe action = hook.as_probe();
    CO_TRY(co_await run_check(runtime, id, sandbox, action, port_of(action, container)));
  }
  co_return {};
}

Prober::Prober(Host& host, const Container& container, Target target, std::function<void()> on_change)
    : host_(host), target_(std::move(target)), on_change_(std::move(on_change)), scope_(host.loop) {
  if (!target_.was_ready && (container.readiness || container.startup)) unready_ = "its probe has not passed yet";
  if (!target_.was_ready && !container.post_start.empty()) unready_ = "its postStart hook has not ended";
  scope_.spawn(run(container));
}

void Prober::set(std::string& field, std::string words) {
  if (std::exchange(field, std::move(words)) != field) on_change_();
}

Task<> Prober::initial_delay(const Probe& probe) const {
  const Duration delay = std::chrono::seconds(probe.initial_delay_seconds);
  co_await sleep(std::clamp(target_.started + delay - host_.loop.now(), 0ms, delay));
}

Task<Result<>> Prober::verdict(const Probe& probe, const Container& container, bool eager) {
  // A container that is coming up is asked more often than its period, so that it serves as soon as it can. Those
  // extra tries do not count as failures.
  Duration next_counted = host_.loop.uptime();
  for (std::int64_t tries = 0, passes = 0, failures = 0;; ++tries) {
    const Result<> tried = co_await with_timeout(
        std::chrono::seconds(probe.timeout_seconds),
        run_check(host_.runtime, target_.id, target_.sandbox, probe, port_of(probe, container)), Code::failed);
    if (tried) {
      failures = 0;
      if (++passes == probe.success_threshold) co_return {};
    } else if (tried.error().code != Code::unavailable && !(probe.exec && co_await was_runtime_frozen(host_.runtime))) {
      passes = 0;
      if (eager) set(unready_, "its probe fails: " + tried.error().message);
      if (host_.loop.uptime() >= next_counted) {
        next_counted = host_.loop.uptime() + period_of(probe);
        if (++failures == probe.failure_threshold) co_return tried;
      }
    }
    const bool is_young = host_.loop.now() - target_.started < period_of(probe) * probe.failure_threshold +
                                                                   std::chrono::seconds(probe.initial_delay_seconds);
    const Duration eager_pause = target_.is_awaited ? back_off(2ms, tries / 4, 1s) : back_off(50ms, tries, 1s);
    co_await sleep(eager && is_young && passes == 0 ? eager_pause : period_of(probe));
  }
}

Task<> Prober::watch_readiness(const Probe& probe, const Container& container) {
  co_await initial_delay(probe);
  while (true) {
    const Result<> outcome = co_await verdict(probe, container, !unready_.empty());
    set(unready_, outcome ? "" : "its probe fails: " + outcome.error().message);
    co_await sleep(period_of(probe));
  }
}

Task<> Prober::watch_liveness(const Probe& probe, const Container& container) {
  co_await initial_delay(probe);
  while (true) {
    const Result<> outcome = co_await verdict(probe, container, false);
    if (!outcome) co_return set(fatal_, "its liveness probe failed: " + outcome.error().message);
    co_await sleep(period_of(probe));
  }
}

Task<> Prober::run(Container container) {
  if (!container.post_start.empty() && !target_.was_ready) {
    const Result<> outcome =
        co_await run_hooks(host_.runtime, container, container.post_start, target_.id, target_.sandbox);
    if (!outcome) co_return set(fatal_, "its postStart hook failed: " + outcome.error().message);
    set(unready_, container.readiness || container.startup ? "its probe has not passed yet" : "");
  }
  if (container.startup && !target_.was_ready) {
    co_await initial_delay(*container.startup);
    const Result<> outcome = co_await verdict(*container.startup, container, true);
    if (!outcome) co_return set(fatal_, "its startup probe failed: " + outcome.error().message);
    if (!container.readiness) set(unready_, "");
  }
  Scope watchers(host_.loop);
  if (container.readiness) watchers.spawn(watch_readiness(*container.readiness, container));
  if (container.liveness) watchers.spawn(watch_liveness(*container.liveness, container));
  co_await forever();
}

}  // namespace drover
