#include "io/jws.hpp"

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/param_build.h>
#include <openssl/rsa.h>

#include <algorithm>
#include <array>

#include "base/encoding.hpp"
#include "io/openssl.hpp"

namespace drover {
namespace {

constexpr int smallest_rsa_bits = 2048;
constexpr std::size_t most_keys_tried = 16;

struct JwsAlgorithm {
  std::string_view name;
  /// The `kty` and the `crv` of its keys.
  std::string_view key_type;
  std::string_view curve;
  /// Null where the algorithm hashes by itself.
  const char* digest;
};

constexpr std::array jws_algorithms{
    JwsAlgorithm{"RS256", "RSA", "", "SHA256"},        JwsAlgorithm{"RS384", "RSA", "", "SHA384"},
    JwsAlgorithm{"RS512", "RSA", "", "SHA512"},        JwsAlgorithm{"PS256", "RSA", "", "SHA256"},
    JwsAlgorithm{"PS384", "RSA", "", "SHA384"},        JwsAlgorithm{"PS512", "RSA", "", "SHA512"},
    JwsAlgorithm{"ES256", "EC", "P-256", "SHA256"},    JwsAlgorithm{"ES384", "EC", "P-384", "SHA384"},
    JwsAlgorithm{"ES512", "EC", "P-521", "SHA512"},    JwsAlgorithm{"EdDSA", "OKP", "Ed25519", nullptr},
    JwsAlgorithm{"Ed25519", "OKP", "Ed25519", nullptr}};

/// Empty if the text is not base64url.
std::string from_base64url(std::string_view text) {
  std::string standard(text);
  std::ranges::replace(standard, '-', '+');
  std::ranges::replace(standard, '_', '/');
  standard.append((4 - (standard.size() % 4)) % 4, '=');
  return from_base64(standard).value_or("");
}

Owned<BIGNUM> big_number(std::string_view bytes) {
  return {BN_bin2bn(as_unsigned(bytes), static_cast<int>(bytes.size()), nullptr), BN_free};
}

Owned<EVP_PKEY> key_from_parameters(const char* type, OSSL_PARAM_BLD& builder) {
  const Owned<OSSL_PARAM> parameters(OSSL_PARAM_BLD_to_param(&builder), OSSL_PARAM_free);
  const Owned<EVP_PKEY_CTX> context(EVP_PKEY_CTX_new_from_name(nullptr, type, nullptr), EVP_PKEY_CTX_free);
  EVP_PKEY* key = nullptr;
  if (EVP_PKEY_fromdata_init(context.get()) == 1)
    EVP_PKEY_fromdata(context.get(), &key, EVP_PKEY_PUBLIC_KEY, parameters.get());
  return {key, EVP_PKEY_free};
}

/// Null if the key is malformed or weak.
Owned<EVP_PKEY> key_from_jwk(Peek jwk) {
  const Owned<OSSL_PARAM_BLD> builder(OSSL_PARAM_BLD_new(), OSSL_PARAM_BLD_free);
  const std::string type = jwk["kty"].text();
  if (type == "RSA") {
    const Owned<BIGNUM> modulus = big_number(from_base64url(jwk["n"].text()));
    const Owned<BIGNUM> exponent = big_number(from_base64url(jwk["e"].text()));
    if (BN_num_bits(modulus.get()) < smallest_rsa_bits) return {nullptr, EVP_PKEY_free};
    OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_N, modulus.get());
    OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_E, exponent.get());
    return key_from_parameters("RSA", *builder);
  }
  const std::string x = from_base64url(jwk["x"].text());
  if (type == "OKP")
    return {EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, nullptr, as_unsigned(x), x.size()), EVP_PKEY_free};
  const std::string curve = jwk["crv"].text();
  const std::string uncompressed_point = '\x04' + x + from_base64url(jwk["y"].text());
  OSSL_PARAM_BLD_push_utf8_string(builder.get(), OSSL_PKEY_PARAM_GROUP_NAME, curve.c_str(), 0);
  OSSL_PARAM_BLD_push_octet_string(builder.get(), OSSL_PKEY_PARAM_PUB_KEY, uncompressed_point.data(),
                                   uncompressed_point.size());
  return key_from_parameters("EC", *builder);
}

/// JOSE writes the two numbers of an ECDSA signature side by side, and OpenSSL wants DER.
std::string ecdsa_as_der(std::string_view signature) {
  const Owned<ECDSA_SIG> pair(ECDSA_SIG_new(), ECDSA_SIG_free);
  const std::size_t half = signature.size() / 2;
  ECDSA_SIG_set0(pair.get(), big_number(signature.substr(0, half)).release(),
                 big_number(signature.substr(half)).release());
  std::string der(std::max(i2d_ECDSA_SIG(pair.get(), nullptr), 0), '\0');
  unsigned char* end = writable(der);
  if (!der.empty()) i2d_ECDSA_SIG(pair.get(), &end);
  return der;
}

bool is_signed_with(Peek jwk, const JwsAlgorithm& algorithm, std::string_view input, std::string_view signature) {
  const Owned<EVP_PKEY> key = key_from_jwk(jwk);
  const Owned<EVP_MD_CTX> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  EVP_PKEY_CTX* settings = nullptr;
  if (!key ||
      EVP_DigestVerifyInit_ex(context.get(), &settings, algorithm.digest, nullptr, nullptr, key.get(), nullptr) != 1)
    return false;
  if (algorithm.name.starts_with("PS") && (EVP_PKEY_CTX_set_rsa_padding(settings, RSA_PKCS1_PSS_PADDING) != 1 ||
                                           EVP_PKEY_CTX_set_rsa_pss_saltlen(settings, RSA_PSS_SALTLEN_DIGEST) != 1))
    return false;
  const std::string encoded = algorithm.key_type == "EC" ? ecdsa_as_der(signature) : std::string(signature);
  return EVP_DigestVerify(context.get(), as_unsigned(encoded), encoded.size(), as_unsigned(input), input.size()) == 1;
}

bool is_key_for(Peek jwk, const JwsAlgorithm& algorithm, Peek header) {
  const auto is_unset_or = [&](std::string_view member, std::string_view wanted) {
    return !jwk[member].exists() || jwk[member].text() == wanted;
  };
  return jwk["kty"].text() == algorithm.key_type && jwk["crv"].text() == algorithm.curve && is_unset_or("use", "sig") &&
         (algorithm.key_type == "OKP" || is_unset_or("alg", algorithm.name)) &&
         (!header["kid"].exists() || jwk["kid"].text() == header["kid"].text());
}

}  // namespace

std::string to_base64url(std::string_view bytes) {
  std::string text = to_base64(bytes, Base64::url_safe);
  std::erase(text, '=');
  return text;
}

Result<json::object> verify_jws(std::string_view compact, Peek key_set) {
  const std::vector<std::string_view> parts = split(compact, '.');
  const Failure malformed = fail(Code::unauthorized, "it is not a signed JWT");
  if (parts.size() != 3) return malformed;
  const Result<json::object> header = parse_json_object(from_base64url(parts[0]));
  Result<json::object> payload = parse_json_object(from_base64url(parts[1]));
  if (!header || !payload) return malformed;
  if (header->contains("crit")) return fail(Code::unauthorized, "it relies on extensions that Drover does not know");
  const std::string name = Peek(*header)["alg"].text();
  const auto* algorithm = std::ranges::find(jws_algorithms, name, &JwsAlgorithm::name);
  if (algorithm == jws_algorithms.end())
    return fail(Code::unauthorized, "its algorithm is {}; have the provider sign with RS256, ES256 or the like",
                quote(name));

  std::vector<Peek> keys = key_set["keys"].items();
  std::erase_if(keys, [&](Peek jwk) { return !is_key_for(jwk, *algorithm, Peek(*header)); });
  if (keys.empty()) return fail(Code::unauthorized, "the provider does not publish the key that it names");
  keys.resize(std::min(keys.size(), most_keys_tried));
  const std::string_view input = compact.substr(0, compact.rfind('.'));
  const std::string signature = from_base64url(parts[2]);
  const bool is_signed =
      std::ranges::any_of(keys, [&](Peek jwk) { return is_signed_with(jwk, *algorithm, input, signature); });
  ERR_clear_error();
  if (!is_signed) return fail(Code::unauthorized, "its signature is wrong, or made with a weak key");
  return payload;
}

}  // namespace drover
