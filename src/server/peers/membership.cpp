#include "server/peers/membership.hpp"

#include "base/encoding.hpp"

namespace drover {

void StoreMembership::describe(Fields<StoreMembership>& fields) {
  fields.add("clusterId", &StoreMembership::cluster_id);
  fields.add("storeId", &StoreMembership::store_id);
  fields.add("name", &StoreMembership::name);
  fields.add("listen", &StoreMembership::listen);
  fields.add("advertise", &StoreMembership::advertise);
  fields.add("address", &StoreMembership::address);
  fields.add("addresses", &StoreMembership::addresses);
  fields.add("key", &StoreMembership::key);
  fields.add("certificate", &StoreMembership::certificate);
  fields.add("signer", &StoreMembership::signer);
  fields.add("trusted", &StoreMembership::trusted);
  fields.add("initialCluster", &StoreMembership::initial_cluster);
  fields.add("memberId", &StoreMembership::member_id);
  fields.add("dataFolder", &StoreMembership::data_folder);
  fields.add("hasServed", &StoreMembership::has_served);
  fields.add("isFounder", &StoreMembership::is_founder);
  fields.add("isRemoved", &StoreMembership::is_removed);
  fields.add("replacedStoreId", &StoreMembership::replaced_store_id);
}

Result<std::optional<StoreMembership>> StoreMembership::read(const DataFolder& folder) {
  if (!exists(folder.path_of(DataFile::peers))) return std::nullopt;
  const Result<StoreMembership> membership = folder.read(DataFile::peers).and_then([](const std::string& text) {
    return decode<StoreMembership>(text, "peers");
  });
  if (!membership) return fail(Code::failed, "{}: {}", folder.path_of(DataFile::peers), membership.error().message);
  return *membership;
}

Result<> StoreMembership::write(const DataFolder& folder) const { return folder.write(DataFile::peers, encode(*this)); }

void StoreMembership::take(const ServerOrders& orders) {
  if (!orders.cluster_id.empty()) cluster_id = orders.cluster_id;
  if (!orders.store_id.empty()) store_id = orders.store_id;
  if (!orders.addresses.empty()) addresses = orders.addresses;
  if (!orders.trusted.empty()) trusted = orders.trusted;
  if (!orders.certificate.empty()) std::tie(certificate, signer) = std::tie(orders.certificate, orders.signer);
  // A member that has never served starts only if its list of members is etcd's present one.
  if (!orders.member_id.empty() && !has_served && !is_founder) initial_cluster = orders.initial_cluster;
  if (orders.member_id.empty() || orders.member_id == member_id) return;
  member_id = orders.member_id;
  // A founder's member made its own id.
  if (std::exchange(is_founder, false)) return;
  initial_cluster = orders.initial_cluster;
  data_folder = "member-" + to_hex(secure_bytes(4));
  has_served = false;
}

void StoreMembership::found_store() {
  store_id = to_hex(secure_bytes(8));
  addresses = {address};
  initial_cluster = fmt::format("{}={}", name, etcd_peer_url(address));
  member_id.clear();
  data_folder = "member-" + to_hex(secure_bytes(4));
  is_founder = true;
}

Result<Tls> StoreMembership::tls() const { return Tls::with({{certificate, key}, join(trusted, "")}); }

std::vector<Endpoint> StoreMembership::etcd_endpoints() const {
  Strings ordered{address};
  std::ranges::remove_copy(addresses, std::back_inserter(ordered), address);
  std::vector<Endpoint> endpoints;
  std::ranges::transform(ordered, std::back_inserter(endpoints), [](const std::string& server) {
    return etcd_client_endpoint(Endpoint::parse(server).value_or(Endpoint()));
  });
  return endpoints;
}

}  // namespace drover
