#pragma once

#include "api/rest/call.hpp"

namespace drover {

/// Lets a browser in by a link that works once. The browser gets a Token of its own, with the rights of whoever asked
/// for the link. The links are not stored, so a restart or a new leader ends them.
class SignIns {
 public:
  Result<HttpResponse> serve_link(const Call& call);
  /// Trades a link's code for a Token. The browser has no token yet when it asks.
  Result<HttpResponse> serve_session(const Call& call);

 private:
  struct Pending {
    Caller caller;
    Duration ends;
  };

  /// By the hashes of their codes.
  NameMap<Pending> pending_;
};

/// Revokes the caller's token, if that is a browser's.
Result<HttpResponse> serve_sign_out(const Call& call);

}  // namespace drover
