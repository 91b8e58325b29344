#include "controllers/autoscaling/survey.hpp"

#include "model/selector.hpp"
#include "plan/shares.hpp"
#include "state/traffic.hpp"

namespace drover {

Survey::Survey(const State& state, const AutoscalerSpec& spec, const Workload& workload, Time now) {
  const Shares shares(state, workload);
  const std::int64_t each = workload.spec.desired(0);
  if (spec.sizes_separately && workload.spec.has_many_shares()) {
    for (const auto& [name, share] : shares.all()) {
      if (!name.empty())
        parts_[name].counts = {.now = now, .count = count_for_share(state, workload, name), .share = name};
    }
  } else if (workload.spec.has_many_shares()) {
    parts_[""].counts = {now, each, each == 0 ? std::ssize(shares.all()) : (shares.wanted() + each - 1) / each};
  } else {
    const std::int64_t own = shares.all().at("").wanted;
    parts_[""].counts = {.now = now, .count = own, .in_batches = shares.wanted() - own};
  }

  bool needs_requests = spec.min == 0;
  for (const ScalingPolicy& policy : spec.policies) {
    const Metric* metric = policy.metric();
    const bool is_of_requests = metric != nullptr && metric->is(metrics::requests);
    needs_requests |= is_of_requests || policy.webhook;
    if (metric != nullptr && !is_of_requests) metrics_[metric->key()] = *metric;
    if (!policy.webhook) continue;
    for (const std::string_view name : {metrics::cpu, metrics::memory})
      metrics_[std::string(name)] = {std::string(name)};
  }
  add_replicas(state, spec, workload, shares, now);
  if (needs_requests && parts_.contains("")) add_routes(state, workload);
}

void Survey::add_replicas(const State& state, const AutoscalerSpec& spec, const Workload& workload,
                          const Shares& shares, Time now) {
  for (const Replica* replica : state.replicas_of(workload).all) {
    Part* part = lookup(parts_, parts_.contains("") ? "" : shares.name_of(*replica));
    if (part == nullptr || replica->is_stopping() || replica->spec.standby) continue;
    Time started;
    for (const ContainerStatus& container : replica->status.containers) started = std::max(started, container.started);
    if (!replica->is_lost() && (started == Time() || (spec.warm_up > 0s && now - started < spec.warm_up))) {
      ++part->counts.warming;
    } else {
      part->subjects.push_back({replica->meta.name, replica->meta.uid, replica->spec.node,
                                state.revision_of(*replica).needs.resources, replica->is_ready()});
    }
  }
}

void Survey::add_routes(const State& state, const Workload& workload) {
  for (const Service* service : services_of(state, workload)) {
    if (service->spec.routes.empty()) continue;
    const auto own = std::ranges::count_if(state.replicas_of(workload).all, [&](const Replica* replica) {
      return replica->spec.address && replica->is_ready() && has_labels(*replica->meta.labels, service->spec.selector);
    });
    services_[qualified(service->meta.ns, service->meta.name)] =
        own == 0 ? 1 : static_cast<double>(own) / static_cast<double>(state.count_endpoints(*service));
  }
  if (services_.empty()) return;
  for (const NodeView* view : state.nodes_by_load()) {
    if (view->node->is_proxy() && view->node->spec.availability != Availability::fenced) proxies_.push_back(view->name);
  }
  if (proxies_.empty()) services_.clear();
}

NameMap<wire::UsageQuery> Survey::queries_for_proxies() const {
  NameMap<wire::UsageQuery> all;
  for (const std::string& node : proxies_) {
    for (const auto& [service, part] : services_) all[node].services.push_back(service);
  }
  return all;
}

NameMap<wire::UsageQuery> Survey::queries() const {
  NameMap<wire::UsageQuery> all = queries_for_proxies();
  for (const auto& [name, part] : parts_) {
    for (const Subject& subject : part.subjects) {
      if (subject.is_ready && !metrics_.empty()) all[subject.node].uids.push_back(subject.uid);
    }
  }
  for (auto& [node, query] : all) {
    for (const auto& [key, metric] : metrics_) query.metrics.push_back(metric);
  }
  return all;
}

Readings Survey::readings_of(const std::vector<Subject>& subjects, const Metric& metric, const Meter& meter) {
  Readings readings{.requested = 0};
  for (const Subject& subject : subjects) {
    const Result<double> value = subject.is_ready ? meter.value(subject.node, subject.uid, metric.key())
                                                  : fail(Code::unavailable, "it is not ready");
    if (!value) {
      if (readings.missing++ == 0)
        readings.trouble = fmt::format("there is no value for {} ({})", subject.name, value.error().message);
      continue;
    }
    ++readings.measured;
    readings.sum += *value;
    const double requested = static_cast<double>(subject.requests[metric.name]) / (metric.is(metrics::cpu) ? 1000 : 1);
    readings.requested =
        readings.requested && requested > 0 ? std::optional(*readings.requested + requested) : std::nullopt;
  }
  return readings;
}

void Survey::add_requests(const Meter& meter, AutoscalerInput& evidence) const {
  Readings& readings = evidence.readings[std::string(metrics::requests)];
  for (const std::string& node : proxies_) {
    for (const auto& [service, part] : services_) {
      const Result<double> rate = meter.value(node, service, metrics::requests);
      evidence.has_visitors |= rate.value_or(0) > 0 || meter.value(node, service, wire::open_requests).value_or(0) > 0;
      readings.sum += rate.value_or(0) * part;
      ++(rate ? readings.measured : readings.missing);
      if (!rate) readings.trouble = fmt::format("there is no value from {} ({})", node, rate.error().message);
    }
  }
}

std::vector<AutoscalerInput> Survey::evidence(const Meter& meter) const {
  std::vector<AutoscalerInput> all;
  for (const auto& [name, part] : parts_) {
    AutoscalerInput& found = all.emplace_back(part.counts);
    for (const auto& [key, metric] : metrics_) found.readings[key] = readings_of(part.subjects, metric, meter);
    if (!services_.empty()) add_requests(meter, found);
  }
  return all;
}

}  // namespace drover
