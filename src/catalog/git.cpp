#include "catalog/git.hpp"

#include <algorithm>

#include "cluster/secret_texts.hpp"
#include "io/child.hpp"
#include "io/endpoint.hpp"
#include "web/fetch.hpp"

namespace drover::catalog {
namespace {

constexpr std::int64_t largest_download = 256 << 20;
constexpr std::int64_t largest_checkout = 512 << 20;
constexpr std::int64_t most_checked_out_files = 100'000;

std::string git_authorization(const NameMap<std::string>& login) {
  const auto value_of = [&](std::string_view key) {
    return login.contains(key) ? std::string(trim(login.find(key)->second)) : "";
  };
  if (login.contains("password")) return basic_authorization(value_of("username"), value_of("password"));
  // The hosts of git take a token as a password.
  return login.contains("token") ? basic_authorization("drover", value_of("token")) : "";
}

bool is_commit_id(std::string_view text) {
  return (text.size() == 40 || text.size() == 64) &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

/// `HOST:PORT:ADDRESSES`, by which git goes to the addresses that were checked, and does not look the name up again.
std::string pinned_host(const GitUrl& url, Strings addresses) {
  for (std::string& address : addresses) {
    if (cut(address, ':')) address = fmt::format("[{}]", address);
  }
  return fmt::format("{}:{}:{}", url.host, url.port, join(addresses, ","));
}

/// From the lines of `ls-tree -r -l -z`, which are `MODE TYPE ID SIZE<tab>PATH`. Gives the submodules.
Result<Strings> check_tree_size(std::string_view listing) {
  Strings submodules;
  std::int64_t bytes = 0;
  const std::vector<std::string_view> lines = split(listing, '\0');
  for (const std::string_view line : lines) {
    const auto [facts, path] = cut(line, '\t').value_or(std::pair("", ""));
    bytes += std::min(parse_integer(split(facts, ' ').back()).value_or(0), largest_checkout + 1);
    if (facts.starts_with("160000")) submodules.emplace_back(path);
  }
  if (bytes <= largest_checkout && std::ssize(lines) <= most_checked_out_files) return submodules;
  return fail(Code::too_large, "the commit has more than the limit of {} files or {} MiB", most_checked_out_files,
              largest_checkout >> 20);
}

}  // namespace

Result<std::string> GitSession::file_with(const std::string& key) const {
  const std::string* value = lookup(remote_.login, key);
  if (value == nullptr) return "";
  // ssh refuses a key that was saved on Windows, or that lacks its last line's end.
  std::string text(trim(*value));
  std::erase(text, '\r');
  TRY(write_private_file(qualified(scratch_.path(), key), text + "\n"));
  return qualified(scratch_.path(), key);
}

Result<std::string> GitSession::ssh_command(const GitUrl& url, const Strings& addresses) const {
  std::string command = "ssh -o BatchMode=yes -o ConnectTimeout=20 -o ServerAliveInterval=20 -o LogLevel=ERROR";
  TRY_LET(key, file_with("ssh-privatekey"));
  TRY_LET(known_hosts, file_with("known_hosts"));
  if (!key.empty()) command += R"( -o IdentitiesOnly=yes -i "$HOME/ssh-privatekey")";
  if (!known_hosts.empty()) command += R"( -o StrictHostKeyChecking=yes -o UserKnownHostsFile="$HOME/known_hosts")";
  if (remote_.may_use_servers_keys || url.transport != GitUrl::Transport::ssh) return command;
  if (key.empty() || known_hosts.empty())
    return fail(Code::failed, "ssh needs a Secret with the keys ssh-privatekey and known_hosts");
  // The alias is the name that known_hosts has for the host, which ssh would otherwise take from the address.
  return command +
         fmt::format(
             R"( -F /dev/null -o IdentityAgent=none -o PreferredAuthentications=publickey -o GlobalKnownHostsFile=/dev/null -o HostName={} -o HostKeyAlias="$DROVER_HOST_ALIAS")",
             usual_spelling(addresses.front()));
}

Result<> GitSession::set_environment(const GitUrl& url, const Strings& addresses) {
  NameMap<std::string> settings{{"core.hooksPath", "/dev/null"},
                                {"core.autocrlf", "false"},
                                {"credential.helper", ""},
                                {"gc.auto", "0"},
                                {"maintenance.auto", "false"},
                                {"http.lowSpeedLimit", "1"},
                                {"http.lowSpeedTime", "60"},
                                // After a redirect, git would send the login on, and go where no check has been.
                                {"http.followRedirects", "false"},
                                // So that all it fetches is one file, which has a limit.
                                {"fetch.unpackLimit", "1"}};
  if (url.transport == GitUrl::Transport::http && !is_ip_address(url.host))
    settings["http.curloptResolve"] = pinned_host(url, addresses);
  if (const std::string value = git_authorization(remote_.login); !value.empty())
    settings["http.extraHeader"] = "Authorization: " + value;
  TRY_LET(ssh, ssh_command(url, addresses));
  constexpr std::array protocols{"http:https", "ssh", "git", "file"};
  // The settings go by the environment, where other users of the host cannot read a login.
  environment_ = {{"GIT_ALLOW_PROTOCOL", protocols.at(static_cast<std::size_t>(url.transport))},
                  {"GIT_TERMINAL_PROMPT", "0"},
                  {"GIT_CONFIG_NOSYSTEM", "1"},
                  {"GIT_CONFIG_GLOBAL", "/dev/null"},
                  {"GIT_CONFIG_COUNT", std::to_string(settings.size())},
                  {"GIT_DIR", scratch_.path() + "/git"},
                  {"GIT_SSH_COMMAND", ssh},
                  {"DROVER_HOST_ALIAS", url.port == 22 ? url.host : fmt::format("[{}]:{}", url.host, url.port)},
                  // So that the server's own .netrc is not read.
                  {"HOME", scratch_.path()},
                  {"LC_ALL", "C"}};
  TRY_LET(authority, file_with("ca.crt"));
  if (!authority.empty()) environment_["GIT_SSL_CAINFO"] = authority;
  for (std::size_t i = 0; const auto& [key, value] : settings) {
    environment_[fmt::format("GIT_CONFIG_KEY_{}", i)] = key;
    environment_[fmt::format("GIT_CONFIG_VALUE_{}", i++)] = value;
  }
  return {};
}

Task<Result<GitSession>> GitSession::open(GitRemote remote) {
  if (!has_program("git")) co_return fail(Code::failed, "git is not installed on the server");
  CO_TRY_LET(url, GitUrl::parse(remote.url));
  Strings addresses;
  // An admin's ssh may know the host only by an alias in the server's own settings.
  if (url.transport == GitUrl::Transport::http ||
      (url.transport != GitUrl::Transport::file && !remote.may_use_servers_keys)) {
    const Destination destination{{.host = url.host, .port = url.port}, remote.guard};
    CO_TRY_LET(open_addresses, co_await open_addresses_of(destination));
    addresses = std::move(open_addresses);
  }
  CO_TRY_LET(scratch, TemporaryFolder::make());
  GitSession session(std::move(remote), std::move(scratch));
  CO_TRY(session.set_environment(url, addresses));
  co_return std::move(session);
}

Task<Result<std::string>> GitSession::git(Strings arguments) const {
  // The shell counts a file's size in blocks of 512 bytes.
  arguments.insert(arguments.begin(),
                   {"sh", "-c", fmt::format(R"(ulimit -f {} && exec git "$@")", largest_download / 512), "git", "-C",
                    scratch_.path()});
  Result<std::string> said = co_await run_program(std::move(arguments), environment_);
  if (said) co_return said;
  std::string& message = said.error().message;
  if (message.starts_with("sh ")) message.replace(0, 2, "git");
  if (message.find("signal 25") != std::string::npos || message.find("File too large") != std::string::npos)
    co_return fail(Code::too_large, "the commit is larger than the limit of {} MiB", largest_download >> 20);
  if (message.find("could not read Username") != std::string::npos)
    co_return fail(Code::failed, "the repository asks for a login, and {}",
                   git_authorization(remote_.login).empty() ? "no Secret gives one" : "does not take the Secret's");
  co_return said;
}

Task<Result<std::string>> GitSession::head() {
  const std::string& ref = remote_.ref;
  if (is_commit_id(ref)) co_return found_ref_ = ref;
  Strings names{"refs/heads/" + ref, "refs/tags/" + ref};
  if (ref.empty() || ref == "HEAD" || ref.starts_with("refs/")) names = {ref.empty() ? "HEAD" : ref};
  Strings arguments{"ls-remote", "--", remote_.url};
  for (const std::string& name : names) arguments.insert(arguments.end(), {name, name + "^{}"});
  CO_TRY_LET(listing, co_await git(std::move(arguments)));

  NameMap<std::string> ids;
  for (const std::string_view line : split(listing, '\n')) {
    if (const auto halves = cut(line, '\t'); halves && is_commit_id(halves->first))
      ids.emplace(halves->second, halves->first);
  }
  for (const std::string& name : names) {
    if (!ids.contains(name)) continue;
    found_ref_ = name;
    // An annotated tag has an id of its own, and is listed once more with its commit's.
    co_return ids.contains(name + "^{}") ? ids[name + "^{}"] : ids[name];
  }
  co_return fail(
      Code::failed, "the repository has no {}",
      ref.empty() ? "commit on its default branch; name a branch with --ref" : "branch or tag " + quote(ref));
}

Task<Result<>> GitSession::fetch() const {
  Strings arguments{"fetch", "--depth=1", "--quiet", "--no-tags", "--no-recurse-submodules",
                    "--",    remote_.url, found_ref_};
  Result<std::string> said = co_await git(arguments);
  // A plain web server can give only the whole history.
  if (!said && said.error().message.find("dumb http") != std::string::npos) {
    std::erase(arguments, "--depth=1");
    said = co_await git(arguments);
  }
  co_return said ? Result<>() : Failure(said.error());
}

Task<Result<GitCommit>> GitSession::check_out(Links links) {
  CO_TRY(co_await git({"init", "--quiet", "--bare", "--template="}));
  // Files must come out as they were committed, or signed, whatever the repository's own attributes say.
  CO_TRY(make_private_folder(scratch_.path() + "/git/info"));
  CO_TRY(write_private_file(scratch_.path() + "/git/info/attributes",
                            "* -text -eol -filter -ident -working-tree-encoding\n"));
  CO_TRY(co_await fetch());
  CO_TRY_LET(facts, co_await git({"log", "-1", "--format=%H %<(200,trunc)%s", "FETCH_HEAD"}));
  const auto [id, subject] = cut(facts, ' ').value_or(std::pair("", ""));
  if (!is_commit_id(id)) co_return fail(Code::failed, "{} is not a commit", quote(found_ref_));

  // A small download can stand for a tree that fills any disk.
  CO_TRY_LET(listing, co_await git({"ls-tree", "-r", "-l", "-z", std::string(id)}));
  CO_TRY_LET(submodules, check_tree_size(listing));
  CO_TRY(make_private_folder(folder()));
  CO_TRY(co_await git({"-c", fmt::format("core.symlinks={}", links == Links::as_links), "--work-tree=" + folder(),
                       "read-tree", "--reset", "-u", std::string(id)}));
  co_return GitCommit{std::string(id), printable(trim(subject)), std::move(submodules)};
}

Result<NameMap<std::string>> login_in(const State& state, const std::string& ns, const std::string& name) {
  TRY_LET(login, secret_texts(state, ns, name));
  const auto is_usable = [](const auto& entry) {
    return is_among(entry.first, "password token ssh-privatekey ca.crt");
  };
  if (name.empty() || std::ranges::any_of(login, is_usable)) return std::move(login);
  return fail(Code::failed, "secret/{} needs the keys username and password, or token, or ssh-privatekey", name);
}

}  // namespace drover::catalog
