#include "model/volume.hpp"

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/targets.hpp"
#include "cli/transfers.hpp"

namespace drover {
namespace {

Result<Target> volume_called(const Client& client, const std::string& name) {
  TRY_LET(targets, parse_targets(client, name.starts_with("volume/") ? Strings{name} : Strings{"volume", name}));
  return targets.front();
}

Task<Result<std::shared_ptr<const Volume>>> fetch_volume(Client& client, const Target& target) {
  CO_TRY_LET(document, co_await client.get(target));
  co_return typed<Volume>(std::move(document));
}

Task<Result<>> rebind(Client& client, const Target& target, const Volume& before, const VolumeOptions& options) {
  CO_TRY(co_await client.send("POST", target.path() + "/rebind", {},
                              {{"node", options.node}, {"empty", options.empty ? "true" : ""}}));
  const std::string& old_node = before.status.node;
  say(fmt::format(
      "{} is on {}{}", target.title(), options.node,
      old_node.empty() || old_node == options.node ? "" : fmt::format("; the copy on {} is left as it is", old_node)));
  co_return {};
}

Task<Result<>> import_into(Client& client, const Target& target, VolumeOptions options, const FileDescriptor& input) {
  CO_TRY_LET(volume, co_await fetch_volume(client, target));
  if (options.node.empty()) options.node = volume->status.node.empty() ? volume->spec.node : volume->status.node;
  if (options.node.empty()) co_return fail(Code::bad_request, "say which node is to have it, with --node");
  CO_TRY(co_await client.send("POST", target.path() + "/rebind", {},
                              {{"node", options.node}, {"empty", "true"}, {"dryRun", "All"}}));
  const Result<> sent = co_await upload(client, {"POST", target.path() + "/import", {{"node", options.node}}}, input);
  if (!sent) co_return while_doing("cannot import " + options.file, sent.error());
  // The node may not have reported it yet.
  options.empty = true;
  co_return co_await rebind(client, target, *volume, options);
}

}  // namespace

Exit run_volume_export(Client& client, VolumeOptions options) {
  CO_TRY_LET(target, volume_called(client, options.name));
  CO_TRY_LET(table, co_await client.call({"GET", target.path(), {}, table_headers()}));
  CO_TRY_LET(size,
             co_await download(client, {"GET", target.path() + "/export", {{"node", options.node}}}, options.file));
  if (options.file != "-")
    say(fmt::format("{} exported to {} ({})", target.title(), options.file, counted(size, "byte")));
  const std::string user = cell_of(Peek(table), "Used by");
  if (!user.empty())
    say_to_stderr(fmt::format(
        "warning: {} was using it, so the copy may be of no one moment; for a database, scale to 0 first", user));
  co_return exit_code::done;
}

Exit run_volume_import(Client& client, VolumeOptions options) {
  CO_TRY_LET(target, volume_called(client, options.name));
  CO_TRY_LET(input, open_input(options.file));
  const Result<json::object> made = co_await client.send("POST", Volume::info().path(target.ns),
                                                         {{"apiVersion", Volume::info().api_version()},
                                                          {"kind", "Volume"},
                                                          {"metadata", json::object{{"name", target.name}}}});
  if (!made && made.error().code != Code::already_exists) co_return Failure(made.error());
  const Result<> imported = co_await import_into(client, target, options, input);
  if (!imported && made)
    (void)co_await client.call(
        {"DELETE", target.path(), {{"resourceVersion", Peek(*made)["metadata"]["resourceVersion"].text()}}});
  CO_TRY(imported);
  co_return exit_code::done;
}

Exit run_volume_rebind(Client& client, VolumeOptions options) {
  CO_TRY_LET(target, volume_called(client, options.name));
  CO_TRY_LET(volume, co_await fetch_volume(client, target));
  CO_TRY(co_await rebind(client, target, *volume, options));
  co_return exit_code::done;
}

}  // namespace drover
