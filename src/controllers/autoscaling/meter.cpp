#include "controllers/autoscaling/meter.hpp"

#include "base/yielder.hpp"

namespace drover {
namespace {

constexpr Duration time_for_readings = 7s;
constexpr std::size_t largest_usage = 16U << 20U;

Task<Result<wire::Usage>> fetch_usage(Dispatcher& nodes, std::string node, wire::UsageQuery query) {
  wire::Attach request{.purpose = wire::Purpose::usage};
  request.usage.emplace(std::move(query));
  CO_TRY_LET(tunnel, co_await nodes.attach(std::move(node), std::move(request)));
  CO_TRY_LET(text, co_await read_to_end(*tunnel, largest_usage));
  co_return decode<wire::Usage>(text, "usage");
}

Result<wire::Reading> reading_in(const NameMap<Result<wire::Usage>>& all, std::string_view node,
                                 std::string_view subject, std::string_view key) {
  const Result<wire::Usage>* usage = lookup(all, node);
  if (usage != nullptr && !*usage) return Failure(usage->error());
  const auto* readings = usage == nullptr ? nullptr : lookup(**usage, subject);
  const wire::Reading* reading = readings == nullptr ? nullptr : lookup(*readings, key);
  if (reading == nullptr) return fail(Code::not_found, "it has not been measured");
  if (!reading->error.empty()) return fail(Code::failed, "{}", reading->error);
  return *reading;
}

}  // namespace

Task<Result<wire::Usage>> ask_for_usage(Dispatcher& nodes, std::string node, wire::UsageQuery query) {
  const Duration limit = time_for_readings + query.awaits_request;
  return with_timeout(limit, fetch_usage(nodes, std::move(node), std::move(query)));
}

Task<> Meter::measure(const NameMap<wire::UsageQuery>& queries) {
  // Thousands of nodes are asked a slice at a time, so that no turn has all the questions or all the answers.
  constexpr std::int64_t nodes_in_a_slice = 50;
  const auto ask = [](Dispatcher& nodes, std::string node, const wire::UsageQuery& query, Duration delay,
                      Result<wire::Usage>& answer) -> Task<> {
    if (delay > 0s) co_await sleep(delay);
    answer = co_await ask_for_usage(nodes, std::move(node), query);
  };
  NameMap<Result<wire::Usage>> answers;
  std::vector<Task<>> questions;
  for (const auto& [node, query] : queries)
    questions.push_back(ask(nodes_, node, query, std::ssize(questions) / nodes_in_a_slice * 2ms, answers[node]));
  co_await all_of(std::move(questions));
  before_ = std::exchange(latest_, std::move(answers));
}

Task<> Meter::forget() {
  Yielder yielder(co_await CurrentLoop());
  for (NameMap<Result<wire::Usage>>* answers : {&before_, &latest_}) {
    while (!answers->empty()) {
      answers->erase(answers->begin());
      if (yielder.is_due()) co_await yielder.rest();
    }
  }
}

Result<double> Meter::value(std::string_view node, std::string_view subject, std::string_view key) const {
  TRY_LET(now, reading_in(latest_, node, subject, key));
  if (!now.is_counter) return static_cast<double>(now.millis) / 1000;
  const Result<wire::Reading> then = reading_in(before_, node, subject, key);
  // A counter that has fallen has started again.
  if (!then || then->taken >= now.taken || then->millis > now.millis)
    return fail(Code::not_found, "a rate needs a second reading");
  return (static_cast<double>(now.millis) - static_cast<double>(then->millis)) /
         (static_cast<double>(now.taken) - static_cast<double>(then->taken));
}

}  // namespace drover
