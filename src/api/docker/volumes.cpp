#include "api/docker/volumes.hpp"

#include <algorithm>

#include "api/docker/containers/lookup.hpp"
#include "api/docker/filters.hpp"
#include "api/docker/routes.hpp"
#include "base/encoding.hpp"
#include "base/yielder.hpp"
#include "cluster/access/footprint.hpp"
#include "cluster/deletion.hpp"
#include "dispatcher/engines.hpp"
#include "state/indexes/volumes.hpp"
#include "wire/labels.hpp"

namespace drover::docker {
namespace {

/// On a Volume that a client knows by another name than the engine does.
constexpr const char* name_annotation = "drover.dev/docker-name";

bool has_own_names(const State& state, const Caller& caller) {
  const Quota* quota = state.quota_of(caller.ns);
  return !caller.ns.empty() &&
         (quota == nullptr || !(quota->spec.allow.engine_volumes || quota->spec.allow.privileged));
}

std::string public_name(const Call& call, const Volume& volume) {
  if (!has_own_names(call.state(), call.caller)) return volume.on_engine().engine_name;
  const std::string* name = lookup(volume.meta.annotations, name_annotation);
  return name == nullptr ? volume.meta.name : *name;
}

/// The Volumes that the caller sees, by the names that it knows them by.
std::multimap<std::string, std::shared_ptr<const Volume>> known_volumes(const Call& call) {
  std::multimap<std::string, std::shared_ptr<const Volume>> known;
  for (const ObjectPtr& object : call.state().list(Volume::info(), call.caller.ns)) {
    const auto volume = std::static_pointer_cast<const Volume>(object);
    if (volume->status.host_paths.empty()) known.emplace(public_name(call, *volume), volume);
  }
  return known;
}

json::object entry_of(const std::string& name, const Volume& volume) {
  const auto or_null = [](const Labels& map) { return map.empty() ? json::value() : json::value(string_map(map)); };
  return {{"Name", name},
          {"Driver", volume.spec.driver.empty() ? "local" : volume.spec.driver},
          {"Mountpoint", ""},
          {"CreatedAt", format_time(volume.meta.created)},
          {"Scope", "local"},
          {"Labels", or_null(volume.spec.labels)},
          {"Options", or_null(volume.spec.options)}};
}

json::object from_engine(json::object entry, const std::string& node) {
  const Labels own = users_labels(Peek(entry)["Labels"].texts());
  entry["Labels"] = own.empty() ? json::value() : json::value(string_map(own));
  object_at(entry, "Status")["Node"] = node;
  return entry;
}

/// What a name stands for: the records of it, and the engines' copies by node.
struct Sighting {
  std::string engine_name;
  std::vector<std::shared_ptr<const Volume>> records;
  NameMap<json::object> copies;
};

/// NODE/NAME picks one of several copies.
Task<Result<Sighting>> find_volume(const Call& call) {
  const auto halves = cut(call.subject, '/');
  const std::string only(halves ? halves->first : "");
  const std::string name(halves ? halves->second : call.subject);
  Sighting found{name};
  Strings nodes = call.caller.ns.empty() ? call.nodes.engines() : Strings();
  for (const auto& [known, volume] : known_volumes(call)) {
    if (known != name || (!only.empty() && volume->status.node != only)) continue;
    found.engine_name = volume->on_engine().engine_name;
    found.records.push_back(volume);
    call.touched.emplace(volume->meta.ns, qualified("volume", name));
    if (!volume->status.node.empty()) nodes = {volume->status.node};
  }
  if (!only.empty()) std::erase_if(nodes, [&](const std::string& node) { return node != only; });
  for (const auto& [node, answer] :
       co_await ask_each(call, nodes, {"GET", "/volumes/" + escape_segment(found.engine_name)})) {
    if (answer) found.copies[node] = Peek(*answer).members();
  }
  if (found.records.empty() && found.copies.empty())
    co_return fail(Code::not_found, "get {}: no such volume", printable(call.subject));
  co_return found;
}

Result<> forget_volumes(Transaction& transaction, const Sighting& found, const std::string& name) {
  for (const auto& record : found.records) {
    const auto* volume = transaction.state().get<Volume>(record->meta.ns, record->meta.name);
    if (volume == nullptr) continue;
    if (const Replica* user = transaction.state().user_of(*volume); user != nullptr && is_present(*user))
      return fail(Code::conflict, "remove {}: volume is in use - [{}]", name,
                  user->docker_id(
                      transaction.state().revision_of(*user).revision->spec.replica_template.containers.front().name));
    finish_deletion(transaction, *volume);
  }
  return {};
}

}  // namespace

Result<const Volume*> volume_for(Transaction& transaction, const Caller& caller, const std::string& ns,
                                 const std::string& name, VolumeSpec wanted) {
  const State& state = transaction.state();
  if (name.size() < 2 || check_data_key(name))
    return fail(Code::bad_request, "{} is not a volume's name: use two or more letters, digits and - _ .", quote(name));
  Volume fresh;
  fresh.meta = {short_name_from(name), ns};
  fresh.spec = std::move(wanted);
  if (has_own_names(state, caller)) {
    if (const auto* known = state.get<Volume>(ns, fresh.meta.name)) return known;
    if (fresh.meta.name != name) fresh.meta.annotations[name_annotation] = name;
  } else {
    fresh.spec.engine_name = name;
    for (const Volume* known : state.index<VolumeIndex>().called(name)) {
      if (known->meta.ns == ns) return known;
      // Another namespace knows the same data.
      if (fresh.status.node.empty())
        std::tie(fresh.spec, fresh.status.node, fresh.status.seen) =
            std::tuple(known->on_engine(), known->status.node, known->status.seen);
    }
    while (state.get<Volume>(ns, fresh.meta.name) != nullptr)
      fresh.meta.name = fmt::format("{}-{}", short_name_from(name), transaction.random().name_suffix());
  }
  ValidationErrors faults("volume", Source::user);
  check_engine_labels(fresh.spec.labels, faults);
  TRY(faults.result());
  TRY(check_reach(state, caller, fresh));
  const Volume& made = transaction.create(std::move(fresh));
  TRY(check_footprint(transaction, caller));
  return &made;
}

Task<std::vector<MeasuredVolume>> measured_volumes(const Call& call, const NameMap<json::value>& disks) {
  const auto known = known_volumes(call);
  // By NODE/ENGINE_NAME.
  NameMap<std::string> public_names;
  for (const auto& [name, volume] : known)
    public_names[qualified(volume->status.node, volume->on_engine().engine_name)] = name;

  std::vector<MeasuredVolume> all;
  std::set<std::string> on_engines;
  Yielder yielder(call.cluster.loop());
  for (const auto& [node, disk] : disks) {
    if (yielder.is_due()) co_await yielder.rest();
    for (const Peek copy : Peek(disk)["Volumes"].items()) {
      const std::string engine_name = copy["Name"].text();
      const std::string* name = lookup(public_names, qualified(node, engine_name));
      if (copy["Labels"][labels::uid].exists() || (name == nullptr && !call.caller.ns.empty())) continue;
      all.push_back({engine_name, node, from_engine(copy.members(), node)});
      if (name != nullptr) all.back().entry["Name"] = *name;
      on_engines.insert(engine_name);
    }
  }
  for (const auto& [name, volume] : known) {
    if (yielder.is_due()) co_await yielder.rest();
    if (!on_engines.insert(volume->on_engine().engine_name).second) continue;
    // To Docker's clients, -1 is a size that is not known.
    const bool is_out_of_sight = volume->status.seen && !disks.contains(volume->status.node);
    all.push_back({volume->on_engine().engine_name, "", entry_of(name, *volume)});
    all.back().entry["UsageData"] = json::object{{"Size", is_out_of_sight ? -1 : 0},
                                                 {"RefCount", call.state().user_of(*volume) == nullptr ? 0 : 1}};
  }
  co_return all;
}

Reply create_volume(Call& call) {
  CO_TRY_LET(body, call.body());
  const Peek given(body);
  const std::string name = given["Name"].text().empty() ? to_hex(secure_bytes(32)) : given["Name"].text();
  const std::string driver = given["Driver"].text();
  Transaction transaction(call.cluster);
  CO_TRY_LET(volume, volume_for(transaction, call.caller, call.usual_namespace(), name,
                                {.driver = driver == "local" ? "" : driver,
                                 .options = given["DriverOpts"].texts(),
                                 .labels = given["Labels"].texts()}));
  CO_TRY(transaction.commit());
  co_return reply_with(entry_of(name, *volume), 201);
}

Reply list_volumes(Call& call) {
  CO_TRY_LET(filters, Filters::of(call, "dangling driver label name"));
  const HttpRequest request{"GET", "/volumes", filters.query_without("")};
  NameMap<json::object> entries;
  std::set<std::string> answered;
  for (const auto& [node, answer] :
       co_await ask_each(call, call.caller.ns.empty() ? call.nodes.engines() : Strings(), request)) {
    if (!answer && answer.error().code == Code::bad_request) co_return Failure(answer.error());
    if (!answer) continue;
    answered.insert(node);
    for (const Peek volume : Peek(*answer)["Volumes"].items()) {
      if (!volume["Labels"][labels::uid].exists())
        entries.emplace(volume["Name"].text(), from_engine(volume.members(), node));
    }
  }
  for (const auto& [name, volume] : known_volumes(call)) {
    if (volume->status.seen && answered.contains(volume->status.node)) continue;
    const json::object entry = entry_of(name, *volume);
    const bool is_dangling = call.state().user_of(*volume) == nullptr;
    if (filters.passes_pattern("name", name) && filters.passes_labels(volume->spec.labels) &&
        filters.passes_exactly("driver", Peek(entry)["Driver"].text()) &&
        (filters.passes_exactly("dangling", is_dangling ? "true" : "false") ||
         filters.passes_exactly("dangling", is_dangling ? "1" : "0")))
      entries.emplace(name, entry);
  }
  json::array all;
  for (auto& [name, entry] : entries) all.emplace_back(std::move(entry));
  co_return reply_with(json::object{{"Volumes", all}, {"Warnings", nullptr}});
}

Reply inspect_volume(Call& call) {
  CO_TRY_LET(found, co_await find_volume(call));
  if (found.copies.empty()) co_return reply_with(entry_of(call.subject, *found.records.front()));
  json::object entry = from_engine(found.copies.begin()->second, found.copies.begin()->first);
  if (!found.records.empty()) entry["Name"] = public_name(call, *found.records.front());
  co_return reply_with(entry);
}

Reply remove_volume(Call& call) {
  const Result<Sighting> found = co_await find_volume(call);
  if (!found) co_return call.flag("force") ? Result<HttpResponse>(no_content()) : Failure(found.error());
  if (found->copies.size() > 1)
    co_return fail(Code::conflict, "{} nodes have a volume {}; say which to remove, as in {}/{}", found->copies.size(),
                   quote(call.subject), found->copies.begin()->first, call.subject);

  std::string node = found->copies.empty() ? "" : found->copies.begin()->first;
  {
    Transaction trial(call.cluster);
    for (const auto& record : found->records) {
      CO_TRY(check_reach(call.state(), call.caller, *record));
      if (call.state().get<Node>("", record->status.node) != nullptr &&
          !call.state().get<Node>("", record->status.node)->is_simulated())
        node = record->status.node;
    }
    CO_TRY(forget_volumes(trial, *found, call.subject));
  }
  if (!node.empty()) {
    const Result<json::value> removed =
        co_await ask(call, node, {"DELETE", "/volumes/" + escape_segment(found->engine_name)});
    if (!removed && removed.error().code != Code::not_found) co_return Failure(removed.error());
    co_await call.nodes.refresh(node);
  }
  Transaction transaction(call.cluster);
  CO_TRY(forget_volumes(transaction, *found, call.subject));
  CO_TRY(transaction.commit());
  co_return no_content();
}

}  // namespace drover::docker
