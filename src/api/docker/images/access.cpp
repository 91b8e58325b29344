#include "api/docker/images/access.hpp"

#include "api/docker/routes.hpp"
#include "base/encoding.hpp"
#include "cluster/access/outbound.hpp"
#include "controllers/images/access.hpp"
#include "dispatcher/engines.hpp"
#include "io/endpoint.hpp"
#include "model/config.hpp"
#include "state/private_images.hpp"

namespace drover::docker {
namespace {

/// The request's X-Registry-Auth, or nothing if that holds no login. The docker command always sends the header.
std::string login_in(const HttpRequest& request) {
  std::string header = request.headers.get("x-registry-auth");
  std::string standard = header;
  std::ranges::replace(standard, '-', '+');
  std::ranges::replace(standard, '_', '/');
  const Result<json::value> given = parse_json(from_base64(standard).value_or(""));
  const auto is_given = [&](const json::key_value_pair& member) {
    return lowercase(member.key()) != "serveraddress" && !Peek(member.value()).text().empty();
  };
  // What cannot be read here may still be a login to the engine.
  return !given || std::ranges::any_of(Peek(*given).members(), is_given) ? header : "";
}

/// The body of `POST /auth`, whose keys the engine takes in any case. The server is cut down to its host and port.
RegistryLogin login_in(const json::object& body) {
  NameMap<std::string> fields;
  for (const auto& [key, text] : Peek(body).texts()) fields[lowercase(key)] = text;
  const std::string& server = fields["serveraddress"];
  return {host_of_server(server.empty() ? default_registry : server), fields["username"], fields["password"],
          fields["identitytoken"]};
}

Task<Result<>> record_pull(const Call& call, std::string node, std::string image) {
  const std::string ns = call.usual_namespace();
  const std::string login = login_in(call.request);
  const bool is_settled =
      login.empty() ? privacy_record_of(call.state(), image) == nullptr : is_granted(call.state(), ns, image);
  const EngineImages engines(call.cluster, call.nodes);
  // If the registry refuses, so it will refuse the pull, in words that the client knows.
  if (is_settled || !co_await engines.ask_registry({node}, image, login)) co_return {};
  co_return co_await record_registry_access(engines, {node}, ns, image, login);
}

}  // namespace

Task<bool> may_caller_use(const Call& call, std::string image) {
  if (call.caller.ns.empty() || call.nodes.engines().empty()) co_return true;
  // The container may be placed on any of the nodes, and the start of an id may mean another image on each.
  const std::vector<NodeImage> found = (co_await EngineImages(call.cluster, call.nodes).search(image)).found;
  co_return !found.empty() && std::ranges::all_of(found, [&](const NodeImage& one) {
    return may_use_cached_image(call.state(), call.caller.ns, image, one.facts);
  });
}

bool is_pause_image(Peek listed) {
  return std::ranges::any_of(listed["RepoTags"].items(),
                             [](Peek tag) { return tag.text().starts_with("drover-pause:"); });
}

std::optional<json::object> as_shown_to_caller(const Call& call, Peek listed) {
  const ImageFacts facts = ImageFacts::of(listed);
  const auto is_hidden = [&](const std::string& name) {
    if (is_pinned_name(name)) return true;
    return !call.caller.ns.empty() &&
           (name.starts_with("<none>") || !may_use_cached_image(call.state(), call.caller.ns, name, facts));
  };
  Strings tags = facts.tags;
  Strings digests = facts.digests;
  const std::size_t hidden = std::erase_if(tags, is_hidden) + std::erase_if(digests, is_hidden);
  if (tags.empty() && digests.empty() && (hidden > 0 || !call.caller.ns.empty())) return std::nullopt;
  json::object shown = listed.members();
  if (hidden > 0) {
    shown["RepoTags"] = string_list(tags);
    shown["RepoDigests"] = string_list(digests);
  }
  return shown;
}

Result<> add_namespace_login(Call& call, std::string_view image) {
  if (!login_in(call.request).empty()) return {};
  TRY_LET(login, login_of(call.state(), call.usual_namespace(), image));
  if (!login) return {};
  std::erase_if(call.request.headers, [](const auto& header) { return header.first == "x-registry-auth"; });
  call.request.headers.emplace_back("x-registry-auth", login->header());
  return {};
}

Task<Result<>> check_registry_address(const Call& call, std::string registry) {
  if (!call.caller.is_project() || registry == default_registry) co_return {};
  const std::string doing = "the registry " + quote(registry);
  CO_TRY_LET(url, HookUrl::parse("https://" + registry, doing));
  const Result<Strings> addresses = co_await resolve(url.host);
  if (!addresses) co_return while_doing(doing, addresses.error());
  // The engine chooses among the addresses, so all must be open.
  for (const std::string& address : *addresses) {
    if (const Result<> open = AddressGuard(call.state(), call.caller.ns).check(address, url.port); !open)
      co_return while_doing(doing, open.error());
  }
  co_return {};
}

Task<Result<>> prepare_pull(Call& call, std::string node, std::string image) {
  if (is_pinned_name(image) || is_built_image(image))
    co_return fail(Code::forbidden, "{} is a name that Drover gives to images, so it cannot be pulled",
                   printable(image));
  CO_TRY(add_namespace_login(call, image));
  // An engine may answer a pull by digest from its own cache, whatever repository the image came from.
  if (!call.caller.ns.empty() && !digest_named_by(image).empty())
    CO_TRY(co_await EngineImages(call.cluster, call.nodes).ask_registry({node}, image, login_in(call.request)));
  co_return co_await record_pull(call, std::move(node), std::move(image));
}

Task<Result<>> finish_pull(const Call& call, std::string node, std::string image) {
  if (login_in(call.request).empty()) co_return {};
  co_return co_await record_pull(call, std::move(node), std::move(image));
}

Reply check_registry_login(Call& call) {
  const std::string given = call.request.query.get("namespace");
  const std::string ns = given.empty() ? call.usual_namespace() : given;
  CO_TRY(authorize(call.caller, Verb::write, Secret::info(), ns, ""));
  if (call.caller.is_project()) {
    CO_TRY_LET(body, call.body());
    const RegistryLogin login = login_in(body);
    CO_TRY(co_await check_registry_address(call, login.server));
    // The engine is told only what was checked, since it might read the client's spelling of the address differently.
    call.request.body = to_json(login.for_engine());
  }
  const Strings nodes = EngineImages(call.cluster, call.nodes).nodes_for(ns);
  if (nodes.empty()) co_return fail(Code::unavailable, "no node with a real engine is connected");
  co_return co_await with_timeout(30s, pass_on(call, nodes.front(), "/auth"));
}

}  // namespace drover::docker
