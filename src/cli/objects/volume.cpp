#include "model/volume.hpp"

#include "cli/client/targets.hpp"
#include "cli/client/transfers.hpp"
#include "cli/commands.hpp"
#include "cli/data/transfers.hpp"
#include "cli/output.hpp"

namespace drover {
namespace {

Task<Result<std::shared_ptr<const Volume>>> fetch_volume(Client& client, const Target& target) {
  CO_TRY_LET(document, co_await client.get(target));
  co_return typed<Volume>(std::move(document));
}

Task<Result<>> rebind(Client& client, const Target& target, const VolumeOptions& options) {
  CO_TRY_LET(before, co_await fetch_volume(client, target));
  CO_TRY_LET(reply, co_await client.exchange({"POST",
                                              target.path() + "/rebind",
                                              {{"node", options.node}, {"empty", options.empty ? "true" : ""}}}));
  const std::string warning = reply.headers.get("warning");
  if (const auto halves = cut(warning, '"'))
    say_to_stderr(fmt::format("warning: {}", split(halves->second, '"').front()));
  const std::string& old_node = before->status.node;
  say(fmt::format("{} is on {}{}", target.title(), options.node,
                  old_node.empty() || old_node == options.node
                      ? ""
                      : fmt::format("; the copy on {} is left as it is, and is stale", old_node)));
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
  co_return co_await rebind(client, target, options);
}

Task<Result<>> discard_copy(Client& client, const Target& target, const std::string& node) {
  CO_TRY(co_await client.send("POST", target.path() + "/discard", {}, {{"node", node}}));
  say(fmt::format("the stale copy of {} on {} is destroyed", target.title(), node));
  co_return {};
}

enum class Made : std::uint8_t { is_kept, is_deleted };

/// Makes the Volume if there is none, since data may outlive it, and then runs `work`. One that was made for work that
/// fails is deleted again.
Task<Result<>> with_volume_made(Client& client, const Target& target, Made fate, Task<Result<>> work) {
  Result<json::object> made = fail(Code::already_exists, "it exists");
  if (!co_await client.get(target))
    made = co_await client.send("POST", Volume::info().path(target.ns),
                                {{"apiVersion", Volume::info().api_version()},
                                 {"kind", "Volume"},
                                 {"metadata", json::object{{"name", target.name}}}});
  if (!made && made.error().code != Code::already_exists) co_return Failure(made.error());
  Result<> outcome = co_await work;
  if (made && (!outcome || fate == Made::is_deleted))
    (void)co_await client.call(
        {"DELETE", target.path(), {{"resourceVersion", Peek(*made)["metadata"]["resourceVersion"].text()}}});
  co_return outcome;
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
  CO_TRY(co_await with_volume_made(client, target, Made::is_kept, import_into(client, target, options, input)));
  co_return exit_code::done;
}

Exit run_volume_rebind(Client& client, VolumeOptions options) {
  CO_TRY_LET(target, volume_called(client, options.name));
  // A mistyped name must not make an empty volume.
  if (options.empty) CO_TRY(co_await fetch_volume(client, target));
  CO_TRY(co_await with_volume_made(client, target, Made::is_kept, rebind(client, target, options)));
  co_return exit_code::done;
}

Exit run_volume_discard(Client& client, VolumeOptions options) {
  CO_TRY_LET(target, volume_called(client, options.name));
  CO_TRY(co_await with_volume_made(client, target, Made::is_deleted, discard_copy(client, target, options.node)));
  co_return exit_code::done;
}

}  // namespace drover
