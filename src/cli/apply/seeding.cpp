#include "cli/apply/seeding.hpp"

#include "api/common/status.hpp"
#include "base/encoding.hpp"
#include "cli/output.hpp"
#include "model/config.hpp"
#include "wire/upload.hpp"

namespace drover {
namespace {

constexpr const char* record_key = "record.json";
constexpr const char* seed_label = "dev.drover.seed";
constexpr const char* apply_route = "/apis/drover.dev/v1/apply";

/// A Secret, since the hash of a short file tells what is in it.
Target record_target(const Seed& seed) { return {&Secret::info(), seed.ns, seed.volume + ".seed"}; }

Failure refuse_conflict(const Seed& seed, std::string_view cause, std::string_view overwriting) {
  return fail(Code::conflict,
              "{}: {}; nothing was changed. Add --bind-conflicts keep to leave the Volume {} as it is, or "
              "--bind-conflicts overwrite to {}",
              seed.place, cause, seed.volume, overwriting);
}

std::string quoted_list(Strings paths) {
  std::ranges::transform(paths, paths.begin(), quote);
  return join_some(paths, 5);
}

void label_containers(const Seed& seed, const SeedRecord& record, std::map<json::object*, std::string>& digests) {
  for (const Seed::Mount& mount : seed.mounts)
    digests[&container_in(*mount.owner, mount.container)] += record.digest_below(mount.sub_path);
}

}  // namespace

Task<Result<std::optional<SeedRecord>>> Seeder::fetch_record(const Seed& seed) {
  const Result<json::object> secret = co_await client_.get(record_target(seed));
  if (!secret && secret.error().code == Code::not_found) co_return std::nullopt;
  if (!secret) co_return Failure(secret.error());
  co_return decode<SeedRecord>(from_base64(Peek(*secret)["data"][record_key].text()).value_or(""),
                               record_target(seed).title());
}

/// For a tree of which no file by file record can be had.
Result<> Seeder::plan_whole_update(Step& step, LocalTree now) const {
  const Seed& seed = *step.seed;
  if (seed.is_writable && choice_ == OnConflict::refuse)
    return refuse_conflict(seed,
                           fmt::format("{} may differ from its Volume, and they cannot be compared file by file",
                                       conversion_.environment.shown(seed.source)),
                           "copy all the files over it");
  if (!seed.is_writable || choice_ == OnConflict::overwrite) step.copied = std::move(now.entries);
  step.record = std::move(now.record);
  step.has_new_record = true;
  return {};
}

Task<Result<>> Seeder::plan_update(Step& step, const SeedRecord& before, LocalTree now) {
  const Seed& seed = *step.seed;
  const Strings paths = changed_paths(before, now.record);
  if (paths.empty()) co_return {};
  CO_TRY_LET(survey, co_await client_.send("POST", step.target().path() + "/survey", {{"paths", string_list(paths)}},
                                           {{"node", step.node}}));
  SeedChanges changes = sort_changes(before, now, Peek(survey)["fingerprints"].texts(), seed.is_writable);
  const std::string source = conversion_.environment.shown(seed.source);
  if (choice_ == OnConflict::refuse && !changes.clashing.empty())
    co_return refuse_conflict(
        seed, fmt::format("{} has changed both here and in its Volume, at {}", source, quoted_list(changes.clashing)),
        "replace those there");
  if (choice_ == OnConflict::refuse && !changes.orphaned.empty())
    co_return refuse_conflict(
        seed, fmt::format("{} no longer has {}, which its Volume still has", source, quoted_list(changes.orphaned)),
        "delete those there");

  step.record = std::move(now.record);
  step.has_new_record = true;
  Strings kept = before.kept;
  if (choice_ == OnConflict::overwrite) {
    std::ranges::copy(changes.clashing, std::back_inserter(changes.copied));
    std::ranges::copy(changes.orphaned, std::back_inserter(changes.erased));
  } else {
    std::ranges::copy(changes.orphaned, std::back_inserter(kept));
  }
  // Files that belong together, as a database's do, must not be half of one side and half of the other.
  if (choice_ == OnConflict::keep && !changes.clashing.empty()) {
    step.passed_over = std::exchange(changes.copied, {});
    std::ranges::copy(changes.clashing, std::back_inserter(step.passed_over));
    std::ranges::copy(std::exchange(changes.erased, {}), std::back_inserter(kept));
  }
  for (const std::string& path : kept) {
    if (step.record.files.emplace(path, before.files.at(path)).second) step.record.kept.push_back(path);
  }
  const std::set<std::string> copied(changes.copied.begin(), changes.copied.end());
  std::ranges::copy_if(now.entries, std::back_inserter(step.copied),
                       [&](const DiskEntry& entry) { return copied.contains(entry.name); });
  // What is in a folder goes before the folder.
  step.erased = std::move(changes.erased);
  std::ranges::sort(step.erased, std::greater());
  co_return {};
}

Task<Result<Seeder::Step>> Seeder::plan_one(const Seed& seed, Peek volume) {
  Step step{&seed, volume["node"].text(), !volume["exists"].is_true()};
  Result<LocalTree> now = scan_seed(seed);
  if (!now) co_return while_doing(seed.place, now.error());
  // A simulated node has no disk to copy to.
  if (volume["simulated"].is_true()) co_return step;
  if (step.is_first) {
    if (now->entries.empty() && seed.is_file)
      co_return fail(Code::invalid, "{}: {} does not exist", seed.place, seed.source);
    if (step.node.empty() && !now->entries.empty())
      co_return fail(Code::conflict, "{}: no ready node can take the Volume {}; nothing was changed", seed.place,
                     seed.volume);
    // An empty record says of a volume that the containers make that nothing in it came from here.
    step.copied = std::move(now->entries);
    step.record = std::move(now->record);
    step.has_new_record = true;
    co_return step;
  }
  CO_TRY_LET(stored, co_await fetch_record(seed));
  step.record = stored.value_or(SeedRecord());
  const SeedRecord before = step.record;
  if (now->is_blank() || (!before.digest.empty() && before.digest == now->record.digest)) co_return step;
  const bool can_compare = stored && before.digest.empty() && now->record.digest.empty();
  CO_TRY(can_compare ? co_await plan_update(step, before, std::move(*now)) : plan_whole_update(step, std::move(*now)));
  co_return step;
}

Task<Result<>> Seeder::plan(Peek volumes) {
  steps_.clear();
  std::map<json::object*, std::string> digests;
  for (const Seed& seed : conversion_.seeds) {
    CO_TRY_LET(step, co_await plan_one(seed, volumes[qualified(seed.ns, seed.volume)]));
    label_containers(seed, step.record, digests);
    steps_.push_back(std::move(step));
  }
  for (const auto& [container, digest] : digests) {
    if (!digest.empty()) object_in(*container, "docker.Labels")[seed_label] = short_hash(digest, 12);
  }
  co_return {};
}

/// Empty if there is nothing to tell.
std::string Seeder::summary_of(const Step& step, bool is_dry_run) const {
  const auto is_file = [](const DiskEntry& entry) { return entry.header.type != FileHeader::Type::folder; };
  Strings parts;
  if (!step.copied.empty()) {
    parts.push_back(fmt::format("{} {} from {}", is_dry_run ? "would get" : "gets",
                                counted(std::ranges::count_if(step.copied, is_file), "file"),
                                conversion_.environment.shown(step.seed->source)));
  }
  if (!step.erased.empty())
    parts.push_back(fmt::format("{} {}", is_dry_run ? "would lose" : "loses", quoted_list(step.erased)));
  if (!step.passed_over.empty()) parts.push_back("keeps its own " + quoted_list(step.passed_over));
  return parts.empty() ? "" : fmt::format("{} on {} {}", step.target().title(), step.node, join(parts, ", and "));
}

void Seeder::print_dry_run() const {
  for (const Step& step : steps_) {
    if (const std::string summary = summary_of(step, true); !summary.empty()) say(summary + " (dry run)");
  }
}

Task<Result<>> Seeder::copy(const Step& step) {
  HttpRequest request{"POST", step.target().path() + (step.is_first ? "/import" : "/update"), {{"node", step.node}}};
  request.headers = upgrade_headers(wire::upload_protocol);
  CO_TRY_LET(connection, co_await client_.open(std::move(request)));
  TarProducer archive(step.copied);
  co_return co_await wire::send_upload(*connection, [&]() -> Task<Result<std::string>> { co_return archive.next(); });
}

/// Makes the Volume ahead of the rest of the files, so that no replica can start on it before it is whole.
Task<Result<>> Seeder::fill(const Step& step) {
  json::array items;
  for (const Document& document : conversion_.documents) {
    const bool is_its_own = document.kind() == Volume::info().name && document.name() == step.seed->volume;
    if (is_its_own || (document.kind() == Namespace::info().name && document.name() == step.seed->ns))
      items.emplace_back(document.body);
  }
  CO_TRY_LET(reply, co_await client_.send("POST", apply_route, {{"items", items}}, {{"namespace", client_.ns()}}));
  const auto is_new_volume = [](Peek result) {
    return result["kind"].text() == Volume::info().name && result["outcome"].text() == "created";
  };
  if (std::ranges::any_of(Peek(reply)["results"].items(), is_new_volume)) made_.push_back(step.target());
  if (!step.is_first || step.copied.empty()) co_return {};
  CO_TRY(co_await copy(step));
  // The node may not have reported the volume yet.
  CO_TRY(co_await client_.send("POST", step.target().path() + "/rebind", {}, {{"node", step.node}, {"empty", "true"}}));
  co_return {};
}

Task<Result<>> Seeder::store_record(const Step& step) {
  CO_TRY_LET(volume, co_await client_.get(step.target()));
  const json::object owner{{"apiVersion", Volume::info().api_version()},
                           {"kind", Volume::info().name},
                           {"name", step.seed->volume},
                           {"uid", Peek(volume)["metadata"]["uid"].text()}};
  json::object secret{{"apiVersion", Secret::info().api_version()}, {"kind", Secret::info().name}};
  slot_at(secret, "metadata.name") = record_target(*step.seed).name;
  append_at(secret, "metadata.ownerReferences", owner);
  object_at(secret, "stringData")[record_key] = encode(step.record);
  CO_TRY(
      co_await client_.send("POST", apply_route, {{"items", json::array(1, secret)}}, {{"namespace", step.seed->ns}}));
  co_return {};
}

Task<Result<>> Seeder::carry_out() {
  for (const Step& step : steps_) {
    if (!step.has_new_record) continue;
    if (const std::string summary = summary_of(step, false); !summary.empty()) say(summary);
    Result<> done = co_await fill(step);
    if (done && !step.erased.empty()) {
      const json::object body{{"paths", string_list(step.erased)}};
      done = (co_await client_.send("POST", step.target().path() + "/erase", body, {{"node", step.node}}))
                 .map([](const json::object& /*reply*/) {});
    }
    if (done && !step.is_first && !step.copied.empty()) done = co_await copy(step);
    if (done) done = co_await store_record(step);
    if (!done)
      co_return while_doing(fmt::format("{}: cannot copy {} into its Volume, so nothing was applied", step.seed->place,
                                        conversion_.environment.shown(step.seed->source)),
                            done.error());
  }
  co_return {};
}

Task<> Seeder::discard_new_volumes() {
  for (const Target& volume : std::exchange(made_, {}))
    (void)co_await client_.call({"DELETE", volume.path(), {{"data", "true"}}});
}

}  // namespace drover
