#include "api/rest/views/dns.hpp"

#include <set>

#include "api/common/snapshots.hpp"
#include "model/selector.hpp"
#include "model/service.hpp"

namespace drover {
namespace {

/// By a name below `cluster.local`.
using ZoneAddresses = NameMap<std::set<Ipv4>>;

/// In seconds. An address that a replica has given up is soon another's.
constexpr int time_to_live = 5;

void add_replicas_of(const State& state, const Service& service, const Workload& workload, const std::string& name,
                     ZoneAddresses& zone) {
  const ServiceSpec& spec = service.spec;
  if (spec.selector.empty() || (spec.answer == Resolution::address && !workload.spec.is_ordinal())) return;
  for (const Replica* replica : state.replicas_of(workload).all) {
    if (!replica->spec.address || !has_labels(*replica->meta.labels, spec.selector)) continue;
    if (workload.spec.is_ordinal()) zone[fmt::format("{}.{}", replica->meta.name, name)].insert(replica->spec.address);
    if (spec.answer == Resolution::all_replicas || (spec.answer == Resolution::ready_replicas && replica->is_ready()))
      zone[name].insert(replica->spec.address);
  }
}

ZoneAddresses zone_for(const State& state, const Caller& caller) {
  ZoneAddresses zone;
  NameMap<std::vector<const Workload*>> workloads;
  for (const Workload* workload : state.view<Workload>()) workloads[workload->meta.ns].push_back(workload);
  for (const Service* service : state.view<Service>()) {
    if (service->spec.is_only_on_networks() || (!caller.sees(service->meta.ns) && !service->spec.exported)) continue;
    const auto full = [&](std::string_view name) {
      return fmt::format("{}.{}.svc", lowercase(name), service->meta.ns);
    };
    const std::string name = full(service->meta.name);
    zone[name].clear();
    if (service->spec.answer == Resolution::address) zone[name].insert(service->status.address);
    for (const Workload* workload : workloads[service->meta.ns])
      add_replicas_of(state, *service, *workload, name, zone);
    for (const std::string& alias : caller.sees(service->meta.ns) ? service->spec.aliases : Strings())
      zone.emplace(full(alias), zone[name]);
  }
  // One name that DNS cannot hold would make a server refuse the whole zone.
  std::erase_if(zone, [](const auto& entry) {
    return entry.first.size() > 230 || std::ranges::any_of(split(entry.first, '.'), [](std::string_view label) {
             return label.empty() || label.size() > 63;
           });
  });
  return zone;
}

Result<HttpResponse> dns_reply(const Call& call) {
  TRY(authorize(call.caller, Verb::read, Service::info(), call.caller.ns, ""));
  TRY(call.allow_only({"format"}));
  const std::string format = call.request.query.get("format");
  if (!format.empty() && !is_among(format, "zone hosts"))
    return fail(Code::bad_request, "format must be zone or hosts, not {}", quote(format));
  const bool is_zone = format != "hosts";
  std::string text;
  // A server reloads a zone when its serial has risen, counted modulo 2^32.
  if (is_zone)
    text = fmt::format(
        "$ORIGIN cluster.local.\n$TTL {0}\n@ IN SOA localhost. hostmaster {1} 60 10 3600 {0}\n@ IN NS localhost.\n",
        time_to_live, static_cast<std::uint32_t>(call.cluster.revision()));
  for (const auto& [name, addresses] : zone_for(call.cluster.state(), call.caller)) {
    for (const Ipv4 address : addresses)
      text += is_zone ? fmt::format("{} IN A {}\n", name, address.text())
                      : fmt::format("{} {}.cluster.local\n", address.text(), name);
  }
  for (const auto& [name, addresses] : call.cluster.state().network_settings().dns.hosts) {
    for (const Ipv4 address : is_zone ? std::vector<Ipv4>() : addresses)
      text += fmt::format("{} {}\n", address.text(), name);
  }
  return HttpResponse{200, {{"content-type", "text/plain; charset=utf-8"}}, std::move(text)};
}

}  // namespace

Task<Result<HttpResponse>> serve_dns(const Call& call) {
  const State& state = call.cluster.state();
  return report_on(call.cluster, call.caller, state.count(Service::info()) + state.count(Replica::info()),
                   [&] { return dns_reply(call); });
}

}  // namespace drover
