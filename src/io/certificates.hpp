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
  /// The names and addresses at which the subject serves. With none, the certificate is only for a client.
  Strings hosts;
};

struct CertificateFacts {
  std::string name;
  /// The fingerprints of the whole certificate, and of its public key alone.
  std::string fingerprint;
  std::string key_fingerprint;
  Time issued;
  Time expires;
  /// The certificate's own notBefore, whoever has issued it.
  Time not_before;
};

inline constexpr Duration authority_lifetime = 50 * 365 * 24h;

std::string make_private_key();
/// Derives a private key from `seed`, which is 32 secret bytes. The same seed gives the same key.
std::string derive_private_key(std::string_view seed);
/// The RFC 7638 thumbprint of a key from `make_private_key` or `derive_private_key`.
std::string jwk_thumbprint(std::string_view private_key);
Result<std::string> public_key_of(std::string_view private_key);
Result<std::string> key_fingerprint(std::string_view public_key);

Credential make_authority(std::string_view name, Time now, std::string private_key = make_private_key());
Result<std::string> issue_certificate(const Credential& authority, const CertificateRequest& request);
Result<CertificateFacts> read_certificate(std::string_view certificate);

/// Re-encodes the certificate and the key, dropping any other text in them. Fails unless the two belong together.
Result<Credential> tidied(const Credential& credential);

}  // namespace drover
