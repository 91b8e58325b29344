#include "cluster/kinds/registry.hpp"
#include "cluster/network/addressing.hpp"
#include "cluster/network/routes.hpp"
#include "model/selector.hpp"

namespace drover {
namespace {

class ServiceStrategy final : public StrategyFor<Service> {
 public:
  Result<> allocate(const State& state, Service& service) const override {
    TRY_LET(address, free_service_address(state, service));
    service.status.address = address;
    return {};
  }

  void validate_relations(const State& state, const Caller& /*caller*/, const Service& service,
                          ValidationErrors& faults) const override {
    check_service(state, service, faults);
  }

  bool claims_across_namespaces(const Service& service) const override {
    return !service.spec.routes.empty() || !service.spec.published().empty();
  }

  bool is_allocation_free(const State& state, const Service& service) const override {
    return !state.has_given_out(service.status.address);
  }

  Cells cells(const Service& service, const RowContext& context) const override {
    Strings ports;
    for (const ServicePort& port : service.spec.ports)
      ports.push_back(fmt::format("{}{}/{}", port.port, port.publish == 0 ? "" : fmt::format(":{}", port.publish),
                                  name_of(port.protocol)));
    Strings routes;
    for (const Route& route : service.spec.routes)
      routes.push_back(url_of(route, context.state.network_settings().proxy));
    return {{"Address", service.status.address.text()},
            {"Ports", ports.empty() ? "all" : join(ports, ",")},
            {"Ready", std::to_string(context.state.count_endpoints(service))},
            {"Exported", service.spec.exported ? "yes" : "no"},
            {"Routes", join(routes, ",")},
            {"Selector", format_labels(service.spec.selector), true}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<Service> /*unused*/) { return instance_of<ServiceStrategy>(); }

}  // namespace drover
