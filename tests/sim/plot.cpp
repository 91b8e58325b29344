#include "sim/plot.hpp"

#include "support/workbench.hpp"

namespace drover::sim {

void Plot::pass(Duration length) {
  SimulatedLoop& loop = world().loop;
  for (const Duration end = loop.uptime() + length; !has_failed() && loop.step(end);) check();
}

void Plot::send(std::string method, std::string path, Pairs query, std::string_view body) {
  note(fmt::format("{} {} {} {}", method, path, query.empty() ? "" : query.front().second, body));
  world().request({std::move(method), std::move(path), std::move(query), {}, body.empty() ? "" : to_json(yaml(body))});
}

void Plot::harm_server(std::uint64_t choice, Duration length) {
  if (choice == 0) {
    note("crash the server for " + format_duration(length));
    world().restart_server(length);
  } else if (choice == 1) {
    note("change the leader; the old one is unaware for " + format_duration(length));
    ++seen_["changes of leader"];
    world().fail_over(length);
  } else {
    note("fail a write");
    world().store.next_fault = length < 1s ? MemoryStore::Fault::lose_answer : MemoryStore::Fault::lose_write;
  }
}

void Plot::note(std::string_view action) {
  if (!has_failed()) story_ += fmt::format("\n  {}: {}", format_duration(world().loop.uptime()), action);
}

void Plot::require(bool holds, std::string_view what, std::string_view subject) {
  if (!holds && !has_failed()) failure_ = fmt::format("it is not so that {}: {}", what, subject);
}

}  // namespace drover::sim
