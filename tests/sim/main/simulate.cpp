// `./dev simulate FIRST[-LAST]`: one line for each seed that fails, or for a single seed, its whole story.

#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "base/log.hpp"
#include "sim/data_scenario.hpp"
#include "sim/delivery_scenario.hpp"
#include "sim/scenario.hpp"

namespace drover::sim {
namespace {

enum class Telling : std::uint8_t { first_line, story };

/// In a process of its own, so that a crash is one more finding.
pid_t start_run(std::int64_t seed, Telling telling) {
  const pid_t child = ::fork();
  if (child != 0) return child;
  Scenario scenario(seed);
  if (telling == Telling::story) scenario.trace();
  std::string fault = scenario.run();
  if (fault.empty()) fault = DataScenario(seed).run();
  if (fault.empty()) fault = DeliveryScenario(seed).run();
  if (!fault.empty())
    fmt::print("{}: {}\n", seed,
               telling == Telling::story ? fault : fault.substr(0, std::min(fault.find('\n'), std::size_t{300})));
  (void)std::fflush(stdout);
  std::_Exit(fault.empty() ? 0 : 1);
}

std::int64_t count_failures(std::int64_t first, std::int64_t last) {
  // So that what a process sets up once is not set up again for each seed.
  if (last - first >= 100) {
    Scenario(first).run();
    DeliveryScenario(first).run();
  }
  std::map<pid_t, std::int64_t> running;
  std::int64_t failures = 0;
  for (std::int64_t next = first; next <= last || !running.empty();) {
    for (; next <= last && running.size() < std::thread::hardware_concurrency(); ++next) {
      if (next % 5'000 == 0) fmt::print(stderr, "at seed {}\n", next);
      running[start_run(next, first == last ? Telling::story : Telling::first_line)] = next;
    }
    int status = 0;
    const auto ended = running.extract(::wait(&status));
    if (WIFSIGNALED(status)) fmt::print("{}: it crashed with signal {}\n", ended.mapped(), WTERMSIG(status));
    (void)std::fflush(stdout);
    failures += status == 0 ? 0 : 1;
  }
  return failures;
}

}  // namespace
}  // namespace drover::sim

int main(int argc, char** argv) {
  using namespace drover;
  const std::string_view seeds = argc == 2 ? argv[1] : "";
  const auto [from, to] = cut(seeds, '-').value_or(std::pair(seeds, seeds));
  const std::int64_t first = parse_integer(from).value_or(0);
  const std::int64_t last = parse_integer(to).value_or(0);
  if (first < 1 || last < first) {
    fmt::print(stderr, "usage: simulate FIRST[-LAST]\n");
    return 2;
  }
  log::set_level(log::Level::off);
  const std::int64_t failures = sim::count_failures(first, last);
  fmt::print("{} of the seeds {} to {} failed\n", failures, first, last);
  return failures == 0 ? 0 : 1;
}
