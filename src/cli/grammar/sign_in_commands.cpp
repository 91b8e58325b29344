#include "cli/grammar/sign_in_commands.hpp"

#include "cli/admin/audit.hpp"
#include "cli/admin/sign_in.hpp"
#include "cluster/audit/log.hpp"

namespace drover {

void add_audit_size(CLI::App& command, std::optional<std::int64_t>& bytes) {
  const auto set = [&bytes](const std::string& word) {
    const std::int64_t size = Quantity::parse(word).value_or(Quantity()).whole();
    if (size < smallest_audit_size || size > largest_audit_size)
      throw CLI::ValidationError("--audit-size", quote(word) + " is not a size from 64Ki to 64Mi");
    bytes = size;
  };
  command.add_option_function<std::string>("--audit-size", set, "The most that the audit log takes. Default: 16Mi")
      ->type_name("SIZE");
}

void add_sign_in_commands(Grammar& grammar) {
  auto& context = grammar.keep<std::string>();
  CLI::App& logout = grammar.add_command(grammar.app, "logout", "End a sign-in, and forget its context",
                                         [&context] { return run_logout(context); });
  add_text(logout, "context", context, "Default: the current one");
  grammar.add_client_command(*grammar.app.get_subcommand("config"), "login",
                             "Print the command with which people sign in by OIDC", run_config_login);

  auto& options = grammar.keep<AuditOptions>();
  CLI::App& audit = grammar.add_client_command(grammar.app, "audit", "Show who changed what, and who was refused",
                                               [&options](Client& client) { return run_audit(client, options); });
  add_text(audit, "--since", options.since, "From this long ago (2h) or from this time")->type_name("TIME");
  add_text(audit, "--user", options.user, "Only this user's entries, or with token/NAME, that token's");
  add_count(audit, "--tail", options.tail, 1'000'000'000,
            "Only this many of the newest. Default: 100, or all with --since or -o json");
  add_text(audit, "-o,--output", options.output, "wide adds the token, and json gives one object a line")
      ->check(CLI::IsMember({"wide", "json"}));
}

}  // namespace drover
