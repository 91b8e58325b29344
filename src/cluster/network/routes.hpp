#pragma once

#include "io/certificates.hpp"
#include "state/state.hpp"

namespace drover {

/// What a route with TLS is served with, or why there is nothing.
Result<Credential> credential_for(const State& state, std::string_view ns, const Route& route);

/// Refuses a Service the hosts, paths and ports that are another's, and warns of what will not work yet.
void check_service(const State& state, const Service& service, ValidationErrors& faults);
/// Refuses the proxy a port that a Service has.
void check_proxy_ports(const State& state, ValidationErrors& faults);

}  // namespace drover
