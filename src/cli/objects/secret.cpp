#include <unistd.h>

#include "base/encoding.hpp"
#include "cli/client/targets.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "io/files.hpp"
#include "io/terminal.hpp"
#include "model/config.hpp"

namespace drover {
namespace {

Result<json::object> gather_values(const Strings& entries) {
  json::object data;
  bool has_read_input = false;
  for (const std::string& entry : entries) {
    const auto halves = cut(entry, '=');
    const std::string key(halves ? halves->first : entry);
    // The word itself is not repeated: it may be a value that was meant to follow an equals sign.
    if (check_data_key(key))
      return fail(Code::bad_request, "entry {} has no valid key: use letters, digits and - _ .", data.size() + 1);
    if (data.contains(key)) return fail(Code::bad_request, "the key {} is given twice", quote(key));
    Result<std::string> value = std::string(halves ? halves->second : "");
    if (!halves && is_terminal(STDIN_FILENO)) {
      value = ask_in_secret(key + ": ");
    } else if (!halves) {
      if (std::exchange(has_read_input, true))
        return fail(Code::bad_request, "only one value can come from standard input");
      value = read_all(STDIN_FILENO, "standard input", largest_object);
      if (value && value->empty())
        return fail(Code::bad_request, "standard input is empty; for an empty value, write KEY=");
    }
    if (!value) return Failure(value.error());
    data[key] = to_base64(*value);
  }
  return data;
}

}  // namespace

Exit run_secret_set(Client& client, std::string name, Strings entries) {
  CO_TRY_LET(targets, parse_targets(client, {"secret", name}));
  CO_TRY_LET(data, gather_values(entries));
  const Target& secret = targets.front();
  const json::object document{
      {"apiVersion", "v1"}, {"kind", "Secret"}, {"metadata", json::object{{"name", name}}}, {"data", data}};
  const Result<json::object> created = co_await client.send("POST", Secret::info().path(secret.ns), document);
  if (!created && created.error().code != Code::already_exists) co_return Failure(created.error());
  if (!created) CO_TRY(co_await client.send("PATCH", secret.path(), document));
  say(secret.title() + (created ? " created" : " configured"));
  co_return exit_code::done;
}

}  // namespace drover
