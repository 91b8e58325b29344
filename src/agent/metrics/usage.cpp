#include "agent/metrics/usage.hpp"

#include "agent/metrics/gpu_usage.hpp"
#include "agent/metrics/prometheus.hpp"
#include "io/http.hpp"
#include "wire/channel.hpp"

namespace drover {
namespace {

constexpr Duration time_to_measure = 5s;
constexpr Duration request_poll_period = 100ms;

using ReadingMap = NameMap<wire::Reading>;

wire::Reading stamped(const Host& host, Result<wire::Reading> reading) {
  if (!reading) return {.error = reading.error().message};
  reading->taken = host.loop.uptime().count();
  return *reading;
}

Task<> add_consumption(Host& host, std::string id, Result<Consumption>& total) {
  const Result<Consumption> one = co_await with_timeout(time_to_measure, host.runtime.consumption(std::move(id)));
  if (total) total = one ? Consumption{total->cpu + one->cpu, total->memory_bytes + one->memory_bytes} : one;
}

Task<> measure_resources(Host& host, const std::vector<ContainerFacts>& containers, ReadingMap& readings) {
  Result<Consumption> total = Consumption();
  std::vector<Task<>> parts;
  parts.reserve(containers.size());
  for (const ContainerFacts& container : containers) parts.push_back(add_consumption(host, container.id, total));
  co_await all_of(std::move(parts));
  readings[std::string(metrics::cpu)] =
      stamped(host, total.map([](const Consumption& used) { return wire::Reading{used.cpu.count(), true}; }));
  readings[std::string(metrics::memory)] =
      stamped(host, total.map([](const Consumption& used) { return wire::Reading{used.memory_bytes * 1000}; }));
}

Task<Result<std::string>> fetch_metrics_page(Runtime& runtime, const ContainerFacts& sandbox, const Scrape& scrape) {
  constexpr std::size_t largest_page = 8U << 20U;
  CO_TRY_LET(connection, co_await runtime.dial(sandbox, static_cast<std::uint16_t>(scrape.port), DialTarget::address));
  const Pairs headers{{"accept", "text/plain;version=0.0.4"}, {"connection", "close"}};
  CO_TRY_LET(response, co_await send_request(std::move(connection), {"GET", scrape.path, {}, headers}));
  if (response.status != 200) co_return fail(Code::failed, "GET {} was answered with {}", scrape.path, response.status);
  co_return co_await read_to_end(*response.stream, largest_page);
}

Task<> measure_scraped(Host& host, const ContainerFacts& sandbox, const Metric& metric, ReadingMap& readings) {
  const Scrape scrape = metric.scrape.value_or(Scrape());
  const Result<std::string> page =
      co_await with_timeout(time_to_measure, fetch_metrics_page(host.runtime, sandbox, scrape));
  readings[metric.key()] =
      stamped(host, page ? read_prometheus(*page, metric.name, scrape.labels) : Failure(page.error()));
}

Task<> measure_requests(Host& host, const wire::UsageQuery& query, wire::Usage& usage) {
  for (const Duration deadline = host.loop.uptime() + query.awaits_request;;) {
    const Result<ProxyCounts> counts = host.network == nullptr
                                           ? fail(Code::failed, "it is on no network")
                                           : co_await with_timeout(time_to_measure, host.network->count_requests());
    bool is_wanted = false;
    for (const std::string& service : query.services) {
      const RouteCounts* found = counts ? lookup(*counts, service) : nullptr;
      const Result<RouteCounts> own = found != nullptr ? Result<RouteCounts>(*found)
                                      : counts         ? fail(Code::not_found, "its proxy has no route there")
                                                       : Failure(counts.error());
      usage[service][std::string(metrics::requests)] =
          stamped(host, own.map([](const RouteCounts& one) { return wire::Reading{one.total * 1000, true}; }));
      usage[service][std::string(wire::open_requests)] =
          stamped(host, own.map([](const RouteCounts& one) { return wire::Reading{one.open * 1000}; }));
      is_wanted |= own && own->open > 0;
    }
    if (is_wanted || host.loop.uptime() >= deadline) co_return;
    co_await first_of(sleep(request_poll_period),
                      host.network == nullptr ? forever() : host.network->until_request_waits());
  }
}

Task<> measure_and_send(Host& host, const wire::UsageQuery& query, const Measurable& replicas, Stream& tunnel) {
  wire::Usage usage;
  std::vector<Task<>> parts;
  const bool wants_resources = std::ranges::any_of(query.metrics, [](const Metric& metric) { return !metric.scrape; });
  if (query.gpus) measure_gpus(host, query, replicas, usage);
  for (const auto& [uid, replica] : replicas) {
    const std::vector<ContainerFacts>& containers = replica.containers;
    if (containers.empty()) continue;
    if (wants_resources) parts.push_back(measure_resources(host, containers, usage[uid]));
    for (const Metric& metric : query.metrics) {
      if (metric.scrape) parts.push_back(measure_scraped(host, containers.front(), metric, usage[uid]));
    }
  }
  if (!query.services.empty()) parts.push_back(measure_requests(host, query, usage));
  co_await all_of(std::move(parts));
  if (co_await tunnel.write(encode(usage))) tunnel.finish_writing();
}

}  // namespace

Task<> serve_usage(Host& host, wire::UsageQuery query, Measurable replicas, StreamPtr tunnel) {
  if (co_await wire::answer_attach(*tunnel, {}))
    co_await first_of(measure_and_send(host, query, replicas, *tunnel), drain(*tunnel));
}

}  // namespace drover
