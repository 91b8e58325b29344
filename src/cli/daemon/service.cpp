#include "cli/daemon/service.hpp"

#include <unistd.h>

#include <filesystem>

#include "base/unicode.hpp"
#include "cli/output.hpp"
#include "io/child.hpp"
#include "io/files.hpp"

namespace drover {
namespace {

constexpr std::string_view flags_from = "--flags-from";
constexpr const char* settings_place = "/etc/drover";
constexpr std::size_t largest_flag_file = 1U << 20U;

std::string unit_of(std::string_view role) { return fmt::format("drover-{}.service", role); }

std::string own_program() {
  std::error_code unused;
  return std::filesystem::read_symlink("/proc/self/exe", unused);
}

std::string unit_text(const std::string& role) {
  static const NameMap<std::string> units{
#include <units.inc>
  };
  constexpr std::string_view blank = "%PROGRAM%";
  std::string text = units.at(role);
  return text.replace(text.find(blank), blank.size(), own_program());
}

Result<Strings> read_flags(const std::string& path) {
  TRY_LET(bytes, read_file(path, largest_flag_file));
  if (bytes.size() > largest_flag_file) return fail(Code::too_large, "{} is larger than 1 MiB", path);
  TRY_LET(text, decode_text(bytes).map(with_plain_line_ends));
  Strings flags;
  for (std::int64_t number = 0; const std::string_view written : split(text, '\n')) {
    ++number;
    const std::string_view line = trim(written);
    if (line.empty() || line.starts_with('#')) continue;
    if (line.starts_with(flags_from) || split(line, '=').front().find(' ') != std::string_view::npos)
      return fail(Code::bad_request, "{}:{}: write one flag on a line, as --NAME=VALUE, and no {}", path, number,
                  flags_from);
    flags.emplace_back(line);
  }
  return flags;
}

/// A package's unit is left to do its work, so that an upgrade can change it. Gives whether the unit has changed.
Result<bool> write_unit(const std::string& role) {
  const std::string text = unit_text(role);
  const std::string own = "/etc/systemd/system/" + unit_of(role);
  for (const char* folder : {"/usr/local/lib", "/lib"}) {
    if (read_file(fmt::format("{}/systemd/system/{}", folder, unit_of(role)), text.size()) != text) continue;
    const bool had_own = exists(own);
    TRY(remove_file(own));
    return had_own;
  }
  return update_file(own, text, 0644);
}

}  // namespace

Result<> expand_flag_files(Strings& words) {
  Strings expanded;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const auto halves = cut(*word, '=');
    if (halves ? halves->first != flags_from : *word != flags_from || word + 1 == words.end()) {
      expanded.push_back(*word);
      continue;
    }
    const Result<Strings> flags = read_flags(halves ? std::string(halves->second) : *++word);
    if (!flags) return fail(Code::bad_request, "{}: {}", flags_from, flags.error().message);
    expanded.insert(expanded.end(), flags->begin(), flags->end());
  }
  words = std::move(expanded);
  return {};
}

Result<> check_savable(const Strings& flags) {
  for (const std::string& flag : flags) {
    const auto [name, value] = cut(flag, '=').value_or(std::pair("", ""));
    if (flag.find_first_of("\r\n") != std::string::npos || trim(flag) != flag)
      return fail(Code::bad_request, "{} would not stay as it is on a line of a file", quote(flag));
    if (is_among(name, "--data --cluster-key --etcd-ca --etcd-cert --etcd-key --etcd-login") && !value.starts_with('/'))
      return fail(Code::bad_request, "give {} as a whole path, from /", name);
  }
  return {};
}

Result<> check_installable(const Strings& flags) {
  if (const Result<> savable = check_savable(flags); !savable) return while_doing("--install", savable.error());
  if (own_program().find_first_of(" \t\r\n%$\"'\\") != std::string::npos)
    return fail(Code::failed, "--install: systemd would misread the path {}; copy the program to /usr/local/bin",
                quote(own_program()));
  if (::geteuid() != 0) return fail(Code::failed, "--install needs root");
  if (!is_folder("/run/systemd/system"))
    return fail(Code::failed,
                "--install needs systemd, which does not run here; have your supervisor run this command without it");
  return {};
}

Task<bool> is_service_running(std::string role) {
  co_return (co_await run_program({"systemctl", "is-active", unit_of(role)})).has_value();
}

Exit install_service(std::string role, Strings flags) {
  const std::string unit = unit_of(role);
  const std::string other = role == "server" ? "agent" : "server";
  const auto names_data = [](const std::string& flag) { return flag.starts_with("--data="); };
  if (std::ranges::none_of(flags, names_data) && co_await is_service_running(other))
    co_return fail(Code::conflict, "{} runs on this host; end it with systemctl disable --now, or give another --data",
                   unit_of(other));
  const std::string path = fmt::format("{}/{}.flags", settings_place, role);
  CO_TRY(make_public_folder(settings_place));
  CO_TRY(write_private_file(
      path, fmt::format("# One flag on a line. After a change: systemctl restart {}\n{}\n", unit, join(flags, "\n"))));
  // A reload, which enabling does too, takes the GPUs from containers that have them by NVIDIA's hook alone.
  CO_TRY_LET(has_changed, write_unit(role));
  if (has_changed) CO_TRY(co_await run_program({"systemctl", "daemon-reload"}));
  if (co_await run_program({"systemctl", "is-enabled", unit}) != "enabled\n")
    CO_TRY(co_await run_program({"systemctl", "enable", unit}));
  if (!co_await run_program({"systemctl", "restart", unit}))
    co_return fail(Code::failed,
                   "{} is installed, and did not start; journalctl -u {} says why, and its flags are in {}", unit, unit,
                   path);
  say(fmt::format("{} is running, and starts at boot. Its flags are in {}.", unit, path));
  co_return exit_code::done;
}

}  // namespace drover
