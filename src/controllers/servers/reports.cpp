#include "controllers/servers/reports.hpp"

#include "base/encoding.hpp"

namespace drover {

void ServerReport::describe(Fields<ServerReport>& fields) {
  fields.add("name", &ServerReport::name);
  fields.add("facts", &ServerReport::facts);
  fields.add("clusterId", &ServerReport::cluster_id);
  fields.add("tlsKey", &ServerReport::tls_key);
  fields.add("hosts", &ServerReport::hosts);
  fields.add("isServing", &ServerReport::is_serving);
  fields.add("trouble", &ServerReport::trouble);
  fields.add("lostMember", &ServerReport::lost_member);
}

void ServerOrders::describe(Fields<ServerOrders>& fields) {
  fields.add("storeId", &ServerOrders::store_id);
  fields.add("clusterKey", &ServerOrders::cluster_key);
  fields.add("clusterId", &ServerOrders::cluster_id);
  fields.add("addresses", &ServerOrders::addresses);
  fields.add("memberId", &ServerOrders::member_id);
  fields.add("initialCluster", &ServerOrders::initial_cluster);
  fields.add("certificate", &ServerOrders::certificate);
  fields.add("signer", &ServerOrders::signer);
  fields.add("trusted", &ServerOrders::trusted);
}

Endpoint etcd_peer_endpoint(const Endpoint& server) {
  return {server.host, static_cast<std::uint16_t>(server.port + 1)};
}
Endpoint etcd_client_endpoint(const Endpoint& server) {
  return {server.host, static_cast<std::uint16_t>(server.port + 2)};
}

std::string etcd_peer_url(std::string_view address) {
  const Result<Endpoint> server = Endpoint::parse(address);
  return server ? "https://" + etcd_peer_endpoint(*server).text() : "";
}

Credential etcd_authority_of(const Identity& cluster, Time now) {
  return make_authority("Drover etcd " + cluster.pin, now,
                        derive_private_key(hash_of("etcd authority " + cluster.authority.key)));
}

std::string pin_of_etcd_authority(std::string_view certificate) {
  return read_certificate(certificate).value_or(CertificateFacts()).key_fingerprint;
}

Result<> issue_etcd_certificate(const Identity& cluster, const ServerReport& report, Time now, ServerOrders& orders) {
  const Credential authority = etcd_authority_of(cluster, now);
  TRY_LET(certificate,
          issue_certificate(authority, {report.name, report.tls_key, now, authority_lifetime, report.hosts}));
  orders.certificate = std::move(certificate);
  orders.signer = authority.certificate;
  return {};
}

}  // namespace drover
