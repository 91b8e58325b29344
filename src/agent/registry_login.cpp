#include "agent/images.hpp"
#include "base/encoding.hpp"

namespace drover {
namespace {

/// Docker's files write a registry as a host or as a URL, and the default one in several ways.
std::string host_of_server(std::string_view server) {
  if (const std::size_t scheme = server.find("://"); scheme != std::string_view::npos) server.remove_prefix(scheme + 3);
  const std::string host = lowercase(split(server, '/').front());
  return host == fmt::format("index.{}", default_registry) ? std::string(default_registry) : host;
}

std::string host_of_image(std::string_view image) {
  const auto halves = cut(image, '/');
  const bool names_host =
      halves && (halves->first.find_first_of(".:") != std::string_view::npos || halves->first == "localhost");
  return host_of_server(names_host ? halves->first : default_registry);
}

/// A Secret's logins, in the shape of `auths` in Docker's config.json.
Result<json::object> logins_in(std::string_view name, const NameMap<Bytes>& values) {
  if (const Bytes* config = lookup(values, ".dockerconfigjson")) {
    const Result<json::object> parsed = parse_json_object(config->raw);
    if (!parsed) return fail(Code::invalid, ".dockerconfigjson in the Secret {} is not a JSON object", quote(name));
    return Peek(*parsed)["auths"].members();
  }
  const Bytes* server = lookup(values, "server");
  const Bytes* username = lookup(values, "username");
  const Bytes* password = lookup(values, "password");
  if (server == nullptr || username == nullptr || password == nullptr) {
    return fail(Code::invalid, "the Secret {} needs the keys server, username and password, or .dockerconfigjson",
                quote(name));
  }
  json::object logins;
  logins[server->raw] = string_map({{"username", username->raw}, {"password", password->raw}});
  return logins;
}

std::string auth_header(std::string_view server, Peek login) {
  json::object header{{"serveraddress", server}};
  for (const char* field : {"username", "password", "identitytoken"}) header[field] = login[field].text();
  const std::string joined = from_base64(login["auth"].text()).value_or("");
  if (const auto halves = cut(joined, ':')) {
    header["username"] = halves->first;
    header["password"] = halves->second;
  }
  return to_base64(to_json(header), Base64::url_safe);
}

}  // namespace

Result<std::string> registry_login(std::string_view image, const wire::Bundle& bundle) {
  for (const NameReference& reference : bundle.replica_template.pull_secrets) {
    const NameMap<Bytes>* values = lookup(bundle.secrets, reference.name);
    if (values == nullptr) continue;
    TRY_LET(logins, logins_in(reference.name, *values));
    for (const auto& login : logins) {
      if (host_of_server(login.key()) == host_of_image(image)) return auth_header(login.key(), Peek(login.value()));
    }
  }
  return "";
}

}  // namespace drover
