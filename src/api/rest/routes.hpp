#pragma once

#include <span>
#include <variant>

#include "api/rest/call.hpp"

namespace drover {

/// Who is let through to a route's handler.
struct RouteAccess {
  enum class Rule : std::uint8_t {
    /// Needs no token.
    anyone,
    /// Needs no token, but may not come from another site's page.
    same_site,
    /// Any token or certificate, a node's too. The handler checks more, by what the request asks for.
    authenticated,
    /// Any role that may read in the path's namespace, or without one, in its own.
    reader,
    /// Whoever may read (GET) or change (other methods) the object or the collection that the path names.
    by_kind,
    admin,
  };

  Rule rule = Rule::admin;
  /// For `admin`: what a refusal says that the caller may not do.
  std::string_view action;
};

enum class BodyLimit : std::uint8_t {
  /// The body is parsed on the writer.
  small,
  /// The body names each file of a seeded folder, and the number of those has a limit of its own.
  file_list,
  /// The handler takes a large body to a snapshot, or does not read the body.
  none,
};

/// What becomes of a streamed reply when the caller's token expires or is revoked.
enum class OnRevocation : std::uint8_t { breaks_off, goes_on };

struct RestRoute {
  using Handler = Result<HttpResponse> (*)(const Call&);
  using AsyncHandler = Task<Result<HttpResponse>> (*)(const Call&);

  /// With spaces between, or `*` for all.
  std::string_view methods;
  /// Segments to match. `{ns}` and `{name}` take any one, and `**` all the rest. A pattern that starts with
  /// - `/` is for the whole path;
  /// - `~/` is for what follows `/apis/drover.dev/v1/`;
  /// - `{kind}` is for what follows the group, the version and the namespace of any kind, where `{view}` is its `scale`
  ///   or its `status`;
  /// - a plural is for the same of that kind of Drover's own.
  std::string_view pattern;
  RouteAccess access;
  std::variant<Handler, AsyncHandler> handler;
  BodyLimit body = BodyLimit::small;
  OnRevocation stream = OnRevocation::breaks_off;
};

/// Every route of the resource API. The first pattern that matches a path decides, and the method chooses among the
/// rows with that pattern.
std::span<const RestRoute> rest_routes();

}  // namespace drover
