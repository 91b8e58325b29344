#include "controllers/certificates/certifier.hpp"

#include "base/yielder.hpp"
#include "cluster/events.hpp"
#include "cluster/network/routes.hpp"
#include "controllers/certificates/acme.hpp"
#include "model/config.hpp"

namespace drover {
namespace {

/// An authority allows a host only a few failures an hour.
constexpr Duration first_order_delay = 2min;
constexpr Duration longest_order_delay = 6h;
constexpr Duration longest_rest = 1h;

/// When a third of its time is left.
Time renewal_of(const CertificateFacts& facts) { return facts.expires - (facts.expires - facts.not_before) / 3; }

bool has_proxy(const State& state) {
  return std::ranges::any_of(state.nodes_by_load(), [](const NodeView* view) { return view->node->is_proxy(); });
}

}  // namespace

Time warning_time_of(const CertificateFacts& facts) {
  return facts.expires - std::min<Duration>(14 * 24h, (facts.expires - facts.not_before) / 6);
}

Certifier::Certifier(Cluster& cluster, std::function<Task<>()> until_told)
    : cluster_(cluster), until_told_(std::move(until_told)), tasks_(cluster.loop()) {
  cluster.observe(*this);
  tasks_.spawn(run());
}

void Certifier::reloaded() {
  is_due_ = true;
  work_.notify();
}

void Certifier::changed(const Change& change) {
  const Object& object = change.object();
  const auto* node = object.as<Node>();
  const bool is_new_proxy =
      node != nullptr && node->is_proxy() && !(change.before && change.before->as<Node>()->is_proxy());
  if (!change.after && object.as<Secret>() != nullptr) certificates_.erase(object.meta.uid);
  // Whatever failed may have been mended.
  if (object.as<ClusterNetwork>() != nullptr || is_new_proxy) attempts_.clear();
  if (object.as<ClusterNetwork>() != nullptr || is_new_proxy || object.as<Service>() != nullptr ||
      object.as<Secret>() != nullptr)
    reloaded();
}

Result<CertificateFacts> Certifier::certificate_of(const Service& service, const Route& route) {
  const auto read = [&]() -> Result<CertificateFacts> {
    TRY_LET(credential, credential_for(cluster_.state(), service.meta.ns, route));
    return read_certificate(credential.certificate);
  };
  const auto* secret = cluster_.state().get<Secret>(service.meta.ns, route.secret());
  if (secret == nullptr) return read();
  auto& known = certificates_[secret->meta.uid];
  if (known.first != secret->meta.resource_version) known = {secret->meta.resource_version, read()};
  return known.second;
}

void Certifier::complain(const Service& service, const Route& route, std::string_view why) {
  if (std::exchange(complaints_[route.host], why) == why) return;
  Transaction transaction(cluster_);
  record_event(transaction, service, Severity::warning, "NoCertificate", fmt::format("for {}: {}", route.host, why));
  (void)transaction.commit();
}

Time Certifier::warn_of_expiry(const Service& service, const Route& route) {
  const Result<CertificateFacts> facts = certificate_of(service, route);
  if (!facts) return Time::max();
  const Time now = cluster_.loop().now();
  const std::string message = fmt::format("the certificate for {} {} at {}", route.host,
                                          facts->expires > now ? "expires" : "expired", format_time(facts->expires));
  std::erase_if(next_warnings_, [now](const auto& entry) { return entry.second <= now; });
  if (const Time* due = lookup(next_warnings_, service.meta.uid + message)) return *due;
  if (warning_time_of(*facts) > now) return warning_time_of(*facts);
  Transaction transaction(cluster_);
  record_event(transaction, service, Severity::warning, "CertificateExpiring", message);
  (void)transaction.commit();
  return next_warnings_[service.meta.uid + message] = now + 24h;
}

Result<> Certifier::keep(const Service& service, const Route& route, const Credential& credential) {
  Transaction transaction(cluster_);
  const State& state = transaction.state();
  if (state.get<Service>(service.meta.ns, service.meta.name) == nullptr) return {};
  Secret fresh;
  fresh.meta = {route.secret(), service.meta.ns};
  const auto* known = state.get<Secret>(fresh.meta.ns, fresh.meta.name);
  transaction.edit(known != nullptr ? *known : transaction.create(std::move(fresh)), [&](Secret& next) {
    next.type = "kubernetes.io/tls";
    next.data = {{"tls.crt", {credential.certificate}}, {"tls.key", {credential.key}}};
  });
  record_event(transaction, service, Severity::normal, "Certified",
               fmt::format("got a certificate for {}", route.host));
  return transaction.commit();
}

Task<Time> Certifier::tend(std::shared_ptr<const Service> service, const Route& route) {
  const State& state = cluster_.state();
  const Time now = cluster_.loop().now();
  const Result<CertificateFacts> present = certificate_of(*service, route);
  const AcmeSettings settings = state.network_settings().proxy.acme;
  const auto report = [&](const auto& result) {
    if (result) {
      complaints_.erase(route.host);
    } else {
      complain(*service, route, result.error().message);
    }
  };
  if (!route.has_auto_tls()) report(present);
  if (!route.has_auto_tls() || settings.email.empty() || !has_proxy(state)) co_return Time::max();
  if (const Time due = std::max(present ? renewal_of(*present) : now, attempts_[route.host].not_before); due > now)
    co_return due;

  co_await until_told_();
  const Result<Credential> ordered =
      co_await order_certificate(settings, acme_account_key(cluster_.identity()), route.host);
  co_await cluster_.until_writable();
  const Result<> kept = ordered ? keep(*service, route, *ordered) : Failure(ordered.error());
  report(kept);
  const Time then = cluster_.loop().now();
  if (!same(settings, state.network_settings().proxy.acme)) co_return then;
  // A certificate that is due as soon as it is issued counts as a failure, or it would be ordered without end.
  Attempts& attempts = attempts_[route.host];
  const Time renewal = kept ? renewal_of(read_certificate(ordered->certificate).value_or(CertificateFacts())) : then;
  const bool is_good = renewal > then;
  attempts = is_good ? Attempts()
                     : Attempts{attempts.failures + 1,
                                then + back_off(first_order_delay, attempts.failures, longest_order_delay)};
  co_return is_good ? renewal : attempts.not_before;
}

Task<> Certifier::run() {
  while (true) {
    co_await cluster_.until_writable();
    is_due_ = false;
    Time next = cluster_.loop().now() + longest_rest;
    Yielder yielder(cluster_.loop());
    for (const ObjectPtr& object : cluster_.state().list(Service::info())) {
      if (yielder.is_due()) co_await yielder.rest();
      const auto service = std::static_pointer_cast<const Service>(object);
      for (const Route& route : service->spec.routes) {
        if (!route.tls) continue;
        next = std::min(next, co_await tend(service, route));
        next = std::min(next, warn_of_expiry(*service, route));
      }
    }
    co_await (is_due_ ? yield() : work_.wait_for(next - cluster_.loop().now()));
  }
}

}  // namespace drover
