#pragma once

#include <memory>

#include "cluster/sign_in/id_token.hpp"
#include "io/http.hpp"
#include "io/tls.hpp"

namespace drover {

/// Drover's side of the talk with an OpenID Connect provider, as its discovery document describes it.
class ProviderClient {
 public:
  /// A reply that OAuth defines: a success, or a refusal with a code in `error`.
  struct Reply {
    json::object body;

    std::string error() const { return Peek(body)["error"].text(); }
    /// The refusal, for a person to read.
    Failure as_failure() const;
  };

  static Task<Result<std::shared_ptr<const ProviderClient>>> discover(IdentityProviderSpec spec);

  const IdentityProviderSpec& spec() const { return spec_; }
  /// With spaces between.
  std::string scopes() const;
  /// Where to send a browser, with these parameters.
  std::string authorization_url(const Pairs& parameters) const;

  Task<Result<Reply>> authorize_device(Pairs form) const;
  Task<Result<Reply>> ask_for_tokens(Pairs form) const;
  /// Verifies the ID token in `tokens`, and says who it is about. The provider's keys are fetched each time, so a new
  /// key works at once and a withdrawn one never does.
  Task<Result<Person>> identify(Reply tokens, std::string nonce) const;

 private:
  std::string endpoint(std::string_view name) const { return Peek(metadata_)[name].text(); }
  Task<Result<Reply>> exchange(std::string url, HttpRequest request) const;
  Task<Result<json::object>> get(std::string url, Pairs headers = {}) const;
  Task<Result<Reply>> post_as_client(std::string url, Pairs form) const;

  IdentityProviderSpec spec_;
  Tls tls_;
  json::object metadata_;
};

}  // namespace drover
