#include "api/rest/call.hpp"

#include "cluster/admission.hpp"
#include "model/definition.hpp"

namespace drover {

Result<> Call::allow_only(std::initializer_list<std::string_view> parameters) const {
  // Kubernetes' clients send these as hints, and allow a server to pass over them.
  static constexpr std::array<std::string_view, 6> hints{"pretty",       "timeout",         "limit",
                                                         "fieldManager", "fieldValidation", "allowWatchBookmarks"};
  for (const auto& [given, value] : request.query) {
    if (std::ranges::count(parameters, given) + std::ranges::count(hints, given) == 0) {
      return fail(Code::bad_request, "unknown parameter {}{}", quote(given), suggestion(given, parameters));
    }
  }
  return {};
}

Result<bool> Call::flag(std::string_view parameter) const {
  const std::string value = lowercase(request.query.get(parameter));
  if (value == "true" || value == "1") return true;
  if (value.empty() || value == "false" || value == "0") return false;
  return fail(Code::bad_request, "{} must be true or false, not {}", parameter, quote(value));
}

Result<std::optional<std::int64_t>> Call::count(std::string_view parameter) const {
  const std::string value = request.query.get(parameter);
  const std::optional<std::int64_t> number = parse_integer(value);
  if (value.empty() || (number && *number >= 0)) return number;
  return fail(Code::bad_request, "{} must be a whole number from 0 up, not {}", parameter, quote(value));
}

Result<bool> Call::is_dry_run() const {
  const Strings values = request.query.all("dryRun");
  if (values.empty() || values == Strings{"All"}) return !values.empty();
  return fail(Code::bad_request, "dryRun must be All, not {}", quote(join(values, ",")));
}

Result<> Call::expect_upgrade(std::string_view protocol) const {
  if (request.headers.get("upgrade") == protocol) return {};
  return fail(Code::bad_request, "{} needs the header Upgrade: {}", quote(request.path), protocol);
}

std::string Call::media_type() const {
  const std::string header = request.headers.get("content-type");
  return lowercase(trim(split(header, ';').front()));
}

Result<json::object> Call::body() const {
  const std::string type = media_type();
  const std::string_view expected = "application/json";
  if (!type.empty() && type != expected) return fail(Code::unsupported_media, "send {}, not {}", expected, quote(type));
  return parse_json_object(request.body);
}

bool Call::wants_table() const { return request.headers.get("accept").find("as=Table") != std::string::npos; }

Result<ObjectPtr> Call::target() const {
  if (ObjectPtr found = cluster.state().find(*kind, ns, name)) return found;
  for (const ObjectPtr& built_in : kind == &Definition::info() ? built_in_definitions() : std::vector<ObjectPtr>()) {
    if (built_in->meta.name == name)
      return request.method == "GET" ? Result<ObjectPtr>(built_in)
                                     : fail(Code::forbidden, "{} is built in", built_in->title());
  }
  return not_found(*kind, ns, name);
}

bool Call::names_view() const {
  if (subresource == "scale") return scale_paths_of(*kind, api_version) != nullptr;
  const KindVersion* version = custom_version(*kind, api_version);
  return subresource == "status" && version != nullptr && version->subresources.status;
}

Failure Call::refuse_method() const {
  return fail(Code::not_allowed, "{} does not take {}", quote(request.path), quote(request.method));
}

Failure Call::refuse_path() const { return fail(Code::not_found, "nothing is served at {}", quote(request.path)); }

}  // namespace drover
