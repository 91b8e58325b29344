#pragma once

#include "base/result.hpp"
#include "base/text.hpp"
#include "base/time.hpp"

namespace drover {

/// A certificate and its private key, in PEM.
struct Credential {
  std::string certificate;
  std::string key;
};

struct CertificateRequest {
  std::string name;
  std::string public_key;
  Time now;
  Duration lifetime{};
  /// The names and addresses at which it serves. With none it can only be a client.
  Strings hosts;
};

struct CertificateFacts {
  std::string name;
  /// Of the whole certificate, and of its public key alone.
  std::string fingerprint;
  std::string key_fingerprint;
  Time issued;
  Time expires;
  /// As it is written, whoever has issued it.
  Time not_before;
};

inline constexpr Duration authority_lifetime = 50 * 365 * 24h;

std::string make_private_key();
/// The same one whenever `seed`, 32 secret bytes, is the same.
std::string derive_private_key(std::string_view seed);
/// Of a key from the above, as RFC 7638 has it.
std::string jwk_thumbprint(std::string_view private_key);
Result<std::string> public_key_of(std::string_view private_key);
Result<std::string> key_fingerprint(std::string_view public_key);

Credential make_authority(std::string_view name, Time now);
Result<std::string> issue_certificate(const Credential& authority, const CertificateRequest& request);
Result<CertificateFacts> read_certificate(std::string_view certificate);

/// Written anew, so that nothing else that stood in either text is kept. It is an error unless the two belong together.
Result<Credential> tidied(const Credential& credential);

}  // namespace drover
