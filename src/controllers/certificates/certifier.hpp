#pragma once

#include "cluster/cluster.hpp"
#include "io/certificates.hpp"
#include "model/service.hpp"

namespace drover {

/// When people are told that it is near its end: two weeks before, or for a short-lived one, once its renewal is well
/// overdue.
Time warning_time_of(const CertificateFacts& facts);

/// Keeps a certificate in the Secret of each route with `tls: auto`, and tells a Service when any of its Secrets is of
/// no use.
class Certifier final : public Observer {
 public:
  /// `until_told` waits until the proxies have the routes as they are now.
  Certifier(Cluster& cluster, std::function<Task<>()> until_told);

  /// Reading a certificate and its key takes a millisecond, so this remembers each until its Secret changes.
  Result<CertificateFacts> certificate_of(const Service& service, const Route& route);

  void changed(const Change& change) override;
  void reloaded() override;

 private:
  struct Attempts {
    std::int64_t failures = 0;
    Time not_before;
  };

  Task<> run();
  /// Gives when to look at it again.
  Task<Time> tend(std::shared_ptr<const Service> service, const Route& route);
  /// Records an Event once a day while the route's certificate is near its end. Gives when to look again.
  Time warn_of_expiry(const Service& service, const Route& route);
  Result<> keep(const Service& service, const Route& route, const Credential& credential);
  void complain(const Service& service, const Route& route, std::string_view why);

  Cluster& cluster_;
  std::function<Task<>()> until_told_;
  /// By host.
  NameMap<Attempts> attempts_;
  NameMap<std::string> complaints_;
  /// By the Secret's uid: its version, and what that holds.
  NameMap<std::pair<std::string, Result<CertificateFacts>>> certificates_;
  bool is_due_ = true;
  /// By the Service's uid and the words of a warning: when that is due again.
  NameMap<Time> next_warnings_;
  Signal work_;
  Scope tasks_;
};

}  // namespace drover
