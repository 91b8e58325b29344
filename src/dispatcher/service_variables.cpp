#include "dispatcher/service_variables.hpp"

namespace drover {
namespace {

/// A process cannot be started with much more in its environment. Services past this are left out, in order of name.
constexpr std::size_t most_service_variable_bytes = 256U << 10U;

std::string as_variable_name(std::string name) {
  for (char& message : name) message = message == '-' ? '_' : static_cast<char>(std::toupper(message));
  return name;
}

NameMap<std::string> variables_of(const Service& service) {
  const std::string prefix = as_variable_name(service.meta.name);
  const std::string host = service.status.address.text();
  NameMap<std::string> variables{{prefix + "_SERVICE_HOST", host}};
  for (const ServicePort& port : service.spec.ports) {
    const std::string number = std::to_string(port.port);
    const std::string protocol = lowercase(name_of(port.protocol));
    const std::string url = fmt::format("{}://{}:{}", protocol, host, number);
    // The first port is also the Service's own.
    variables.emplace(prefix + "_SERVICE_PORT", number);
    variables.emplace(prefix + "_PORT", url);
    if (!port.name.empty()) variables[fmt::format("{}_SERVICE_PORT_{}", prefix, as_variable_name(port.name))] = number;
    const std::string link = fmt::format("{}_PORT_{}_{}", prefix, number, name_of(port.protocol));
    variables.insert({{link, url}, {link + "_PROTO", protocol}, {link + "_PORT", number}, {link + "_ADDR", host}});
  }
  return variables;
}

}  // namespace

NameMap<std::string> service_variables_for(const State& state, const Replica& replica) {
  const Workload* owner = state.owner_of(replica);
  NameMap<std::string> all;
  if (owner == nullptr || !owner->spec.has_service_variables) return all;
  std::size_t bytes = 0;
  for (const ObjectPtr& object : state.list(Service::info(), replica.meta.ns)) {
    const Service& service = *object->as<Service>();
    if (!service.status.address || service.spec.answer != Resolution::address) continue;
    NameMap<std::string> own = variables_of(service);
    for (const auto& [name, value] : own) bytes += name.size() + value.size();
    if (bytes > most_service_variable_bytes) break;
    all.merge(own);
  }
  return all;
}

}  // namespace drover
