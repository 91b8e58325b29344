#include "base/sealing.hpp"

#include <sodium.h>

#include "base/encoding.hpp"
#include "base/random.hpp"
#include "base/result.hpp"

namespace drover {
namespace {

constexpr std::size_t nonce_size = crypto_aead_xchacha20poly1305_ietf_NPUBBYTES;
constexpr std::size_t tag_size = crypto_aead_xchacha20poly1305_ietf_ABYTES;
static_assert(sealing_key_size == crypto_aead_xchacha20poly1305_ietf_KEYBYTES);

}  // namespace

std::string seal(std::string_view key, std::string_view purpose, std::string_view plain) {
  ensure(sodium_init() >= 0 && key.size() == sealing_key_size);
  const std::string nonce = secure_bytes(nonce_size);
  std::string sealed(plain.size() + tag_size, '\0');
  crypto_aead_xchacha20poly1305_ietf_encrypt(writable(sealed), nullptr, as_unsigned(plain), plain.size(),
                                             as_unsigned(purpose), purpose.size(), nullptr, as_unsigned(nonce),
                                             as_unsigned(key));
  return nonce + sealed;
}

std::optional<std::string> unseal(std::string_view key, std::string_view purpose, std::string_view sealed) {
  ensure(sodium_init() >= 0 && key.size() == sealing_key_size);
  if (sealed.size() < nonce_size + tag_size) return std::nullopt;
  const std::string_view body = sealed.substr(nonce_size);
  std::string plain(body.size() - tag_size, '\0');
  if (crypto_aead_xchacha20poly1305_ietf_decrypt(writable(plain), nullptr, nullptr, as_unsigned(body), body.size(),
                                                 as_unsigned(purpose), purpose.size(), as_unsigned(sealed),
                                                 as_unsigned(key)) != 0)
    return std::nullopt;
  return plain;
}

std::pair<std::string, std::string> keys_from_password(std::string_view password, std::string_view salt) {
  // Stored data depends on these, so they are not libsodium's defaults, which may rise.
  constexpr unsigned passes = 2;
  constexpr std::size_t memory = 64U << 20U;
  std::string keys(2 * sealing_key_size, '\0');
  ensure(sodium_init() >= 0 &&
         crypto_pwhash(writable(keys), keys.size(), password.data(), password.size(), as_unsigned(hash_of(salt)),
                       passes, memory, crypto_pwhash_ALG_ARGON2ID13) == 0);
  return {keys.substr(0, sealing_key_size), keys.substr(sealing_key_size)};
}

std::string hmac_sha256(std::string_view key, std::string_view message) {
  crypto_auth_hmacsha256_state state;
  std::string code(crypto_auth_hmacsha256_BYTES, '\0');
  crypto_auth_hmacsha256_init(&state, as_unsigned(key), key.size());
  crypto_auth_hmacsha256_update(&state, as_unsigned(message), message.size());
  crypto_auth_hmacsha256_final(&state, writable(code));
  return code;
}

bool are_equal_secrets(std::string_view one, std::string_view other) {
  return one.size() == other.size() && sodium_memcmp(one.data(), other.data(), one.size()) == 0;
}

}  // namespace drover
