#include "api/rest/views/certificates.hpp"

#include "api/common/status.hpp"
#include "controllers/certificates/certifier.hpp"

namespace drover {

Result<HttpResponse> serve_route_certificates(const Call& call) {
  TRY(call.allow_only({}));
  TRY_LET(object, call.target());
  const Service& service = *object->as<Service>();
  json::array items;
  for (const Route& route : service.spec.routes) {
    if (!route.tls) continue;
    json::object item{{"host", route.host}};
    if (const Result<CertificateFacts> facts = call.backends.certifier.certificate_of(service, route)) {
      item["expires"] = format_time(facts->expires);
      item["expiresSoon"] = warning_time_of(*facts) <= call.cluster.loop().now();
    } else {
      item["problem"] = facts.error().message;
    }
    items.emplace_back(std::move(item));
  }
  return json_response(to_json(json::object{{"items", std::move(items)}}));
}

}  // namespace drover
