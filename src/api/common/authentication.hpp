#pragma once

#include "cluster/access/access.hpp"
#include "cluster/cluster.hpp"
#include "dispatcher/peer.hpp"
#include "io/http.hpp"

namespace drover {

/// Authenticates a request by its token, or failing that, by its connection.
Result<Caller> identify(const Cluster& cluster, const HttpRequest& request, const Peer& peer);

/// A browser may show a client certificate by itself, so what another site makes it send is refused.
Result<> check_same_site(const HttpRequest& request);

/// For a request whose body is parsed on the writer. Only documents may be larger, and go to a snapshot.
Result<> expect_small_body(const HttpRequest& request);

/// Makes a streamed reply break off once the caller's token has expired or been revoked.
Result<HttpResponse> while_token_lasts(Cluster& cluster, const Caller& caller, Result<HttpResponse> response);

}  // namespace drover
