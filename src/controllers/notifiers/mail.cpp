#include "controllers/notifiers/mail.hpp"

#include "io/child.hpp"
#include "io/endpoint.hpp"
#include "io/files.hpp"

namespace drover {
namespace {

/// A line of curl's settings.
std::string curl_setting(std::string_view name, std::string_view value) {
  static const std::map<char, std::string_view> escapes{
      {'\\', R"(\\)"}, {'"', R"(\")"}, {'\n', R"(\n)"}, {'\r', R"(\r)"}};
  std::string quoted;
  for (const char letter : value)
    quoted += escapes.contains(letter) ? escapes.at(letter) : std::string_view(&letter, 1);
  return fmt::format("{} = \"{}\"\n", name, quoted);
}

}  // namespace

Task<Result<>> send_mail(MailReceiver receiver, NameMap<std::string> login, AddressGuard guard, std::string message) {
  if (!has_program("curl")) co_return fail(Code::not_allowed, "curl is not installed on the server");
  if (login.contains("password") && receiver.security == MailSecurity::none)
    co_return fail(Code::not_allowed, "a password is not sent with security: none");
  const std::uint16_t port = receiver.usual_port();
  const Destination destination{{.host = receiver.host, .port = port}, std::move(guard)};
  CO_TRY_LET(addresses, co_await open_addresses_of(destination));
  for (std::string& address : addresses) {
    if (cut(address, ':')) address = fmt::format("[{}]", address);
  }
  CO_TRY_LET(scratch, TemporaryFolder::make());
  const auto path = [&](std::string_view name) { return fmt::format("{}/{}", scratch.path(), name); };

  // The settings are in a file, where other users of the host cannot read the login.
  std::string settings =
      "silent\nshow-error\ngloboff\n" + curl_setting("noproxy", "*") + curl_setting("upload-file", path("drover"));
  settings += curl_setting("url", fmt::format("{}://{}", receiver.security == MailSecurity::tls ? "smtps" : "smtp",
                                              Endpoint{receiver.host, port}.text()));
  if (!is_ip_address(receiver.host))
    settings += curl_setting("resolve", fmt::format("{}:{}:{}", receiver.host, port, join(addresses, ",")));
  if (receiver.security == MailSecurity::start_tls) settings += "ssl-reqd\n";
  settings += curl_setting("mail-from", receiver.from);
  for (const std::string& address : receiver.to) settings += curl_setting("mail-rcpt", address);
  if (login.contains("password"))
    settings += curl_setting("user", fmt::format("{}:{}", trim(login["username"]), trim(login["password"])));
  if (login.contains("ca.crt")) {
    CO_TRY(update_file(path("ca.crt"), login["ca.crt"], 0600));
    settings += curl_setting("cacert", path("ca.crt"));
  }
  CO_TRY(update_file(path("drover"), message, 0600));
  CO_TRY(update_file(path("settings"), settings, 0600));
  CO_TRY(co_await run_program({"curl", "--disable", "--config", path("settings")}));
  co_return {};
}

}  // namespace drover
