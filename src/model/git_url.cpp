#include "model/git_url.hpp"

#include <algorithm>

#include "model/hook_url.hpp"

namespace drover {
namespace {

/// `authority` is `[USER@]HOST[:PORT]`.
Result<GitUrl> git_url_at(GitUrl::Transport transport, std::string_view authority, std::uint16_t usual_port) {
  if (const auto login = cut(authority, '@')) {
    if (cut(login->first, ':')) return fail(Code::invalid, "a password belongs in a Secret, and not in the URL");
    // ssh would take such a name for an option.
    if (login->first.starts_with('-')) return fail(Code::invalid, "its user's name starts with a dash");
    authority = login->second;
  }
  const bool has_port = cut(authority.substr(authority.rfind(']') + 1), ':').has_value();
  TRY_LET(address, HookUrl::parse(fmt::format("http://{}/", authority), "a repository's URL"));
  if (address.host.starts_with('-') || address.target != "/") return fail(Code::invalid, "it names no host");
  return GitUrl{transport, address.host, has_port ? address.port : usual_port};
}

}  // namespace

Result<GitUrl> GitUrl::parse(std::string_view text) {
  if (printable(text) != text) return fail(Code::invalid, "it has a control character");
  if (text.starts_with("file:///") || text.starts_with('/')) return GitUrl();
  if (text.starts_with("https://") || text.starts_with("http://")) {
    if (cut(split(text, '/').at(2), '@')) return fail(Code::invalid, "a login belongs in a Secret, and not in the URL");
    TRY_LET(url, HookUrl::parse(text, "a repository's URL"));
    return GitUrl{Transport::http, url.host, url.port};
  }
  if (text.starts_with("ssh://")) return git_url_at(Transport::ssh, split(text, '/').at(2), 22);
  if (text.starts_with("git://")) return git_url_at(Transport::git, split(text, '/').at(2), 9418);
  if (const auto halves = cut(text, ':');
      halves && !cut(halves->first, '/') && !halves->second.starts_with("//") && !halves->second.starts_with(':'))
    return git_url_at(Transport::ssh, halves->first, 22);
  return fail(Code::invalid, "write https://HOST/PATH, USER@HOST:PATH, ssh://USER@HOST:PORT/PATH or file:///PATH");
}

FieldError check_git_ref(const std::string& name) {
  const bool is_odd = name.starts_with('-') || name.starts_with('+') || printable(name) != name ||
                      name.find_first_of(" :*?[\\^~") != std::string::npos;
  return is_odd ? FieldError("it is no branch and no tag") : std::nullopt;
}

}  // namespace drover
