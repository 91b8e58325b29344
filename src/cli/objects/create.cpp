#include "cli/client/client.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "model/config.hpp"

namespace drover {

Exit run_create_namespace(Client& client, std::string name, bool dry_run) {
  const Kind& kind = Namespace::info();
  if (const FieldError objection = check_short_name(name)) co_return fail(Code::bad_request, "{}", *objection);
  const json::object document{
      {"apiVersion", kind.api_version()}, {"kind", kind.name}, {"metadata", json::object{{"name", name}}}};
  CO_TRY(co_await client.send("POST", kind.path(), document, dry_run ? Pairs{{"dryRun", "All"}} : Pairs()));
  say(fmt::format("{} created{}", client.target(kind, name).title(), dry_run ? " (dry run)" : ""));
  co_return exit_code::done;
}

}  // namespace drover
