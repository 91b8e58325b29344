#include <filesystem>

#include "catalog/fetching.hpp"
#include "io/child.hpp"
#include "io/endpoint.hpp"
#include "io/files.hpp"

namespace drover::catalog {
namespace {

/// Git's settings go by its environment, where other users of the host cannot read a login.
Result<NameMap<std::string>> environment_for(const Fetch& what, const std::string& scratch,
                                             const std::string& pinned_host) {
  NameMap<std::string> settings{{"core.hooksPath", "/dev/null"},
                                {"core.symlinks", "false"},
                                {"core.autocrlf", "false"},
                                {"credential.helper", ""}};
  // After a redirect, git would send the login on, and go where no check has been.
  if (what.spec.is_on_web()) settings["http.followRedirects"] = "false";
  if (!pinned_host.empty()) settings["http.curloptResolve"] = pinned_host;
  if (const std::string value = what.authorization(); !value.empty())
    settings["http.extraHeader"] = "Authorization: " + value;
  NameMap<std::string> variables{{"GIT_ALLOW_PROTOCOL", what.spec.is_on_web() ? "http:https" : "file:git:ssh"},
                                 {"GIT_TERMINAL_PROMPT", "0"},
                                 {"GIT_CONFIG_NOSYSTEM", "1"},
                                 {"GIT_CONFIG_GLOBAL", "/dev/null"},
                                 {"GIT_CONFIG_COUNT", std::to_string(settings.size())},
                                 {"GIT_SSH_COMMAND", "ssh -o BatchMode=yes"},
                                 // So that the server's own .netrc is not read.
                                 {"HOME", scratch},
                                 {"LC_ALL", "C"}};
  for (std::size_t i = 0; const auto& [key, value] : settings) {
    variables[fmt::format("GIT_CONFIG_KEY_{}", i)] = key;
    variables[fmt::format("GIT_CONFIG_VALUE_{}", i++)] = value;
  }
  for (const auto& [key, flags] : {std::pair("ssh-privatekey", R"( -o IdentitiesOnly=yes -i "$HOME/ssh-privatekey")"),
                                   std::pair("known_hosts", R"( -o UserKnownHostsFile="$HOME/known_hosts")")}) {
    if (!what.login.contains(key)) continue;
    TRY(write_private_file(qualified(scratch, key), std::string(trim(what.login.at(key))) + "\n"));
    variables["GIT_SSH_COMMAND"] += flags;
  }
  return variables;
}

/// `HOST:PORT:ADDRESSES`, by which git goes to the addresses that were checked, and does not look the name up again.
/// Empty if there is no name to look up.
Task<Result<std::string>> pin_host(const Fetch& what) {
  if (!what.spec.is_on_web()) co_return "";
  CO_TRY_LET(url, HookUrl::parse(what.spec.url()));
  const Destination destination{url, what.guard};
  CO_TRY_LET(addresses, co_await open_addresses_of(destination));
  if (is_ip_address(url.host)) co_return "";
  for (std::string& address : addresses) {
    if (cut(address, ':')) address = fmt::format("[{}]", address);
  }
  co_return fmt::format("{}:{}:{}", url.host, url.port, join(addresses, ","));
}

Task<Result<>> clone(const CatalogSpec& spec, const std::string& folder, const NameMap<std::string>& environment) {
  Strings words{"git",
                "clone",
                "--depth=1",
                "--quiet",
                "--no-tags",
                "--single-branch",
                "--template=" + folder_of(folder) + "/template"};
  if (!spec.ref.empty()) words.push_back("--branch=" + spec.ref);
  words.insert(words.end(), {"--", spec.url(), folder});
  Result<std::string> said = co_await run_program(words, environment);
  // A plain web server can give only the whole history.
  if (!said && said.error().message.find("dumb http") != std::string::npos) {
    std::erase(words, "--depth=1");
    said = co_await run_program(words, environment);
  }
  co_return said ? Result<>() : Failure(said.error());
}

}  // namespace

Task<Result<Fetched>> fetch_from_git(const Fetch& what) {
  const CatalogSpec& spec = what.spec;
  if (!has_program("git")) co_return fail(Code::failed, "git is not installed on the server");
  CO_TRY_LET(pinned_host, co_await pin_host(what));
  CO_TRY_LET(scratch, TemporaryFolder::make());
  CO_TRY_LET(environment, environment_for(what, scratch.path(), pinned_host));
  CO_TRY_LET(heads, co_await run_program({"git", "-C", scratch.path(), "ls-remote", "--", spec.url(),
                                          spec.ref.empty() ? "HEAD" : spec.ref},
                                         environment));
  if (heads.find('\t') == heads.npos)
    co_return fail(Code::failed, "the repository has no {}",
                   spec.ref.empty() ? "commit on its default branch; name a branch with --ref"
                                    : "branch or tag " + quote(spec.ref));
  if (heads == what.known_revision) co_return Fetched{.revision = heads};
  const std::string copy = qualified(scratch.path(), "copy");
  // Files must come out as they were signed, whatever the repository's own attributes say.
  CO_TRY(make_private_folder(scratch.path() + "/template/info"));
  CO_TRY(write_private_file(scratch.path() + "/template/info/attributes",
                            "* -text -eol -filter -ident -working-tree-encoding\n"));
  CO_TRY(co_await clone(spec, copy, environment));
  if (!is_folder(qualified(copy, spec.path)))
    co_return fail(Code::failed, "the repository has no folder {}", quote(spec.path));
  CO_TRY_LET(files, co_await what.worker.run<Result<FileSet>>(
                        [folder = qualified(copy, spec.path)] { return read_folder(folder); }));
  co_return Fetched{.files = std::move(files), .revision = heads};
}

}  // namespace drover::catalog
