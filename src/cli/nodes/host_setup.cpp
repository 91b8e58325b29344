#include "cli/nodes/host_setup.hpp"

#include <unistd.h>

#include "base/waiting.hpp"
#include "catalog/minisign.hpp"
#include "cli/catalog/answers.hpp"
#include "cli/nodes/host_packages.hpp"
#include "cli/output.hpp"
#include "io/certificates.hpp"
#include "io/terminal.hpp"
#include "model/catalog.hpp"
#include "model/token.hpp"

namespace drover {
namespace {

constexpr std::size_t largest_binary = 1U << 30U;

/// Prints lines of NAME=VALUE, and changes nothing.
constexpr const char* survey_script = R"sh(
  echo "system=$(uname -s)"; echo "machine=$(uname -m)";
  [ -d /run/systemd/system ] || exit 0;
  echo systemd=yes;
  if systemctl -q is-active drover-server; then echo server=yes; fi;
  program=$(systemctl show -p ExecStart drover-agent | grep -o "path=[^ ]*" | cut -d= -f2- | head -n 1);
  [ -n "$program" ] || program=/usr/local/bin/drover;
  echo "program=$program";
  if [ -f "$program" ]; then echo "installed=$(sha256sum <"$program" | cut -c 1-64)"; fi;
  pid=$(systemctl show -p MainPID drover-agent | cut -d= -f2);
  if [ -e "/proc/$pid/exe" ]; then echo "running=$(sha256sum <"/proc/$pid/exe" | cut -c 1-64)"; fi;
  if [ -f /etc/drover/agent.flags ]; then sed "s/^/flag=/" /etc/drover/agent.flags; fi)sh";

/// Writes its input to $1, whose SHA-256 must then be $2.
constexpr const char* copy_script = R"sh(
  mkdir -p "$(dirname "$1")"; rm -f "$1"; cat >"$1";
  if [ "$(sha256sum <"$1" | cut -c 1-64)" != "$2" ]; then rm -f "$1"; echo "the copy is damaged" >&2; exit 1; fi;
  chmod 755 "$1"; sync "$1")sh";

Result<Binary> read_binary(const std::string& path) {
  constexpr std::size_t machine_field = 18;
  static const NameMap<std::string> machines{{{"\x3e\0", 2}, "x86_64"}, {{"\xb7\0", 2}, "aarch64"}};
  TRY_LET(bytes, read_file(path, largest_binary));
  const bool is_elf = bytes.starts_with("\177ELF") && bytes.size() > machine_field && bytes.size() <= largest_binary;
  const std::string* machine = is_elf ? lookup(machines, bytes.substr(machine_field, 2)) : nullptr;
  if (machine == nullptr)
    return fail(Code::bad_request, "{} is not a Linux program for x86-64 or arm64; a tarball has it in bin/drover",
                path);
  std::string hash = catalog::sha256_of(bytes);
  return Binary{std::move(bytes), *machine, std::move(hash)};
}

std::string_view flag_name_of(std::string_view flag) { return flag.substr(0, flag.find('=')); }

Failure step_failure(std::string_view step, const Error& error) {
  // Drover on the host may have named itself, and this very step.
  std::string_view cause = error.message;
  for (const std::string& start : {std::string("drover: "), fmt::format("cannot {}: ", step)}) {
    if (cause.starts_with(start)) cause.remove_prefix(start.size());
  }
  return fail(Code::failed, "cannot {}: {}", step, cause);
}

/// What doctor has found wanting for a node.
std::vector<Peek> node_findings(Peek report, bool routes) {
  std::vector<Peek> findings = report["checks"].items();
  std::erase_if(findings, [&](Peek check) {
    const std::string needed_by = check["neededBy"].text();
    // A fault in the traffic may be another node's, or be what this run mends. The wait at the end judges that.
    if (check["subject"].text() == "traffic") return true;
    return check["result"].text() == "ok" || needed_by == "server" || (needed_by == "network" && !routes);
  });
  return findings;
}

}  // namespace

Task<Result<SetupPlan>> SetupPlan::make(Client& client, HostOptions options) {
  CO_TRY_LET(self, co_await client.call({"GET", self_path}));
  if (Peek(self)["role"].text() != name_of(Role::admin))
    co_return fail(Code::forbidden, "only an admin may add or upgrade nodes");
  CO_TRY_LET(authority, read_certificate(Peek(self)["authority"].text()));
  SetupPlan plan{std::move(options), {}, authority.fingerprint, Peek(self)["version"].text()};
  for (const Peek address : Peek(self)["addresses"].items()) plan.server_addresses.push_back(address.text());
  for (const std::string& path : plan.options.binaries) {
    Result<Binary> binary = read_binary(path);
    if (!binary) co_return fail(Code::bad_request, "--binary: {}", binary.error().message);
    if (std::ranges::count(plan.binaries, binary->machine, &Binary::machine) > 0)
      co_return fail(Code::bad_request, "--binary: {} is the second for {}", path, binary->machine);
    plan.binaries.push_back(std::move(*binary));
  }
  CO_TRY_LET(own, read_binary("/proc/self/exe"));
  plan.binaries.push_back(std::move(own));
  co_return plan;
}

std::string HostSurvey::flag(std::string_view name) const {
  const auto found = std::ranges::find(flags, name, flag_name_of);
  return found == flags.end() ? "" : found->substr(std::min(name.size() + 1, found->size()));
}

std::string HostSurvey::data_folder() const { return flag("--data").empty() ? system_data_folder : flag("--data"); }

Task<Result<std::string>> HostSetup::run(std::string step, std::string script, Strings arguments,
                                         std::string_view input) const {
  Result<std::string> output = co_await ssh_->run(std::move(script), std::move(arguments), input);
  if (!output) co_return step_failure(step, output.error());
  co_return output;
}

void HostSetup::tell(std::string_view progress) const { say(fmt::format("{}: {}", address_, progress)); }

Error HostSetup::explained(const Error& error) const {
  const std::string left = changes_.empty() ? "Nothing was changed there" : "Left there: " + join(changes_, "; ");
  std::string_view why = error.message;
  if (why.ends_with('.')) why.remove_suffix(1);
  return {Code::failed, fmt::format("{}: {}. {}.", address_, why, left)};
}

Task<Result<>> HostSetup::connect(Strings given_flags) {
  Result<std::unique_ptr<SshConnection>> ssh = co_await SshConnection::open(address_, plan_.options.ssh_config);
  if (!ssh) co_return step_failure("log in", ssh.error());
  ssh_ = std::move(*ssh);
  CO_TRY_LET(output, co_await run("look at the host", survey_script));
  Pairs facts;
  for (const std::string_view line : split(output, '\n')) {
    if (const auto halves = cut(line, '=')) facts.emplace_back(halves->first, trim(halves->second));
  }
  if (facts.get("system") != "Linux" || facts.get("systemd").empty())
    co_return fail(Code::failed, "it does not run Linux with systemd; have its own supervisor run drover join");
  if (!facts.get("server").empty())
    co_return fail(Code::failed, "it runs drover-server, which is a node by itself, and is upgraded by its package");
  survey_ = {facts.get("program"), facts.get("installed"), facts.get("running")};
  if (!survey_.program.ends_with("/drover"))
    co_return fail(Code::failed, "its drover-agent.service runs {}, which is not Drover's to replace",
                   quote(survey_.program));
  merge_flags(facts.all("flag"), std::move(given_flags));
  CO_TRY(choose_binary(facts.get("machine")));
  co_return co_await check_membership();
}

void HostSetup::merge_flags(const Strings& saved, Strings given) {
  Strings saved_flags;
  for (const std::string& line : saved) {
    if (line.starts_with('-')) {
      saved_flags.push_back(line);
    } else if (!line.empty() && !line.starts_with('#')) {
      survey_.servers = line;
    }
  }
  survey_.flags = saved_flags;
  std::erase_if(survey_.flags, [&](const std::string& flag) {
    return std::ranges::count(given, flag_name_of(flag), flag_name_of) > 0;
  });
  std::ranges::move(given, std::back_inserter(survey_.flags));
  survey_.has_same_flags = std::ranges::is_permutation(survey_.flags, saved_flags);
}

Result<> HostSetup::choose_binary(const std::string& machine) {
  const auto found = std::ranges::find(plan_.binaries, machine, &Binary::machine);
  if (found == plan_.binaries.end())
    return fail(
        Code::failed,
        "it is {0}, and this program is for {1}; unpack the tarball for {0}, and name its bin/drover with --binary",
        machine, plan_.binaries.back().machine);
  binary_ = &*found;
  return {};
}

Task<Result<std::string>> HostSetup::read_node_name() const {
  CO_TRY_LET(name, co_await run("read the node's name", R"(cat "$1")",
                                {DataFolder::qualified_path(survey_.data_folder(), DataFile::node_name)}));
  co_return std::string(trim(name));
}

Task<Result<>> HostSetup::check_membership() {
  CO_TRY_LET(text, co_await run("look at the host", R"(if [ -f "$1" ]; then cat "$1"; fi)",
                                {DataFolder::qualified_path(survey_.data_folder(), DataFile::membership)}));
  const json::object membership = parse_json_object(text).value_or(json::object());
  const std::string pin = Peek(membership)["pin"].text();
  if (pin.empty() && !survey_.running_hash.empty())
    co_return fail(Code::failed, "its agent runs, and {} is not that agent's folder; first run drover node leave there",
                   survey_.data_folder());
  if (pin.empty()) co_return {};
  if (pin != plan_.pin)
    co_return fail(Code::failed, "it is a node of another cluster; first run drover node leave there");
  CO_TRY_LET(name, co_await read_node_name());
  survey_.node_name = name;
  co_return {};
}

Task<Result<>> HostSetup::copy_binary() {
  new_program_ = survey_.program;
  if (survey_.installed_hash != binary_->sha256) {
    // In the same folder, so that a rename can put it in place.
    new_program_ = survey_.program.substr(0, survey_.program.rfind('/')) + "/.drover.new";
    tell(fmt::format("copying drover for {}, {} MiB", binary_->machine, binary_->bytes.size() >> 20U));
    CO_TRY(co_await run("copy drover", copy_script, {new_program_, binary_->sha256}, binary_->bytes));
  }
  CO_TRY_LET(said, co_await run("run drover there", R"("$1" version --client)", {new_program_}));
  constexpr std::string_view label = "Client: ";
  if (!said.starts_with(label)) co_return fail(Code::failed, "the program of --binary is not Drover");
  new_version_ = trim(said.substr(label.size()));
  if (is_earlier_version(plan_.server_version, new_version_))
    co_return fail(Code::failed, "drover {} is newer than the server's {}; upgrade the servers first", new_version_,
                   plan_.server_version);
  co_return {};
}

Task<> HostSetup::clean_up() {
  if (new_program_.empty() || new_program_ == survey_.program) co_return;
  if (!co_await ssh_->run(R"(rm -f "$1")", {new_program_})) note_change("perhaps the copy " + new_program_);
}

Task<Result<json::object>> HostSetup::run_doctor_there() const {
  // The socket keeps it from asking a cluster that root has logged in to.
  Strings words{new_program_, "doctor", "--output=json", "--data=" + survey_.data_folder(),
                "--host=unix://" + DataFolder::qualified_path(survey_.data_folder(), DataFile::socket)};
  if (const std::string engine = survey_.flag("--docker"); !engine.empty()) words.push_back("--docker=" + engine);
  if (const std::string runtime = survey_.flag("--runtime"); !runtime.empty()) {
    words.push_back("--runtime=" + runtime);
  } else if (!survey_.routes()) {
    words.emplace_back("--runtime=docker");
  }
  CO_TRY_LET(text, co_await run("run doctor", R"("$@" || [ $? = 1 ])", std::move(words)));
  Result<json::object> report = parse_json_object(text);
  if (!report) co_return step_failure("read doctor's report", report.error());
  co_return report;
}

Result<> HostSetup::ask_to_install(const Strings& packages) const {
  if (plan_.options.installs_unasked) return {};
  const std::string names = join(packages, ", ");
  if (!is_terminal(STDIN_FILENO) || !is_terminal(STDERR_FILENO))
    return fail(Code::failed, "it lacks {}; add --yes to install that, or --no-packages to do without", names);
  TRY_LET(is_agreed, ask_yes_or_no(fmt::format("{} lacks {}. Install?", address_, printable(names)), false));
  if (!is_agreed) return fail(Code::failed, "it lacks {}; add --no-packages to do without", names);
  return {};
}

Task<Result<bool>> HostSetup::install_packages(Peek report) {
  Strings packages;
  for (const Peek finding : node_findings(report, survey_.routes())) {
    if (finding["package"].exists()) packages.push_back(finding["package"].text());
  }
  if (packages.empty() || plan_.options.installs_nothing) co_return false;
  const std::string names = join(packages, ", ");
  PackageManager manager = PackageManager::unknown;
  for (const PackageManager known : {PackageManager::apt, PackageManager::dnf, PackageManager::zypper}) {
    if (report["packageManager"].text() == name_of(known)) manager = known;
  }
  if (manager == PackageManager::unknown)
    co_return fail(Code::failed,
                   "it lacks the like of Debian's {}, and has no apt, dnf or zypper; install that yourself, or add "
                   "--no-packages to do without",
                   names);
  CO_TRY(ask_to_install(packages));
  tell(fmt::format("installing {} with {}", names, name_of(manager)));
  note_change("perhaps some of the packages " + names);
  CO_TRY(co_await run("install " + names, std::string(install_script(manager)), packages));
  changes_.back() = "the packages " + names;
  if (std::ranges::count(packages, package_of("dockerd", manager)) > 0)
    CO_TRY(co_await run("start the engine", "systemctl enable --now docker"));
  co_return true;
}

Task<Result<>> HostSetup::prepare() {
  CO_TRY(co_await copy_binary());
  CO_TRY_LET(report, co_await run_doctor_there());
  CO_TRY_LET(has_installed, co_await install_packages(Peek(report)));
  if (has_installed) {
    CO_TRY_LET(second_report, co_await run_doctor_there());
    report = std::move(second_report);
  }
  Strings failures;
  for (const Peek finding : node_findings(Peek(report), survey_.routes())) {
    const std::string words = fmt::format("{}: {} (to mend: {})", finding["subject"].text(), finding["finding"].text(),
                                          finding["remedy"].text());
    if (finding["result"].text() == "failed") {
      failures.push_back(words);
    } else {
      say_to_stderr(fmt::format("{}: warning: {}", address_, words));
    }
  }
  if (!failures.empty()) co_return fail(Code::failed, "doctor fails there: {}", join(failures, "; "));
  co_return {};
}

Task<Result<>> record_ssh_address(Client& client, std::string node, std::string address) {
  json::object patch;
  object_in(patch, "metadata.annotations")[ssh_address_annotation] = address;
  const Result<json::object> patched = co_await client.send("PATCH", client.target(Node::info(), node).path(), patch);
  if (!patched) co_return step_failure("record the ssh address of the node " + node, patched.error());
  co_return {};
}

}  // namespace drover
