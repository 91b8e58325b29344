#include "controllers/servers/roster.hpp"

#include "base/key_pair.hpp"
#include "base/log.hpp"
#include "cluster/events.hpp"
#include "state/servers.hpp"

namespace drover {
namespace {

constexpr Duration roster_tick = 500ms;
constexpr Duration recently = 3s;
constexpr Duration longest_even_spell = 3min;
/// How long a learner may take to serve, while another server waits for its place.
constexpr Duration time_to_serve = 2min;
constexpr Duration pause_after_failed_growth = 10min;

const ClusterServer& add_server(Transaction& transaction, const ServerReport& report, StoreRole role) {
  ClusterServer server;
  server.meta.name = report.name;
  server.status = {.role = role, .facts = report.facts};
  return transaction.create(std::move(server));
}

void set_status(Transaction& transaction, const ClusterServer& server, const ClusterServerStatus& status) {
  if (!same(status, server.status)) transaction.edit(server, [&](ClusterServer& next) { next.status = status; });
}

Result<> check_is_member(const State& state, const ServerReport& report) {
  const auto* server = state.get<ClusterServer>("", report.name);
  if (server != nullptr && server->status.facts.public_key == report.facts.public_key &&
      server->status.facts.store_id == report.facts.store_id)
    return {};
  return fail(Code::expired, "the server {} has been removed from the cluster", report.name);
}

Result<> check_report(const ServerReport& report) {
  if (const FieldError objection = check_name(report.name)) return fail(Code::bad_request, "name: {}", *objection);
  if (!is_curve25519_key(report.facts.public_key)) return fail(Code::bad_request, "publicKey is not a key");
  return {};
}

Result<> check_has_place(const State& state, const ServerReport& report) {
  TRY_LET(address, Endpoint::parse(report.facts.address));
  std::int64_t others = 0;
  for (const ClusterServer* server : state.view<ClusterServer>()) {
    const ServerFacts& facts = server->status.facts;
    if (server->meta.name == report.name && facts.public_key == report.facts.public_key) continue;
    const Endpoint other = Endpoint::parse(facts.address).value_or(Endpoint());
    if (server->meta.name == report.name || other.text() == address.text())
      return fail(Code::conflict,
                  "the server {0} is at {1} already; if that one is dead, first run: drover cluster remove-server {0}",
                  server->meta.name, facts.address);
    if (other.host == address.host && std::abs(other.port - address.port) <= 2)
      return fail(Code::conflict, "a server takes three ports, and those of {} begin at {}", server->meta.name,
                  facts.address);
    ++others;
  }
  if (others >= most_servers)
    return fail(Code::conflict, "the cluster has {} servers, which is the limit", most_servers);
  return {};
}

}  // namespace

Result<> register_leader(Cluster& cluster, const ServerReport& own, bool is_founder) {
  const State& state = cluster.state();
  const std::string& store_id = own.facts.store_id;
  if (is_own_etcd(store_id) && !is_founder) TRY(check_is_member(state, own));
  Transaction transaction(cluster);
  for (const ClusterServer* server : state.view<ClusterServer>()) {
    if (server->meta.name == own.name) continue;
    if (store_id.empty() || server->status.facts.store_id != store_id) {
      transaction.erase(*server);
    } else if (server->status.is_leader) {
      transaction.edit(*server, [](ClusterServer& next) { next.status.is_leader = false; });
    }
  }
  const auto* server = state.get<ClusterServer>("", own.name);
  if (server == nullptr) server = &add_server(transaction, own, StoreRole::sqlite);
  StoreRole role = is_founder ? StoreRole::voter : server->status.role;
  if (!is_own_etcd(store_id)) role = store_id.empty() ? StoreRole::sqlite : StoreRole::external;
  set_status(transaction, *server, {ServerPhase::ready, true, role, "", own.facts});
  return transaction.commit();
}

ServerRoster::ServerRoster(Cluster& cluster, Deployment deployment)
    : cluster_(cluster), deployment_(std::move(deployment)), began_(cluster.loop().uptime()), tasks_(cluster.loop()) {
  if (deployment_.own_report && !deployment_.own_report().facts.store_id.empty()) tasks_.spawn(run());
}

Result<> ServerRoster::note_own_facts() {
  if (!deployment_.own_report) return fail(Code::not_allowed, "this server keeps no list of servers");
  return register_leader(cluster_, deployment_.own_report(), false);
}

const std::string& ServerRoster::newest_signer() const {
  const Identity& identity = cluster_.identity();
  if (signer_.first != identity.pin)
    signer_ = {identity.pin, etcd_authority_of(identity, cluster_.loop().now()).certificate};
  return signer_.second;
}

Strings ServerRoster::servers_on_old_authority() const {
  Strings names;
  if (deployment_.own_etcd == nullptr) return names;
  const std::string pin = pin_of_etcd_authority(newest_signer());
  for (const ClusterServer* server : cluster_.state().view<ClusterServer>()) {
    if (server->status.facts.trusted_pins != Strings{pin}) names.push_back(server->meta.name);
  }
  return names;
}

Task<Result<ServerOrders>> ServerRoster::join(ServerReport report, std::string token) {
  CO_TRY(check_report(report));
  if (!deployment_.own_report) co_return fail(Code::not_allowed, "this server takes no others");
  const std::string store_id = deployment_.own_report().facts.store_id;
  if (store_id == external_store)
    co_return fail(Code::conflict,
                   "this cluster has an etcd of its own; start another server with the same --store and --cluster-key");
  if (!report.cluster_id.empty() && report.cluster_id != cluster_.identity().id)
    co_return fail(Code::forbidden, "its data folder is of another cluster");
  if (!report.facts.store_id.empty() && check_is_member(cluster_.state(), report))
    co_return fail(Code::already_exists, "it is a server already");
  CO_TRY(check_has_place(cluster_.state(), report));
  if (store_id.empty()) {
    CO_TRY(co_await deployment_.share_store());
    co_return fail(Code::unavailable, "the first server is moving its state into etcd");
  }
  if (!servers_on_old_authority().empty())
    co_return fail(Code::unavailable, "{} must first take up the newest authority",
                   join_some(servers_on_old_authority()));
  if (cluster_.is_writing_specially())
    co_return fail(Code::unavailable, "a backup is being restored, or a key is being rotated");
  ServerOrders orders{store_id, Bytes{cluster_.codec().cluster_key()}, cluster_.identity().id};
  CO_TRY(issue_etcd_certificate(cluster_.identity(), report, cluster_.loop().now(), orders));
  orders.trusted = {orders.signer};
  report.facts.store_id = store_id;
  report.facts.signer = orders.signer;
  report.facts.trusted_pins = {pin_of_etcd_authority(orders.signer)};
  Transaction transaction(cluster_);
  // A server that was cut off before it had stored its orders asks again.
  if (const auto* earlier = cluster_.state().get<ClusterServer>("", report.name)) transaction.erase(*earlier);
  record_event(transaction, add_server(transaction, report, StoreRole::spare), Severity::normal, "Joined",
               "joined with the token " + token);
  CO_TRY(transaction.commit());
  hearings_[report.name] = {.at = cluster_.loop().uptime() - recently, .last_well = cluster_.loop().uptime()};
  orders.addresses = server_addresses(cluster_.state());
  co_return orders;
}

const ServerRoster::EtcdMemberFacts* ServerRoster::member_of(const ClusterServer& server) const {
  const auto found =
      std::ranges::find(members_, etcd_peer_url(server.status.facts.address), &EtcdMemberFacts::peer_url);
  return found == members_.end() ? nullptr : &*found;
}

Duration ServerRoster::silence_of(const std::string& server) const {
  const Hearing* hearing = lookup(hearings_, server);
  return cluster_.loop().uptime() - (hearing == nullptr ? began_ - recently : hearing->at);
}

Result<> ServerRoster::add_tls_orders(const ServerReport& report, ServerOrders& orders) const {
  // etcd reads its authorities only at a start. So a new one is first trusted by all, then used by all, and only then
  // is the old one dropped. One member restarts at a time.
  const std::vector<const ClusterServer*> servers = cluster_.state().view<ClusterServer>();
  const std::string newest = pin_of_etcd_authority(newest_signer());
  NameMap<std::string> wanted{{newest, newest_signer()}};
  bool is_trusted_by_all = true;
  for (const ClusterServer* server : servers) {
    const ServerFacts& facts = server->status.facts;
    wanted.emplace(pin_of_etcd_authority(facts.signer), facts.signer);
    is_trusted_by_all &= std::ranges::count(facts.trusted_pins, newest) > 0;
  }
  const auto needs_certificate = [&](const ServerFacts& facts) {
    return is_trusted_by_all && pin_of_etcd_authority(facts.signer) != newest;
  };
  const auto is_behind = [&](const ClusterServer* server) {
    const ServerFacts& facts = server->status.facts;
    return needs_certificate(facts) ||
           !std::ranges::equal(facts.trusted_pins, wanted, {}, {}, &NameMap<std::string>::value_type::first);
  };
  const auto is_well = [&](const ClusterServer* server) {
    return silence_of(server->meta.name) < recently &&
           (hearings_.at(server->meta.name).is_serving || server->status.role == StoreRole::spare);
  };
  const auto next = std::ranges::find_if(servers, is_behind);
  if (next == servers.end() || (*next)->meta.name != report.name || !std::ranges::all_of(servers, is_well)) return {};
  for (const auto& [pin, certificate] : wanted) orders.trusted.push_back(certificate);
  return needs_certificate(report.facts)
             ? issue_etcd_certificate(cluster_.identity(), report, cluster_.loop().now(), orders)
             : Result<>();
}

Result<ServerOrders> ServerRoster::take_report(const ServerReport& report) {
  TRY(check_report(report));
  const State& state = cluster_.state();
  const bool is_managed = deployment_.own_etcd != nullptr;
  if (is_managed || report.facts.store_id != external_store) TRY(check_is_member(state, report));
  Transaction transaction(cluster_);
  const auto* server = state.get<ClusterServer>("", report.name);
  if (server == nullptr) server = &add_server(transaction, report, StoreRole::external);
  ClusterServerStatus status = server->status;
  status.facts = report.facts;
  status.message = report.trouble;
  status.phase = is_managed && !report.is_serving ? ServerPhase::joining : ServerPhase::ready;
  set_status(transaction, *server, status);
  TRY(transaction.commit());
  const Duration now = cluster_.loop().uptime();
  Hearing& hearing = hearings_.try_emplace(report.name, Hearing{.last_well = now}).first->second;
  std::tie(hearing.at, hearing.is_serving, hearing.lost_member) = std::tie(now, report.is_serving, report.lost_member);
  if (report.is_serving || status.role == StoreRole::spare) hearing.last_well = now;

  ServerOrders orders{.addresses = server_addresses(state)};
  if (!is_managed) return orders;
  if (const EtcdMemberFacts* member = member_of(*state.get<ClusterServer>("", report.name));
      member != nullptr && member->id != report.lost_member) {
    orders.member_id = member->id;
    Strings entries;
    for (const EtcdMemberFacts& other : members_)
      entries.push_back(fmt::format("{}={}", &other == member ? report.name : "member-" + other.id, other.peer_url));
    orders.initial_cluster = drover::join(entries, ",");
  }
  TRY(add_tls_orders(report, orders));
  return orders;
}

void ServerRoster::mark_silent_servers() {
  Transaction transaction(cluster_);
  for (const ClusterServer* server : cluster_.state().view<ClusterServer>()) {
    ClusterServerStatus status = server->status;
    if (!status.is_leader && status.phase != ServerPhase::lost && silence_of(server->meta.name) > longest_silence) {
      status.phase = ServerPhase::lost;
      record_event(transaction, *server, Severity::warning, "Lost", "the server has fallen silent");
    }
    if (const EtcdMemberFacts* member = member_of(*server)) {
      status.role = member->is_learner ? StoreRole::learner : StoreRole::voter;
    } else if (!members_.empty()) {
      status.role = StoreRole::spare;
    }
    set_status(transaction, *server, status);
  }
  (void)transaction.commit();
}

std::vector<MemberView> ServerRoster::views() const {
  const auto role_of = [](const EtcdMemberFacts* member) {
    if (member == nullptr) return StoreRole::spare;
    return member->is_learner ? StoreRole::learner : StoreRole::voter;
  };
  // A member is known here by its URL, since one that has never started has no name.
  std::vector<MemberView> all;
  for (const ClusterServer* server : cluster_.state().view<ClusterServer>()) {
    const EtcdMemberFacts* member = member_of(*server);
    const Hearing* hearing = lookup(hearings_, server->meta.name);
    all.push_back({.name = etcd_peer_url(server->status.facts.address),
                   .role = role_of(member),
                   .is_heard = silence_of(server->meta.name) < recently,
                   .is_lost = server->status.phase == ServerPhase::lost,
                   .is_stuck = hearing != nullptr && hearing->at - hearing->last_well > time_to_serve,
                   .is_leader = server->status.is_leader,
                   .is_defunct = member != nullptr && hearing != nullptr && hearing->lost_member == member->id});
  }
  for (const EtcdMemberFacts& member : members_) {
    if (std::ranges::count(all, member.peer_url, &MemberView::name) == 0)
      all.push_back({.name = member.peer_url, .role = role_of(&member), .is_defunct = true});
  }
  // Of the spares, one that has not had its chance goes first.
  std::ranges::stable_partition(all, [&](const MemberView& view) { return view.name != last_removed_; });
  return all;
}

Task<Result<>> ServerRoster::adjust_members() {
  EtcdClient& etcd = *deployment_.own_etcd;
  CO_TRY(co_await cluster_.durable());
  // A member lists the others as it last heard of them. This also brings it up to date.
  CO_TRY(co_await cluster_.confirm());
  CO_TRY_LET(listed, co_await etcd.call("cluster/member/list", {}));
  members_.clear();
  for (const Peek member : Peek(listed)["members"].items()) {
    const std::vector<Peek> urls = member["peerURLs"].items();
    members_.push_back({member["ID"].text(), urls.empty() ? "" : urls.front().text(), member["isLearner"].is_true()});
  }
  const Duration now = cluster_.loop().uptime();
  const bool is_even = std::ranges::count(members_, false, &EtcdMemberFacts::is_learner) % 2 == 0;
  even_since_ = is_even ? std::optional(even_since_.value_or(now)) : std::nullopt;
  if (now - even_since_.value_or(now) > longest_even_spell) no_growth_until_ = now + pause_after_failed_growth;
  const std::optional<MembershipStep> step = next_membership_step(views(), now >= no_growth_until_);
  if (!step) co_return {};
  CO_TRY(co_await cluster_.durable());
  if (step->action == MembershipStep::Action::add_learner) {
    CO_TRY(co_await etcd.call("cluster/member/add", {{"peerURLs", string_list({step->name})}, {"isLearner", true}}));
    log::info("added {} to etcd, with no vote", step->name);
    co_return {};
  }
  const bool promotes = step->action == MembershipStep::Action::promote;
  const std::string id = std::ranges::find(members_, step->name, &EtcdMemberFacts::peer_url)->id;
  CO_TRY(co_await etcd.call(promotes ? "cluster/member/promote" : "cluster/member/remove", {{"ID", id}}));
  if (!promotes) last_removed_ = step->name;
  if (!promotes) std::erase_if(members_, [&](const EtcdMemberFacts& member) { return member.id == id; });
  log::info("{} {} etcd", step->name, promotes ? "has a vote in" : "is removed from");
  co_return {};
}

Task<> ServerRoster::run() {
  while (true) {
    co_await cluster_.until_writable();
    // etcd refuses a change for some seconds after the last one, and until a learner has caught up.
    const Result<> adjusted = deployment_.own_etcd == nullptr ? Result<>() : co_await adjust_members();
    if (!adjusted && std::exchange(last_failure_, adjusted.error().message) != adjusted.error().message)
      log::info("etcd's members cannot be changed yet: {}", last_failure_);
    co_await cluster_.until_writable();
    mark_silent_servers();
    co_await sleep(roster_tick);
  }
}

}  // namespace drover
