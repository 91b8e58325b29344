#include <filesystem>

#include "base/encoding.hpp"
#include "base/random.hpp"
#include "base/yaml.hpp"
#include "cli/client/client.hpp"
#include "cli/client/contexts.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "io/files.hpp"
#include "model/token.hpp"
#include "server/data_folder.hpp"

namespace drover {
namespace {

/// Where the server has a port, for a `program` that needs one.
Result<std::string> url_of(const Client& client, Peek self, std::string_view program) {
  if (const Remote* servers = std::get_if<Remote>(&client.transport())) return "https://" + servers->current().text();
  const std::vector<Peek> addresses = self["addresses"].items();
  if (!addresses.empty()) return "https://" + addresses.front().text();
  return fail(Code::bad_request, "{} cannot use a socket; start the server with --listen, which may be on 127.0.0.1",
              program);
}

void say_export(std::string_view name, std::string_view value) {
  Strings pieces;
  for (const std::string_view piece : split(value, '\'')) pieces.emplace_back(piece);
  print(fmt::format("export {}='{}'\n", name, join(pieces, R"('\'')")));
}

}  // namespace

Exit run_console(Client& client) {
  CO_TRY_LET(self, co_await client.call({"GET", self_path}));
  if (client.was_given_namespace() && client.ns() != Peek(self)["namespace"].text())
    co_return fail(Code::bad_request, "the link has all your rights; for one namespace, ask with a project token");
  CO_TRY_LET(url, url_of(client, Peek(self), "a browser"));
  CO_TRY_LET(link, co_await client.call({"POST", "/apis/drover.dev/v1/signin"}));
  say(url + Peek(link)["path"].text());
  say_to_stderr(
      fmt::format("It signs one browser in as {}, within 5 minutes. The certificate is the cluster's own, so the "
                  "browser may warn of it.",
                  Peek(self)["role"].text()));
  co_return exit_code::done;
}

Exit run_config_kubeconfig(Client& client) {
  CO_TRY_LET(self, co_await client.call({"GET", self_path}));
  CO_TRY_LET(url, url_of(client, Peek(self), "kubectl"));
  std::string token = client.token();
  if (token.empty()) {
    const std::string name = "kubectl-" + Random::from_system().name_suffix();
    const json::object wanted{{"apiVersion", Token::info().api_version()},
                              {"kind", "Token"},
                              {"metadata", json::object{{"name", name}}},
                              {"spec", string_map({{"role", "admin"}, {"ttl", "90d"}})}};
    CO_TRY_LET(made, co_await client.send("POST", Token::info().path(), wanted));
    token = Peek(made)["status"]["token"].text();
    say_to_stderr(fmt::format("note: it holds a new admin token for 90 days; drover token revoke {} ends that", name));
  }
  const std::string own_namespace = Peek(self)["namespace"].text();
  const std::string name = "drover-" + Peek(self)["cluster"].text().substr(0, 8);
  json::object config{{"apiVersion", "v1"}, {"kind", "Config"}, {"current-context", name}};
  const auto add = [&](const std::string& sort, const NameMap<std::string>& values) {
    append_at(config, sort + "s", json::object{{"name", name}, {sort, string_map(values)}});
  };
  add("cluster", {{"server", url}, {"certificate-authority-data", to_base64(Peek(self)["authority"].text())}});
  add("user", {{"token", token}});
  const bool chooses = own_namespace.empty() || Peek(self)["namespaces"].items().size() > 1;
  add("context", {{"cluster", name}, {"user", name}, {"namespace", chooses ? client.ns() : own_namespace}});
  print(to_yaml(config));
  co_return exit_code::done;
}

Exit run_config_ca(Client& client) {
  CO_TRY_LET(self, co_await client.call({"GET", self_path}));
  print(Peek(self)["authority"].text());
  co_return exit_code::done;
}

Exit run_config_docker(Client& client, std::string folder) {
  CO_TRY_LET(self, co_await client.call({"GET", self_path}));
  if (const auto* socket = std::get_if<std::string>(&client.transport())) {
    if (client.has_token() || !folder.empty())
      co_return fail(Code::bad_request,
                     "the local socket needs no certificate; for one, run drover login first, or give -H HOST:PORT");
    say_export(
        "DOCKER_HOST",
        "unix://" + (std::filesystem::absolute(*socket).parent_path() / name_of(DataFile::docker_socket)).string());
    say("unset DOCKER_TLS_VERIFY DOCKER_CERT_PATH");
    co_return exit_code::done;
  }

  const std::string key = make_private_key();
  CO_TRY_LET(reply, co_await client.send("POST", "/apis/drover.dev/v1/certificate",
                                         {{"publicKey", public_key_of(key).value()}}));
  if (folder.empty() && settings_folder().empty())
    co_return fail(Code::bad_request, "say where to keep the certificate, with --dir");
  if (folder.empty())
    folder = fmt::format(
        "{}/docker/{}", settings_folder(),
        short_hash(Peek(self)["cluster"].text() + Peek(self)["role"].text() + Peek(self)["namespace"].text(), 12));
  CO_TRY(make_private_folder(folder));
  for (const auto& [file, text] : {std::pair("key.pem", key), std::pair("cert.pem", Peek(reply)["certificate"].text()),
                                   std::pair("ca.pem", Peek(reply)["authority"].text())})
    CO_TRY(write_private_file(qualified(folder, file), text));
  say_export("DOCKER_HOST", "tcp://" + std::get<Remote>(client.transport()).current().text());
  say_export("DOCKER_TLS_VERIFY", "1");
  say_export("DOCKER_CERT_PATH", std::filesystem::absolute(folder).string());
  co_return exit_code::done;
}

}  // namespace drover
