#include "cli/nodes/ssh.hpp"

#include <unistd.h>

#include <cctype>

#include "formats/commands/shell_words.hpp"
#include "io/terminal.hpp"

namespace drover {
namespace {

/// A login shell's start-up files may print anything before our own output, which begins after this line.
constexpr std::string_view output_mark = "drover-output-begins";
constexpr int ssh_has_failed = 255;
constexpr int command_not_found = 127;

Strings in_remote_shell(std::string script, const Strings& arguments) {
  std::ranges::replace(script, '\n', ' ');
  Strings words{"sh", "-ec",
                fmt::format(R"(export PATH="$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/sbin"; echo; echo {}; {})",
                            output_mark, script),
                "sh"};
  words.insert(words.end(), arguments.begin(), arguments.end());
  return words;
}

bool has_only(std::string_view text, std::string_view punctuation) {
  return std::ranges::all_of(text, [&](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || punctuation.find(letter) != punctuation.npos;
  });
}

}  // namespace

FieldError check_ssh_address(std::string_view address) {
  constexpr std::string_view scheme = "ssh://";
  const bool is_url = address.starts_with(scheme);
  const std::string_view rest = address.substr(is_url ? scheme.size() : 0);
  const std::size_t at = rest.rfind('@');
  const std::string_view user = at == rest.npos ? "user" : rest.substr(0, at);
  const std::string_view host = at == rest.npos ? rest : rest.substr(at + 1);
  const auto is_word = [](std::string_view part, std::string_view punctuation) {
    return !part.empty() && part.size() < 256 && part.front() != '-' && has_only(part, punctuation);
  };
  if (!is_word(user, "._-@") || !is_word(host, is_url ? "._-:[]" : "._-:"))
    return fmt::format("{} is not USER@HOST, ssh://USER@HOST:PORT or a Host of your ssh configuration", quote(address));
  if (!is_url && std::ranges::count(host, ':') == 1)
    return fmt::format("ssh takes a port only in a URL: write {}{}", scheme, address);
  return std::nullopt;
}

Task<Result<std::unique_ptr<SshConnection>>> SshConnection::open(std::string address, std::string config) {
  if (const FieldError objection = check_ssh_address(address)) co_return fail(Code::bad_request, "{}", *objection);
  CO_TRY_LET(folder, TemporaryFolder::make());
  auto connection = std::make_unique<SshConnection>(std::move(address), std::move(folder));
  CO_TRY(co_await connection->log_in(std::move(config)));
  CO_TRY(co_await connection->become_root());
  co_return connection;
}

Task<Result<>> SshConnection::log_in(std::string config) {
  Strings words{"ssh", "-T", "-S", control_socket()};
  if (!config.empty()) words.insert(words.end(), {"-F", config});
  // The user's settings for a session at a terminal must not get in the way.
  for (const char* option : {"ControlMaster=yes", "ControlPersist=no", "RemoteCommand=none", "ClearAllForwardings=yes",
                             "ServerAliveInterval=15"})
    words.insert(words.end(), {"-o", option});
  words.insert(words.end(), {"--", address_, shell_words(in_remote_shell("exec cat", {}))});
  CO_TRY_LET(master, start_program(co_await CurrentLoop(), std::move(words)));
  master_ = std::move(master);
  StreamReader lines(*master_);
  while (true) {
    const std::optional<std::string> line = (co_await lines.line()).value_or(std::nullopt);
    if (!line) co_return fail(Code::failed, "ssh has ended without a shell there, and says why above");
    if (trim(*line) == output_mark) co_return {};
  }
}

Task<Result<ProgramOutcome>> SshConnection::run_words(Strings words, std::string_view input) const {
  // If the connection has gone, ssh would make another. The ProxyCommand makes that fail.
  CO_TRY_LET(outcome, co_await run_with_input({"ssh", "-T", "-F", "/dev/null", "-S", control_socket(), "-o",
                                               "ProxyCommand=false", "--", address_, shell_words(words)},
                                              input));
  if (outcome.exit_code == ssh_has_failed)
    co_return fail(Code::unavailable, "the ssh connection broke: {}", outcome.last_words());
  const std::size_t mark = outcome.output.find(output_mark);
  if (mark != std::string::npos) outcome.output.erase(0, mark + output_mark.size() + 1);
  co_return std::move(outcome);
}

Task<Result<>> SshConnection::become_root() {
  CO_TRY_LET(user, co_await run("id -u"));
  if (trim(user) == "0") co_return {};
  // With -k sudo ignores a password that it remembers, so it reads one either each time or never.
  sudo_ = {"sudo", "-k", "-n"};
  CO_TRY_LET(tried, co_await run_words({"sudo", "-k", "-n", "true"}, ""));
  if (tried.exit_code == 0) co_return {};
  if (tried.exit_code == command_not_found)
    co_return fail(Code::failed, "the user is not root, and the host has no sudo; log in as root");
  if (!is_terminal(STDIN_FILENO))
    co_return fail(Code::failed, "{}; run this on a terminal, log in as root, or let the user sudo without a password",
                   tried.last_words());
  CO_TRY_LET(password, ask_in_secret(fmt::format("Password for sudo on {}: ", address_)));
  sudo_ = {"sudo", "-k", "-S", "-p", ""};
  sudo_password_ = password + "\n";
  if (const Result<std::string> allowed = co_await run("true"); !allowed)
    co_return while_doing("sudo refuses", allowed.error());
  co_return {};
}

Task<Result<std::string>> SshConnection::run(std::string script, Strings arguments, std::string_view input) const {
  Strings words = sudo_;
  std::ranges::move(in_remote_shell(std::move(script), arguments), std::back_inserter(words));
  const std::string after_password = sudo_password_.empty() ? "" : sudo_password_ + std::string(input);
  CO_TRY_LET(outcome, co_await run_words(std::move(words), sudo_password_.empty() ? input : after_password));
  if (outcome.exit_code == 0) co_return std::move(outcome.output);
  const std::string why = outcome.last_words();
  co_return fail(Code::failed, "{}", why.empty() ? fmt::format("it exited with {}", outcome.exit_code) : why);
}

}  // namespace drover
