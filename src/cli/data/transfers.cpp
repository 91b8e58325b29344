#include "cli/data/transfers.hpp"

#include "base/byte_sizes.hpp"
#include "base/waiting.hpp"
#include "cli/client/targets.hpp"
#include "cli/output.hpp"
#include "model/volume.hpp"
#include "model/volume_transfer.hpp"

namespace drover {
namespace {

using TransferRef = std::shared_ptr<const VolumeTransfer>;

/// How long the servers may be away before the command stops following.
constexpr Duration patience_with_servers = 1min;

Task<Result<TransferRef>> begin_transfer(Client& client, Target volume, std::string verb, Pairs query) {
  std::erase_if(query, [](const auto& parameter) { return parameter.second.empty(); });
  CO_TRY_LET(reply, co_await client.send("POST", qualified(volume.path(), verb), {}, std::move(query)));
  co_return typed<VolumeTransfer>(std::move(reply));
}

std::string intent_of(const VolumeTransfer& transfer) {
  const VolumeTransferStatus& status = transfer.status;
  if (status.type == TransferType::move)
    return fmt::format("{}: moving from {} to {}", transfer.volume_names(), status.from, status.to);
  return fmt::format("{}: starting on {} from the {} of {}", transfer.volume_names(), status.to,
                     status.type == TransferType::restore ? "backup" : "standby copy",
                     format_time(status.volumes.front().taken));
}

/// Empty if there is nothing to say.
std::string progress_of(const VolumeTransferStatus& status) {
  if (!status.message.empty()) return status.message;
  if (status.step == TransferStep::stopping && status.stopped != Time())
    return status.type == TransferType::move ? "stopping its replicas, and copying the last changes"
                                             : "stopping its replicas";
  if (status.step == TransferStep::loading) return "loading the dump";
  if (status.step == TransferStep::finishing && status.stopped != Time())
    return "starting its replicas on " + status.to;
  if (status.step != TransferStep::copying || status.copied_bytes == 0) return "";
  return fmt::format("copied {} of {}", format_bytes(status.copied_bytes), format_bytes(status.total_bytes));
}

void tell_of_end(const VolumeTransfer& transfer) {
  const VolumeTransferStatus& status = transfer.status;
  say(fmt::format("{}: {} {} {}{}", transfer.volume_names(), transfer.verb(),
                  status.type == TransferType::move ? "to" : "on", status.to,
                  status.downtime == 0s ? ""
                                        : fmt::format("; its replicas were down for {:.1f}s",
                                                      static_cast<double>(status.downtime.count()) / 1000)));
  for (const TransferredVolume& volume : status.volumes) {
    if (!volume.aside.empty())
      say(fmt::format("{}: what {} had is kept in the Docker volume {}", volume.name, status.to, volume.aside));
  }
  if (!status.message.empty()) say_to_stderr("warning: " + status.message);
}

Task<Result<>> follow_transfer(Client& client, TransferRef begun) {
  const Loop& loop = co_await CurrentLoop();
  const Target target{&VolumeTransfer::info(), begun->meta.ns, begun->meta.name};
  auto watcher = std::make_unique<ObjectWatcher>(client, target);
  std::string said;
  Duration said_at{};
  for (std::optional<Duration> away_since;;) {
    Result<json::object> document = co_await watcher->next();
    if (!document) {
      away_since = away_since.value_or(loop.uptime());
      if (document.error().code != Code::unavailable || loop.uptime() - *away_since > patience_with_servers)
        co_return while_doing(target.title() + " goes on, but cannot be followed", document.error());
      co_await sleep(500ms);
      watcher = std::make_unique<ObjectWatcher>(client, target);
      continue;
    }
    away_since.reset();
    if (document->empty()) co_return fail(Code::failed, "{} was cancelled", target.title());
    CO_TRY_LET(transfer, typed<VolumeTransfer>(std::move(*document)));
    const VolumeTransferStatus& status = transfer->status;
    if (status.step == TransferStep::failed)
      co_return fail(Code::failed, "{} was not {}: {}", transfer->volume_names(), transfer->verb(), status.message);
    if (status.step == TransferStep::succeeded) {
      tell_of_end(*transfer);
      co_return {};
    }
    const std::string line = progress_of(status);
    const bool is_too_soon =
        status.step == TransferStep::copying && status.message.empty() && !said.empty() && loop.uptime() - said_at < 2s;
    if (line.empty() || line == said || is_too_soon) continue;
    say(fmt::format("{}: {}", transfer->volume_names(), line));
    std::tie(said, said_at) = std::pair(line, loop.uptime());
  }
}

Exit run_transfer(Client& client, TransferOptions options, std::string verb, Pairs query) {
  CO_TRY_LET(volume, volume_called(client, options.name));
  const Result<TransferRef> begun = co_await begin_transfer(client, volume, std::move(verb), std::move(query));
  if (!begun && begun.error().code == Code::already_exists) {
    say(begun.error().message);
    co_return exit_code::done;
  }
  if (!begun) co_return Failure(begun.error());
  const VolumeTransfer& transfer = **begun;
  say(intent_of(transfer) + (options.dry_run ? " (dry run)" : ", as " + transfer.title()));
  if (std::ranges::any_of(transfer.status.volumes, &TransferredVolume::is_live))
    say_to_stderr("warning: that copy was taken while the volume was in use, so a database may not open from it");
  if (!options.detaches && !options.dry_run) CO_TRY(co_await follow_transfer(client, *begun));
  co_return exit_code::done;
}

Task<> follow_beside_others(Client& client, TransferRef transfer, bool& is_all_well) {
  const Result<> ended = co_await follow_transfer(client, std::move(transfer));
  if (!ended) say_to_stderr(ended.error().message);
  is_all_well &= ended.has_value();
}

}  // namespace

Result<Target> volume_called(const Client& client, const std::string& name) {
  TRY_LET(targets, parse_targets(client, name.starts_with("volume/") ? Strings{name} : Strings{"volume", name}));
  return targets.front();
}

Result<Time> parse_moment(std::string_view text, Time now) {
  if (const Result<Duration> ago = parse_duration(text)) return now - *ago;
  if (const Result<Time> time = parse_time(text)) return *time;
  return fail(
      Code::bad_request,
      "--at: {} is neither a time with its zone, such as 2026-03-01T04:00:00Z, nor how long ago, such as 2h or 3d",
      quote(text));
}

Exit run_volume_move(Client& client, TransferOptions options) {
  return run_transfer(client, options, "move", {{"node", options.node}, {"dryRun", options.dry_run ? "All" : ""}});
}

Exit run_volume_failover(Client& client, TransferOptions options) {
  return run_transfer(client, std::move(options), "failover", {});
}

Exit run_volume_restore(Client& client, TransferOptions options) {
  CO_TRY_LET(at, options.at.empty() ? "" : parse_moment(options.at, (co_await CurrentLoop()).now()).map(format_time));
  co_return co_await run_transfer(client, options, "restore",
                                  {{"as", options.as},
                                   {"at", at},
                                   {"snapshot", options.snapshot},
                                   {"node", options.node},
                                   {"target", options.target}});
}

Exit move_data_off(Client& client, std::string node, bool waits) {
  CO_TRY_LET(volumes, co_await client.get({&Volume::info()}, selector_query("", "status.node=" + node)));
  CO_TRY_LET(earlier, co_await client.get({&VolumeTransfer::info()}, selector_query("", "status.from=" + node)));
  bool is_all_well = true;
  std::set<std::string> covered;
  std::vector<Task<>> followers;
  const auto take = [&](const TransferRef& transfer) {
    say(intent_of(*transfer));
    for (const TransferredVolume& volume : transfer->status.volumes) covered.insert(volume.uid);
    if (waits) followers.push_back(follow_beside_others(client, transfer, is_all_well));
  };
  for (const Peek item : Peek(earlier)["items"].items()) {
    CO_TRY_LET(transfer, typed<VolumeTransfer>(item.members()));
    if (!transfer->has_ended() && transfer->status.to != node) take(transfer);
  }
  for (const Peek item : Peek(volumes)["items"].items()) {
    const Peek meta = item["metadata"];
    if (covered.contains(meta["uid"].text())) continue;
    const Target volume{&Volume::info(), meta["namespace"].text(), meta["name"].text()};
    const Result<TransferRef> begun = co_await begin_transfer(client, volume, "move", {});
    if (begun) take(*begun);
    if (!begun) say_to_stderr(fmt::format("{} in {} stays: {}", volume.title(), volume.ns, begun.error().message));
    is_all_well &= begun.has_value();
  }
  co_await all_of(std::move(followers));
  if (!is_all_well)
    say_to_stderr(fmt::format("node/{} still has data. It goes on draining, until it is uncordoned.", node));
  co_return is_all_well ? exit_code::done : exit_code::done_in_part;
}

Exit run_volume_standby(Client& client, StandbyOptions options) {
  CO_TRY_LET(volume, volume_called(client, options.name));
  json::object policy;
  if (options.every > 0s) policy["every"] = format_duration(options.every);
  for (const auto& [field, value] : {std::pair("node", options.node), std::pair("maxPause", options.longest_pause),
                                     std::pair("failover", options.failover)}) {
    if (!value.empty()) policy[field] = value;
  }
  json::object patch;
  slot_at(patch, "spec.standby") = options.turns_off ? json::value(nullptr) : json::value(policy);
  CO_TRY_LET(reply, co_await client.send("PATCH", volume.path(), patch));
  CO_TRY_LET(patched, typed<Volume>(std::move(reply)));
  if (!patched->spec.standby) {
    say(volume.title() + " keeps no standby copy");
    co_return exit_code::done;
  }
  const StandbyPolicy& standby = *patched->spec.standby;
  say(fmt::format("{} keeps a standby copy, refreshed every {}; see: drover get volumes", volume.title(),
                  format_duration(standby.every)));
  if (standby.longest_pause == 0s)
    say_to_stderr("warning: with no pause the copy is of no one moment, and a database may not open from it");
  co_return exit_code::done;
}

}  // namespace drover
