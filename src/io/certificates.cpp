#include "io/certificates.hpp"

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "base/encoding.hpp"
#include "base/random.hpp"
#include "io/openssl.hpp"

namespace drover {
namespace {

/// So that a host whose clock is behind accepts a new certificate.
constexpr Duration backdating = 24h;
constexpr std::size_t fingerprint_size = 16;

template <class Write>
std::string written_by(Write write) {
  const Owned<BIO> out(BIO_new(BIO_s_mem()), BIO_free_all);
  ensure(write(out.get()) > 0);
  char* bytes = nullptr;
  const long size = BIO_get_mem_data(out.get(), &bytes);
  return {bytes, static_cast<std::size_t>(size)};
}

std::string sha256(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(as_unsigned(bytes), bytes.size(), writable(digest));
  return digest;
}

std::string unpadded_base64(std::string_view bytes) {
  const std::string text = to_base64(bytes, Base64::url_safe);
  return text.substr(0, text.find('='));
}

std::string pem_of(const EVP_PKEY& key) {
  return written_by(
      [&](BIO* out) { return PEM_write_bio_PrivateKey(out, &key, nullptr, nullptr, 0, nullptr, nullptr); });
}

std::string fingerprint_of(std::string_view der) { return to_hex(sha256(der).substr(0, fingerprint_size)); }

std::string fingerprint_of(const EVP_PKEY* key) {
  return key == nullptr ? "" : fingerprint_of(written_by([&](BIO* out) { return i2d_PUBKEY_bio(out, key); }));
}

Result<Owned<EVP_PKEY>> parse_public_key(std::string_view pem) {
  Owned<EVP_PKEY> key(PEM_read_bio_PUBKEY(reading_from(pem).get(), nullptr, nullptr, nullptr), EVP_PKEY_free);
  if (!key) return fail(Code::bad_request, "not a public key in PEM: {}", openssl_complaint());
  return key;
}

Time time_of(const ASN1_TIME* moment) {
  std::tm parts{};
  ASN1_TIME_to_tm(moment, &parts);
  return Time(std::chrono::seconds(::timegm(&parts)));
}

void set_time(ASN1_TIME* moment, Time time) { ASN1_TIME_set(moment, time.time_since_epoch() / 1s); }

/// `value` is in OpenSSL's configuration language, so it must never hold a user's text.
void add_extension(X509& certificate, X509& issuer, int kind, const char* value) {
  X509V3_CTX context;
  X509V3_set_ctx(&context, &issuer, &certificate, nullptr, nullptr, 0);
  const Owned<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, &context, kind, value), X509_EXTENSION_free);
  ensure(extension && X509_add_ext(&certificate, extension.get(), -1) == 1);
}

void add_hosts(X509& certificate, const Strings& hosts) {
  const Owned<GENERAL_NAMES> names(GENERAL_NAMES_new(), GENERAL_NAMES_free);
  for (const std::string& host : hosts) {
    const bool is_address = Owned<ASN1_OCTET_STRING>(a2i_IPADDRESS(host.c_str()), ASN1_OCTET_STRING_free) != nullptr;
    sk_GENERAL_NAME_push(
        names.get(), a2i_GENERAL_NAME(nullptr, nullptr, nullptr, is_address ? GEN_IPADD : GEN_DNS, host.c_str(), 0));
  }
  ensure(X509_add1_ext_i2d(&certificate, NID_subject_alt_name, names.get(), 0, 0) == 1);
}

Owned<X509> draft(std::string_view name, EVP_PKEY& key, Time now, Duration lifetime) {
  Owned<X509> certificate(X509_new(), X509_free);
  X509_set_version(certificate.get(), X509_VERSION_3);
  const Owned<BIGNUM> serial(BN_bin2bn(as_unsigned(secure_bytes(16)), 16, nullptr), BN_free);
  BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate.get()));
  set_time(X509_getm_notBefore(certificate.get()), now - backdating);
  set_time(X509_getm_notAfter(certificate.get()), now + lifetime);
  // Given as UTF8String, which is not held to the 64 characters that a node's name may exceed.
  X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate.get()), NID_commonName, V_ASN1_UTF8STRING,
                             as_unsigned(name), static_cast<int>(name.size()), -1, 0);
  X509_set_pubkey(certificate.get(), &key);
  add_extension(*certificate, *certificate, NID_subject_key_identifier, "hash");
  return certificate;
}

std::string sign(X509& certificate, X509& issuer, EVP_PKEY& key) {
  X509_set_issuer_name(&certificate, X509_get_subject_name(&issuer));
  ensure(X509_sign(&certificate, &key, EVP_sha256()) > 0);
  return written_by([&](BIO* out) { return PEM_write_bio_X509(out, &certificate); });
}

}  // namespace

std::string openssl_complaint() {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return reason == nullptr ? "no reason was given" : reason;
}

Owned<BIO> reading_from(std::string_view text) {
  return {BIO_new_mem_buf(text.empty() ? "" : text.data(), static_cast<int>(text.size())), BIO_free_all};
}

Result<Owned<X509>> parse_certificate(std::string_view pem) {
  Owned<X509> certificate(PEM_read_bio_X509(reading_from(pem).get(), nullptr, nullptr, nullptr), X509_free);
  if (!certificate) return fail(Code::bad_request, "not a certificate in PEM: {}", openssl_complaint());
  return certificate;
}

std::vector<Owned<X509>> certificates_in(std::string_view pem) {
  std::vector<Owned<X509>> all;
  const Owned<BIO> text = reading_from(pem);
  while (X509* next = PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr)) all.emplace_back(next, X509_free);
  ERR_clear_error();
  return all;
}

Result<Owned<EVP_PKEY>> parse_private_key(std::string_view pem) {
  // Without this, OpenSSL would ask the terminal for a password.
  const auto no_password = [](char* /*into*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; };
  Owned<EVP_PKEY> key(PEM_read_bio_PrivateKey(reading_from(pem).get(), nullptr, no_password, nullptr), EVP_PKEY_free);
  if (!key) return fail(Code::bad_request, "not a private key in PEM with no password: {}", openssl_complaint());
  return key;
}

CertificateFacts facts_of(X509& certificate) {
  std::array<char, 256> name{};
  X509_NAME_get_text_by_NID(X509_get_subject_name(&certificate), NID_commonName, name.data(), name.size());
  return {name.data(),
          fingerprint_of(written_by([&](BIO* out) { return i2d_X509_bio(out, &certificate); })),
          fingerprint_of(X509_get0_pubkey(&certificate)),
          time_of(X509_get0_notBefore(&certificate)) + backdating,
          time_of(X509_get0_notAfter(&certificate)),
          time_of(X509_get0_notBefore(&certificate))};
}

std::string make_private_key() { return pem_of(*Owned<EVP_PKEY>(EVP_EC_gen("P-256"), EVP_PKEY_free)); }

std::string derive_private_key(std::string_view seed) {
  std::string scalar(seed);
  // So that it is below the order of the curve.
  scalar.front() &= 0x7f;
  // An ECPrivateKey of RFC 5915 on P-256, without its public half, which OpenSSL works out.
  const std::string der = "\x30\x31\x02\x01\x01\x04\x20" + scalar + "\xa0\x0a\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07";
  return fmt::format("-----BEGIN EC PRIVATE KEY-----\n{}\n-----END EC PRIVATE KEY-----\n", to_base64(der));
}

std::string jwk_thumbprint(std::string_view private_key) {
  const Owned<EVP_PKEY> key = parse_private_key(private_key).value();
  const auto coordinate = [&](const char* name) {
    BIGNUM* found = nullptr;
    ensure(EVP_PKEY_get_bn_param(key.get(), name, &found) == 1);
    std::string bytes(32, '\0');
    BN_bn2binpad(Owned<BIGNUM>(found, BN_free).get(), writable(bytes), 32);
    return unpadded_base64(bytes);
  };
  return unpadded_base64(
      sha256(fmt::format(R"({{"crv":"P-256","kty":"EC","x":"{}","y":"{}"}})", coordinate(OSSL_PKEY_PARAM_EC_PUB_X),
                         coordinate(OSSL_PKEY_PARAM_EC_PUB_Y))));
}

Result<std::string> public_key_of(std::string_view private_key) {
  TRY_LET(key, parse_private_key(private_key));
  return written_by([&](BIO* out) { return PEM_write_bio_PUBKEY(out, key.get()); });
}

Result<std::string> key_fingerprint(std::string_view public_key) {
  TRY_LET(key, parse_public_key(public_key));
  return fingerprint_of(key.get());
}

Credential make_authority(std::string_view name, Time now, std::string private_key) {
  const Owned<EVP_PKEY> key = parse_private_key(private_key).value();
  const Owned<X509> certificate = draft(name, *key, now, authority_lifetime);
  add_extension(*certificate, *certificate, NID_basic_constraints, "critical,CA:TRUE,pathlen:0");
  add_extension(*certificate, *certificate, NID_key_usage, "critical,keyCertSign");
  return {sign(*certificate, *certificate, *key), std::move(private_key)};
}

Result<std::string> issue_certificate(const Credential& authority, const CertificateRequest& request) {
  TRY_LET(issuer, parse_certificate(authority.certificate));
  TRY_LET(issuer_key, parse_private_key(authority.key));
  TRY_LET(key, parse_public_key(request.public_key));
  const Owned<X509> certificate = draft(request.name, *key, request.now, request.lifetime);
  add_extension(*certificate, *issuer, NID_authority_key_identifier, "keyid");
  add_extension(*certificate, *issuer, NID_basic_constraints, "critical,CA:FALSE");
  add_extension(*certificate, *issuer, NID_key_usage, "critical,digitalSignature");
  add_extension(*certificate, *issuer, NID_ext_key_usage,
                request.hosts.empty() ? "clientAuth" : "serverAuth,clientAuth");
  if (!request.hosts.empty()) add_hosts(*certificate, request.hosts);
  return sign(*certificate, *issuer, *issuer_key);
}

Result<CertificateFacts> read_certificate(std::string_view certificate) {
  TRY_LET(parsed, parse_certificate(certificate));
  return facts_of(*parsed);
}

Result<Credential> tidied(const Credential& credential) {
  TRY_LET(leaf, parse_certificate(credential.certificate));
  TRY_LET(key, parse_private_key(credential.key));
  if (X509_check_private_key(leaf.get(), key.get()) != 1)
    return fail(Code::bad_request, "the key is not the certificate's: {}", openssl_complaint());
  std::string pem;
  for (const Owned<X509>& link : certificates_in(credential.certificate))
    pem += written_by([&](BIO* out) { return PEM_write_bio_X509(out, link.get()); });
  return Credential{pem, pem_of(*key)};
}

}  // namespace drover
