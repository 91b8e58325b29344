#include "base/key_pair.hpp"

#include <sodium.h>

#include "base/encoding.hpp"
#include "base/random.hpp"
#include "base/result.hpp"

namespace drover {

std::string make_curve25519_key() { return to_base64(secure_bytes(crypto_scalarmult_curve25519_SCALARBYTES)); }

bool is_curve25519_key(std::string_view text) {
  const std::string bytes = from_base64(text).value_or("");
  return bytes.size() == crypto_scalarmult_curve25519_BYTES && to_base64(bytes) == text;
}

std::string curve25519_public_key(std::string_view private_key) {
  ensure(sodium_init() >= 0 && is_curve25519_key(private_key));
  const std::string scalar = from_base64(private_key).value_or("");
  std::string point(crypto_scalarmult_curve25519_BYTES, '\0');
  crypto_scalarmult_curve25519_base(writable(point), as_unsigned(scalar));
  return to_base64(point);
}

std::string seal_for(std::string_view public_key, std::string_view plain) {
  ensure(sodium_init() >= 0 && is_curve25519_key(public_key));
  std::string sealed(plain.size() + crypto_box_SEALBYTES, '\0');
  const std::string point = from_base64(public_key).value_or("");
  return crypto_box_seal(writable(sealed), as_unsigned(plain), plain.size(), as_unsigned(point)) == 0 ? sealed : "";
}

std::optional<std::string> unseal_with(std::string_view private_key, std::string_view sealed) {
  if (sealed.size() < crypto_box_SEALBYTES) return std::nullopt;
  const std::string point = from_base64(curve25519_public_key(private_key)).value_or("");
  const std::string scalar = from_base64(private_key).value_or("");
  std::string plain(sealed.size() - crypto_box_SEALBYTES, '\0');
  if (crypto_box_seal_open(writable(plain), as_unsigned(sealed), sealed.size(), as_unsigned(point),
                           as_unsigned(scalar)) != 0)
    return std::nullopt;
  return plain;
}

}  // namespace drover
