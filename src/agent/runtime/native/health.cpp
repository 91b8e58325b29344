#include "agent/runtime/native/health.hpp"

namespace drover {
namespace {

class HealthCheck {
 public:
  explicit HealthCheck(const ContainerRecord& container)
      : config_(container.config()), check_(config_["Healthcheck"]) {}

  /// Empty if there is no check.
  Strings command() const {
    Strings words = texts_of_list(check_["Test"]);
    if (words.size() < 2 || !is_among(words.front(), "CMD CMD-SHELL")) return {};
    Strings shell = config_["Shell"].items().empty() ? Strings{"/bin/sh", "-c"} : texts_of_list(config_["Shell"]);
    if (words.front() == "CMD") shell.clear();
    shell.insert(shell.end(), words.begin() + 1, words.end());
    return shell;
  }

  Duration duration(std::string_view field, Duration usual) const {
    const std::int64_t nanoseconds = check_[field].integer();
    return nanoseconds > 0 ? std::chrono::ceil<Duration>(std::chrono::nanoseconds(nanoseconds)) : usual;
  }

  std::int64_t retries() const { return check_["Retries"].integer() > 0 ? check_["Retries"].integer() : 3; }

 private:
  Peek config_;
  Peek check_;
};

Task<Result<std::int64_t>> outcome_of_check(Sessions& sessions, const Execution& execution) {
  co_await drain(*execution.stream);
  co_return co_await sessions.exit_code(execution.id);
}

}  // namespace

std::string_view word_for(Health health) {
  constexpr std::array<std::string_view, 4> words{"none", "starting", "healthy", "unhealthy"};
  return words.at(static_cast<std::size_t>(health));
}

Health known_health_of(const NativeContainer& container) {
  if (HealthCheck(*container.record).command().empty()) return Health::unchecked;
  const std::string noted = read_file(container.run_file("health"), 16).value_or("");
  if (noted == word_for(Health::healthy)) return Health::healthy;
  return noted == word_for(Health::unhealthy) ? Health::unhealthy : Health::starting;
}

Task<> keep_checking_health(NativeContext& context, Sessions& sessions, OciPrograms programs,
                            NativeContainerPtr container) {
  const HealthCheck check(*container->record);
  ContainerRun& run = container->run;
  if (run.health == Health::unchecked) co_await forever();
  const auto is_warming_up = [&] {
    return run.health == Health::starting && context.loop.now() - run.started < check.duration("StartPeriod", 0s);
  };
  for (std::int64_t failures = 0;;) {
    const Duration interval = check.duration("Interval", 30s);
    co_await sleep(is_warming_up() ? check.duration("StartInterval", std::min<Duration>(interval, 5s)) : interval);
    if (run.is_frozen) continue;
    const bool counts_failure = !is_warming_up();
    const Result<Execution> execution = co_await sessions.open(programs, container, {{check.command()}});
    const bool has_passed =
        execution && co_await with_timeout(check.duration("Timeout", 30s), outcome_of_check(sessions, *execution)) == 0;
    if (execution && !has_passed) sessions.kill(execution->id);
    failures = has_passed || !counts_failure ? 0 : failures + 1;
    if (!has_passed && failures < check.retries()) continue;
    const Health health = has_passed ? Health::healthy : Health::unhealthy;
    if (std::exchange(run.health, health) == health) continue;
    (void)update_file(container->run_file("health"), word_for(health), 0600);
    context.events.add({"container", fmt::format("health_status: {}", word_for(health)), container->record->id,
                        container->attributes()});
  }
}

}  // namespace drover
