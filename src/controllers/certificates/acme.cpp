#include "controllers/certificates/acme.hpp"

#include "base/encoding.hpp"
#include "base/waiting.hpp"
#include "io/child.hpp"
#include "io/files.hpp"

namespace drover {
namespace {

/// Runs lego 4 or 5 in a scratch folder, under the cluster's account key. The proxies answer challenges from that key's
/// thumbprint, so a key of lego's own making would get no certificate.
class Lego {
 public:
  Lego(AcmeSettings settings, std::string account_key, std::string folder)
      : settings_(std::move(settings)), account_key_(std::move(account_key)), folder_(std::move(folder)) {}

  Task<Result<>> obtain(std::string host) const {
    const Strings order{"--accept-tos", "--domains=" + host, "--http", "--http.webroot=" + folder_};
    // Distributions build lego without its version number, so its help tells the two apart.
    CO_TRY_LET(help, co_await run_program({"lego", "run", "--help"}));
    const bool takes_flags_after_run = help.find("--domains") != std::string::npos;
    Strings words = command(takes_flags_after_run ? Strings{"run"} : Strings(), order);
    if (takes_flags_after_run) {
      CO_TRY(co_await open_account_of_lego_5());
    } else {
      CO_TRY(write_key(account_folder() + "/keys"));
      words.emplace_back("run");
    }
    CO_TRY(co_await run_program(words));
    co_return {};
  }

 private:
  Strings command(const Strings& verbs, const Strings& flags) const {
    Strings words{"lego"};
    words.insert(words.end(), verbs.begin(), verbs.end());
    words.insert(words.end(), {"--server=" + settings_.server, "--email=" + settings_.email, "--path=" + folder_});
    words.insert(words.end(), flags.begin(), flags.end());
    return words;
  }

  std::string account_folder() const {
    std::string server(split(settings_.server, '/').at(2));
    std::ranges::replace(server, ':', '_');
    return fmt::format("{}/accounts/{}/{}", folder_, server, settings_.email);
  }

  std::string key_file_in(std::string_view folder) const { return fmt::format("{}/{}.key", folder, settings_.email); }

  Result<> write_key(const std::string& folder) const {
    TRY(make_private_folder(folder));
    TRY(update_file(key_file_in(folder), account_key_, 0600));
    return {};
  }

  /// lego 5 overwrites a key that has no account.json beside it, and with one it only looks the account up. So the
  /// first time, it registers under a key of its own and then changes that account's key to ours.
  Task<Result<>> open_account_of_lego_5() const {
    const json::object account{
        {"id", settings_.email}, {"email", settings_.email}, {"server", settings_.server}, {"keyType", "EC256"}};
    CO_TRY(write_key(account_folder()));
    CO_TRY(update_file(account_folder() + "/account.json", to_json(account), 0600));
    const Strings registration = command({"accounts", "register"}, {"--accept-tos"});
    const Result<std::string> found = co_await run_program(registration);
    if (found) co_return {};
    if (found.error().message.find("accountDoesNotExist") == std::string::npos) co_return Failure(found.error());

    remove_folder(account_folder());
    CO_TRY(co_await run_program(registration));
    CO_TRY(write_key(folder_));
    // lego asks whether to proceed.
    CO_TRY_LET(changed, co_await run_with_input(
                            command({"accounts", "keyrollover"}, {"--private-key=" + key_file_in(folder_)}), "y\n"));
    if (changed.exit_code != 0) co_return fail(Code::failed, "lego failed: {}", changed.last_words());
    co_return {};
  }

  AcmeSettings settings_;
  std::string account_key_;
  std::string folder_;
};

}  // namespace

Task<Result<Credential>> order_certificate(AcmeSettings settings, std::string account_key, std::string host) {
  CO_TRY_LET(scratch, TemporaryFolder::make());
  const Lego lego(std::move(settings), std::move(account_key), scratch.path());
  CO_TRY(co_await with_timeout(5min, lego.obtain(host)));
  const std::string stem = fmt::format("{}/certificates/{}", scratch.path(), host);
  CO_TRY_LET(certificate, read_file(stem + ".crt", largest_object / 2));
  CO_TRY_LET(key, read_file(stem + ".key", largest_object / 4));
  co_return tidied({certificate, key});
}

}  // namespace drover
