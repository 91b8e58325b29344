#include "io/tls.hpp"

#include <openssl/buffer.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "base/waiting.hpp"
#include "io/files.hpp"
#include "io/openssl.hpp"
#include "io/process.hpp"

namespace drover {
namespace {

constexpr Duration time_to_shake_hands = 10s;
constexpr std::size_t write_size = 64U << 10U;

Result<> use_credential(SSL_CTX& context, const Credential& own) {
  TRY_LET(certificate, parse_certificate(own.certificate));
  TRY_LET(key, parse_private_key(own.key));
  if (SSL_CTX_use_cert_and_key(&context, certificate.get(), key.get(), nullptr, 1) != 1)
    return fail(Code::bad_request, "the certificate and the key do not go together: {}", openssl_complaint());
  const std::vector<Owned<X509>> chain = certificates_in(own.certificate);
  for (const Owned<X509>& link : std::span(chain).subspan(1)) SSL_CTX_add1_chain_cert(&context, link.get());
  return {};
}

/// The OpenSSL that is linked in knows only where the system that built it keeps the trusted authorities.
void trust_hosts_authorities(SSL_CTX& context) {
  SSL_CTX_set_default_verify_paths(&context);
  const bool is_chosen = environment_variable("SSL_CERT_FILE") || environment_variable("SSL_CERT_DIR");
  if (is_chosen || exists(X509_get_default_cert_file())) return;
  constexpr std::array bundles{"/etc/ssl/certs/ca-certificates.crt",                 // Debian, Ubuntu, Alpine and Arch
                               "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // RHEL and Fedora
                               "/etc/ssl/ca-bundle.pem"};                            // SUSE
  for (const char* bundle : bundles) {
    if (exists(bundle) && SSL_CTX_load_verify_file(&context, bundle) == 1) return;
  }
}

/// OpenSSL's own check of the chain, with the pinned certificate as the only one that is trusted.
int verify_by_pin(X509_STORE_CTX* check, void* pin) {
  const Owned<STACK_OF(X509)> trusted(sk_X509_new_null(), [](STACK_OF(X509) * stack) { sk_X509_free(stack); });
  STACK_OF(X509)* sent = X509_STORE_CTX_get0_untrusted(check);
  for (int i = 0; i < sk_X509_num(sent); ++i) {
    X509* candidate = sk_X509_value(sent, i);
    if (facts_of(*candidate).fingerprint == *static_cast<const std::string*>(pin))
      sk_X509_push(trusted.get(), candidate);
  }
  X509_STORE_CTX_set0_trusted_stack(check, trusted.get());
  // During a rotation the server also sends a certificate of its other authority, for the same key.
  const EVP_PKEY* proven = X509_get0_pubkey(X509_STORE_CTX_get0_cert(check));
  for (int i = 1; i < sk_X509_num(sent) && sk_X509_num(trusted.get()) > 0; ++i) {
    X509* other = sk_X509_value(sent, i);
    const EVP_PKEY* key = X509_get0_pubkey(other);
    if (proven != nullptr && key != nullptr && EVP_PKEY_eq(key, proven) == 1 &&
        X509_check_issued(sk_X509_value(trusted.get(), 0), other) == X509_V_OK)
      X509_STORE_CTX_set_cert(check, other);
  }
  return X509_verify_cert(check);
}

}  // namespace

struct Tls::Context {
  Owned<SSL_CTX> openssl{SSL_CTX_new(TLS_method()), SSL_CTX_free};
  std::string pin;
};

/// OpenSSL reads and writes buffers, and this moves them over the connection.
class Tls::Connection final : public Stream {
 public:
  Connection(std::shared_ptr<Context> context, StreamPtr raw)
      : context_(std::move(context)), raw_(std::move(raw)), session_(SSL_new(context_->openssl.get()), SSL_free) {
    SSL_set_bio(session(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  }

  SSL* session() const { return session_.get(); }

  Task<Result<>> shake_hands() {
    while (true) {
      ERR_clear_error();
      const int outcome = SSL_do_handshake(session());
      const bool has_failed = outcome != 1 && SSL_get_error(session(), outcome) != SSL_ERROR_WANT_READ;
      const std::string complaint = has_failed ? openssl_complaint() : "";
      const Result<> flushed = co_await flush();
      if (has_failed) co_return fail(Code::unavailable, "TLS failed: {}", complaint);
      if (outcome == 1 || !flushed) co_return flushed;
      CO_TRY_LET(more, co_await fill());
      if (!more) co_return fail(Code::unavailable, "the connection closed before TLS was set up");
    }
  }

  // An end with no closing alert counts as clean: all that we carry has lengths, which show a cut.
  Task<Result<std::string>> read() override {
    while (true) {
      Result<std::string> bytes = decrypt();
      if (!bytes || !bytes->empty() || (SSL_get_shutdown(session()) & SSL_RECEIVED_SHUTDOWN) != 0) co_return bytes;
      CO_TRY_LET(more, co_await fill());
      if (!more) co_return "";
    }
  }

  Task<Result<>> write(std::string_view bytes) override {
    for (; !bytes.empty(); bytes.remove_prefix(std::min(bytes.size(), write_size))) {
      if (SSL_write(session(), bytes.data(), static_cast<int>(std::min(bytes.size(), write_size))) <= 0)
        co_return fail(Code::unavailable, "TLS failed: {}", openssl_complaint());
      CO_TRY(co_await flush());
    }
    co_return {};
  }

  void finish_writing() override { raw_->finish_writing(); }

 private:
  Result<std::string> decrypt() const {
    thread_local std::array<char, 16384> record;
    std::string bytes;
    int count = 0;
    ERR_clear_error();
    while ((count = SSL_read(session(), record.data(), record.size())) > 0) bytes.append(record.data(), count);
    if (bytes.empty() && SSL_get_error(session(), count) == SSL_ERROR_SSL)
      return fail(Code::unavailable, "TLS failed: {}", openssl_complaint());
    return bytes;
  }

  /// OpenSSL's buffer never shrinks, so each of thousands of connections would keep room for its largest message.
  static void free_if_empty(BIO* buffer) {
    if (BIO_ctrl_pending(buffer) == 0) BIO_set_mem_buf(buffer, BUF_MEM_new(), BIO_CLOSE);
  }

  /// Whether there was more.
  Task<Result<bool>> fill() {
    free_if_empty(SSL_get_rbio(session()));
    CO_TRY_LET(bytes, co_await raw_->read());
    BIO_write(SSL_get_rbio(session()), bytes.data(), static_cast<int>(bytes.size()));
    co_return !bytes.empty();
  }

  Task<Result<>> flush() {
    std::string bytes(BIO_ctrl_pending(SSL_get_wbio(session())), '\0');
    BIO_read(SSL_get_wbio(session()), bytes.data(), static_cast<int>(bytes.size()));
    free_if_empty(SSL_get_wbio(session()));
    co_return co_await raw_->write(bytes);
  }

  std::shared_ptr<Context> context_;
  StreamPtr raw_;
  Owned<SSL> session_;
};

Result<Tls> Tls::with(const TlsSettings& settings) {
  Tls tls;
  tls.context_ = std::make_shared<Context>();
  SSL_CTX* context = tls.context_->openssl.get();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
  // A resumed session would skip the check of the certificate's dates.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  if (!settings.own.certificate.empty() || !settings.own.key.empty()) TRY(use_credential(*context, settings.own));
  if (settings.accepts_any_server) {
    SSL_CTX_set_cert_verify_callback(context, [](X509_STORE_CTX* /*check*/, void* /*unused*/) { return 1; }, nullptr);
  } else if (!settings.pin.empty()) {
    tls.context_->pin = settings.pin;
    SSL_CTX_set_cert_verify_callback(context, verify_by_pin, &tls.context_->pin);
  } else if (settings.authorities.empty()) {
    trust_hosts_authorities(*context);
  } else {
    TRY(parse_certificate(settings.authorities));
    if (settings.also_trusts_system) trust_hosts_authorities(*context);
    for (const Owned<X509>& authority : certificates_in(settings.authorities))
      X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority.get());
  }
  return tls;
}

Task<Result<StreamPtr>> Tls::connect(Endpoint server) const { return connect(context_, std::move(server), nullptr); }
Task<Result<StreamPtr>> Tls::secure(StreamPtr connection, Endpoint server) const {
  return connect(context_, std::move(server), std::move(connection));
}
Task<Result<TlsConnection>> Tls::accept(StreamPtr connection) const { return accept(context_, std::move(connection)); }

Task<Result<StreamPtr>> Tls::connect(std::shared_ptr<Context> context, Endpoint server, StreamPtr raw) {
  if (!raw) {
    CO_TRY_LET(dialled, co_await connect_to(server));
    raw = std::move(dialled);
  }
  auto connection = std::make_unique<Connection>(context, std::move(raw));
  SSL* session = connection->session();
  SSL_set_connect_state(session);
  SSL_set_verify(session, SSL_VERIFY_PEER, nullptr);
  if (context->pin.empty()) SSL_set1_host(session, server.host.c_str());
  if (!is_ip_address(server.host)) SSL_set_tlsext_host_name(session, server.host.c_str());
  const Result<> shaken = co_await connection->shake_hands();
  if (shaken) co_return std::move(connection);
  const long verdict = SSL_get_verify_result(session);
  if (verdict == X509_V_OK) co_return while_doing(server.text(), shaken.error());
  const bool is_stranger =
      !context->pin.empty() && verdict != X509_V_ERR_CERT_NOT_YET_VALID && verdict != X509_V_ERR_CERT_HAS_EXPIRED;
  co_return fail(Code::forbidden, "{} is not {}: {}", server.text(),
                 is_stranger ? "a server of the cluster that the token is for" : "trusted",
                 X509_verify_cert_error_string(verdict));
}

Task<Result<TlsConnection>> Tls::accept(std::shared_ptr<Context> context, StreamPtr connection) {
  auto secured = std::make_unique<Connection>(std::move(context), std::move(connection));
  SSL* session = secured->session();
  SSL_set_accept_state(session);
  SSL_set_verify(session, SSL_VERIFY_PEER, [](int /*passed*/, X509_STORE_CTX* /*check*/) { return 1; });
  CO_TRY(co_await with_timeout(time_to_shake_hands, secured->shake_hands()));
  X509* shown = SSL_get0_peer_certificate(session);
  if (shown == nullptr) co_return TlsConnection{std::move(secured)};
  const long verdict = SSL_get_verify_result(session);
  if (verdict == X509_V_OK) co_return TlsConnection{std::move(secured), facts_of(*shown)};
  co_return TlsConnection{std::move(secured), fail(Code::unauthorized, "the certificate is refused: {}",
                                                   X509_verify_cert_error_string(verdict))};
}

}  // namespace drover
