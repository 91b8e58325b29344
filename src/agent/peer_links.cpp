#include "agent/peer_links.hpp"

#include "base/encoding.hpp"
#include "base/random.hpp"

namespace drover {
namespace {

constexpr Duration time_to_meet = 3s;

Task<Result<StreamPtr>> meet_peer(wire::Rendezvous rendezvous) {
  CO_TRY_LET(address, Endpoint::parse(rendezvous.address));
  CO_TRY_LET(tls, Tls::with({.pin = rendezvous.pin}));
  CO_TRY_LET(link, co_await tls.connect(address));
  CO_TRY(co_await link->write(rendezvous.secret + '\n'));
  co_return std::move(link);
}

}  // namespace

Result<PeerListener> PeerListener::open(Loop& loop, const std::string& address) {
  TRY_LET(listener, Listener::open_tcp(loop, address, 0));
  const Credential authority = make_authority("Drover copy", loop.now());
  const std::string key = make_private_key();
  TRY_LET(certificate,
          issue_certificate(authority,
                            {"receiver", public_key_of(key).value(), loop.now(), authority_lifetime, {address}}));
  TRY_LET(tls, Tls::with({{certificate + authority.certificate, key}, authority.certificate}));
  TRY_LET(facts, read_certificate(authority.certificate));
  PeerListener opened;
  opened.rendezvous_ = {Endpoint{address, listener->port()}.text(), facts.fingerprint, to_hex(secure_bytes(16))};
  opened.listener_ = std::move(listener);
  opened.tls_ = std::move(tls);
  return opened;
}

Task<> PeerListener::admit(StreamPtr connection) {
  Result<TlsConnection> secured = co_await tls_.accept(std::move(connection));
  if (!secured) co_return;
  // The receiver speaks first, so nothing follows the secret.
  const std::string shown = (co_await with_timeout(time_to_meet, secured->stream->read())).value_or("");
  if (hash_of(shown) != hash_of(rendezvous_.secret + '\n')) co_return;
  admitted_ = std::move(secured->stream);
  has_admitted_.notify();
}

Task<Result<StreamPtr>> PeerListener::accept() {
  co_await first_of(has_admitted_.wait(),
                    listener_->serve_each([this](StreamPtr connection) { return admit(std::move(connection)); }));
  listener_.reset();
  if (!admitted_) co_return fail(Code::unavailable, "the other node has not come");
  co_return std::move(admitted_);
}

Task<Result<StreamPtr>> dial_peer(wire::Rendezvous rendezvous) {
  return with_timeout(time_to_meet, meet_peer(std::move(rendezvous)));
}

}  // namespace drover
