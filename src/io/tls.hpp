#pragma once

#include "base/stream.hpp"
#include "io/certificates.hpp"
#include "io/endpoint.hpp"

namespace drover {

struct TlsSettings {
  /// Our certificate, followed by the rest of its chain. A client may have none.
  Credential own;
  /// The other side's chain must end in one of these certificates. With none, in one of the system's.
  std::string authorities;
  /// An alternative to `authorities`: the fingerprint of the authority, whose certificate the server must then send.
  /// Any server that this authority has signed is accepted, at any address.
  std::string pin;
  /// For a probe, which only asks whether the server answers.
  bool accepts_any_server = false;
  /// The system's authorities count beside `authorities`.
  bool also_trusts_system = false;
};

struct TlsConnection {
  StreamPtr stream;
  /// The other side's certificate, if it showed one, or what is wrong with that.
  Result<std::optional<CertificateFacts>> peer;
};

/// One side of any number of TLS connections. They may outlive it.
class Tls {
 public:
  static Result<Tls> with(const TlsSettings& settings);

  /// A server that is not to be trusted is a `forbidden` error.
  Task<Result<StreamPtr>> connect(Endpoint server) const;
  /// Like `connect`, over a connection that is open already.
  Task<Result<StreamPtr>> secure(StreamPtr connection, Endpoint server) const;
  /// A client is let in whatever it shows, so that it can be told what is wrong.
  Task<Result<TlsConnection>> accept(StreamPtr connection) const;

 private:
  struct Context;
  class Connection;

  /// `raw` may be null.
  static Task<Result<StreamPtr>> connect(std::shared_ptr<Context> context, Endpoint server, StreamPtr raw);
  static Task<Result<TlsConnection>> accept(std::shared_ptr<Context> context, StreamPtr connection);

  std::shared_ptr<Context> context_;
};

}  // namespace drover
