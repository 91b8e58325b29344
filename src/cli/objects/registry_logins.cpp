#include "cli/objects/registry_logins.hpp"

#include <unistd.h>

#include <set>

#include "base/encoding.hpp"
#include "cli/client/targets.hpp"
#include "cli/output.hpp"
#include "io/child.hpp"
#include "io/files.hpp"
#include "io/terminal.hpp"
#include "model/config.hpp"
#include "model/image.hpp"
#include "model/registry_login.hpp"

namespace drover {
namespace {

constexpr std::string_view docker_config_key = ".dockerconfigjson";
/// On the Secrets that hold a namespace's logins. Its value is the registry.
constexpr std::string_view registry_annotation = "drover.dev/registry";

/// Docker files the default registry's login under a URL.
std::string server_name_of(const std::string& registry) {
  return registry == default_registry ? fmt::format("https://index.{}/v1/", registry) : registry;
}

json::object login_secret(const std::string& ns, const std::string& registry, const RegistryLogin& login) {
  json::object entry = login.for_engine();
  entry.erase("serveraddress");
  json::object config;
  object_at(config, "auths")[server_name_of(registry)] = std::move(entry);
  json::object secret{{"apiVersion", "v1"}, {"kind", "Secret"}, {"type", "kubernetes.io/dockerconfigjson"}};
  secret["metadata"] = string_map({{"name", login_secret_name(registry)}, {"namespace", ns}});
  object_in(secret, "metadata.annotations")[registry_annotation] = registry;
  object_at(secret, "data")[docker_config_key] = to_base64(to_json(config));
  return secret;
}

Result<std::string> registry_called(std::string_view word) {
  std::string registry = host_of_server(word);
  if (registry_of(registry + "/image") != registry || registry.find_first_of(" @") != std::string::npos)
    return fail(Code::bad_request, "{} is not a registry; write its host, as in registry.example or registry:5000",
                quote(word));
  return registry;
}

Result<std::string> read_registry_password(bool from_input) {
  if (!from_input && !is_terminal(STDIN_FILENO))
    return fail(Code::bad_request, "there is no terminal to ask for the password; pipe it in with --password-stdin");
  TRY_LET(password,
          from_input ? read_all(STDIN_FILENO, "standard input", largest_object) : ask_in_secret("Password: "));
  // As `docker login` does, since `echo` and files add one.
  while (password.ends_with('\n') || password.ends_with('\r')) password.pop_back();
  if (password.empty()) return fail(Code::bad_request, "the password is empty");
  return password;
}

/// Docker's own `config.json`, with the credential helpers that it names.
class DockerConfig {
 public:
  static std::string usual_path() {
    return environment_variable("DOCKER_CONFIG").value_or(environment_variable("HOME").value_or("") + "/.docker") +
           "/config.json";
  }

  static Result<DockerConfig> read() {
    DockerConfig config;
    config.path_ = usual_path();
    if (!exists(config.path_))
      return fail(Code::bad_request, "--with-registry-auth: there is no {}; run docker login first", config.path_);
    TRY_LET(text, read_file(config.path_, largest_object));
    // The parser's own message could quote a password.
    const Result<json::object> whole = parse_json_object(text);
    if (!whole) return fail(Code::bad_request, "--with-registry-auth: {} is not a JSON object", config.path_);
    config.whole_ = *whole;
    return config;
  }

  const std::string& path() const { return path_; }

  Task<Result<std::optional<RegistryLogin>>> login_at(std::string registry) const {
    const Peek own = Peek(whole_)["credHelpers"][server_name_of(registry)];
    const std::string helper = (own.exists() ? own : Peek(whole_)["credsStore"]).text();
    if (!helper.empty()) co_return co_await ask_helper("docker-credential-" + helper, server_name_of(registry));
    CO_TRY_LET(login,
               login_for(registry + "/image", path_, {{std::string(docker_config_key), Bytes{to_json(whole_)}}}));
    const bool is_blank = login && login->password.empty() && login->identity_token.empty();
    co_return is_blank ? std::nullopt : login;
  }

 private:
  Task<Result<std::optional<RegistryLogin>>> ask_helper(std::string program, std::string server) const {
    if (!has_program(program))
      co_return fail(Code::bad_request, "{} names the credential helper {}, which is not on the PATH", path_, program);
    // A helper reads the server from its input. With no login it fails, and says so in the words of the protocol.
    const Result<std::string> said =
        co_await run_program({"sh", "-c", R"(printf %s "$1" | "$0" get || true)", program, server});
    CO_TRY(said);
    if (trim(*said) == "credentials not found in native keychain") co_return std::nullopt;
    const Result<json::object> answer = parse_json_object(*said);
    if (!answer) co_return fail(Code::failed, "{0} gave no login for {1}; try: echo {1} | {0} get", program, server);
    const std::string username = Peek(*answer)["Username"].text();
    const std::string secret = Peek(*answer)["Secret"].text();
    if (secret.empty()) co_return std::nullopt;
    co_return username == "<token>" ? RegistryLogin{.server = server, .identity_token = secret}
                                    : RegistryLogin{server, username, secret};
  }

  std::string path_;
  json::object whole_;
};

/// Looks everywhere in a document, since OAM's kinds hold containers at other places than a Workload does.
void add_registries_named_in(const json::value& value, std::set<std::string>& registries) {
  if (const json::array* items = value.if_array()) {
    for (const json::value& item : *items) add_registries_named_in(item, registries);
  }
  for (const auto& member : Peek(value).members()) add_registries_named_in(member.value(), registries);
  const Peek image = Peek(value)["image"];
  const std::string name = image["name"].exists() ? image["name"].text() : image.text();
  if (!name.empty() && can_be_pulled(name)) registries.insert(registry_of(name));
}

}  // namespace

Exit run_registry_login(Client& client, RegistryLoginOptions options) {
  CO_TRY_LET(registry, registry_called(options.registry));
  CO_TRY_LET(password, read_registry_password(options.reads_password));
  const RegistryLogin login{server_name_of(registry), options.username, password};
  if (!options.skips_check) {
    const Result<json::object> checked =
        co_await client.send("POST", "/v1.44/auth", login.for_engine(), {{"namespace", client.ns()}});
    if (!checked)
      co_return fail(Code::failed, "cannot log in to {}, so nothing was stored: {}. --skip-check stores it untried",
                     registry, checked.error().message);
  }
  json::object body;
  append_at(body, "items", login_secret(client.ns(), registry, login));
  CO_TRY(co_await client.send("POST", "/apis/drover.dev/v1/apply", body));
  say(fmt::format("the namespace {} pulls from {} as {}", client.ns(), registry, options.username));
  co_return exit_code::done;
}

Exit run_registry_logout(Client& client, std::string registry) {
  CO_TRY_LET(host, registry_called(registry));
  const Result<json::object> deleted =
      co_await client.call({"DELETE", client.target(Secret::info(), login_secret_name(host)).path()});
  if (!deleted && deleted.error().code == Code::not_found)
    co_return fail(Code::not_found, "the namespace {} has no login for {}", client.ns(), host);
  CO_TRY(deleted);
  say(fmt::format("the namespace {} is logged out of {}", client.ns(), host));
  co_return exit_code::done;
}

Exit run_registry_list(Client& client) {
  CO_TRY_LET(list, co_await client.get(client.target(Secret::info())));
  std::vector<Strings> rows{{"Registry", "Username", "Secret"}};
  for (const Peek item : Peek(list)["items"].items()) {
    const std::string registry = item["metadata"]["annotations"][registry_annotation].text();
    if (item["metadata"]["name"].text() != login_secret_name(registry)) continue;
    CO_TRY_LET(secret, typed<Secret>(item.members()));
    CO_TRY_LET(login, login_for(registry + "/image", secret->meta.name, secret->data));
    if (login) rows.push_back({registry, login->username, secret->meta.name});
  }
  print_rows(rows);
  co_return exit_code::done;
}

Task<Result<>> add_dockers_logins(std::deque<Document>& documents, std::string usual_namespace) {
  CO_TRY_LET(config, DockerConfig::read());
  // By registry and namespace: a document that uses it, to blame if the Secret is refused.
  NameMap<NameMap<const Document*>> users;
  for (const Document& document : documents) {
    const std::string own = Peek(document.body)["metadata"]["namespace"].text();
    std::set<std::string> registries;
    if (const json::value* spec = document.body.if_contains("spec")) add_registries_named_in(*spec, registries);
    for (const std::string& registry : registries)
      users[registry].try_emplace(own.empty() ? usual_namespace : own, &document);
  }
  for (const auto& [registry, by_namespace] : users) {
    CO_TRY_LET(login, co_await config.login_at(registry));
    if (!login) {
      say_to_stderr(fmt::format("note: {} has no login for {}", config.path(), registry));
      continue;
    }
    for (const auto& [ns, user] : by_namespace)
      documents.push_back({login_secret(ns, registry, *login), {{"", user->origins.at("")}}, user->source});
  }
  co_return {};
}

Task<Result<RegistryLogin>> dockers_login_at(std::string registry) {
  if (!exists(DockerConfig::usual_path())) co_return RegistryLogin();
  CO_TRY_LET(config, DockerConfig::read());
  CO_TRY_LET(login, co_await config.login_at(std::move(registry)));
  co_return login.value_or(RegistryLogin());
}

}  // namespace drover
