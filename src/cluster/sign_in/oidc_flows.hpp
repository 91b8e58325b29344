#pragma once

#include <memory>
#include <optional>

#include "base/rate_limit.hpp"
#include "cluster/audit/log.hpp"
#include "cluster/sign_in/provider_client.hpp"
#include "model/token.hpp"

namespace drover {

/// The two ways to sign in by OIDC: the device authorization grant for the command line, and the authorization code for
/// the console. The server talks to the provider, so the client's secret and the provider's tokens never leave it.
///
/// Anyone may begin a sign-in, so the server keeps nothing of one. What it must remember goes to the person's program
/// as a handle, sealed with the cluster key. A sign-in thus also outlasts a restart or a change of leader.
class OidcFlows {
 public:
  struct DeviceStart {
    std::string handle;
    std::string url;
    /// Has the code in it. Not every provider gives one.
    std::string complete_url;
    std::string user_code;
    Duration interval;
    Duration lifetime;
  };

  struct DeviceProgress {
    /// Set, with its secret, once the person has signed in.
    std::optional<Token> token;
    bool should_slow_down = false;
  };

  struct BrowserStart {
    std::string handle;
    std::string url;
  };

  /// What the provider has sent the browser back with, and the handle that the browser kept.
  struct BrowserReturn {
    std::string handle;
    std::string code;
    std::string state;
  };

  OidcFlows(Cluster& cluster, AuditLog& audit) : cluster_(cluster), audit_(audit) {}

  Task<Result<DeviceStart>> begin_device();
  Task<Result<DeviceProgress>> poll_device(std::string handle);
  Task<Result<BrowserStart>> begin_browser(std::string redirect_uri);
  Task<Result<Token>> finish_browser(BrowserReturn back);

 private:
  using ClientPtr = std::shared_ptr<const ProviderClient>;

  /// Strangers cause these calls, so each kind of call has a `limit`.
  Task<Result<ClientPtr>> client_within(RateLimit& limit);
  Task<Result<Token>> admit(ClientPtr client, ProviderClient::Reply tokens, std::string nonce);
  std::string seal_handle(std::string_view flow, const ProviderClient& client, json::object contents,
                          Duration lifetime) const;
  Result<json::object> open_handle(std::string_view flow, std::string_view handle) const;

  Cluster& cluster_;
  AuditLog& audit_;
  ClientPtr client_;
  Duration client_ends_{};
  RateLimit device_starts_{50, 200ms};
  RateLimit device_polls_{100, 50ms};
  RateLimit browser_steps_{100, 100ms};
};

/// Null unless an admin has set one up.
const IdentityProvider* identity_provider_of(const State& state);

}  // namespace drover
