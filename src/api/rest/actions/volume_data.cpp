#include "api/rest/actions/volume_data.hpp"

#include "api/common/status.hpp"
#include "cluster/volumes/rebinding.hpp"
#include "cluster/volumes/stale_copies.hpp"
#include "dispatcher/engines.hpp"
#include "state/volume_groups.hpp"
#include "state/volume_location.hpp"
#include "wire/upload.hpp"

namespace drover {
namespace {

constexpr std::size_t most_paths = 20'000;
constexpr std::size_t largest_survey = 8U << 20U;

/// The node is known to have no such Docker volume, so whatever it has next is no stale copy.
Task<Result<>> note_copy_is_gone(Cluster& cluster, std::string engine_name, std::string node) {
  co_await cluster.until_writable();
  Transaction transaction(cluster);
  forget_stale_copy(transaction, engine_name, node);
  co_return transaction.commit();
}

Result<Strings> paths_in(const Call& call) {
  TRY_LET(body, call.body());
  const std::vector<Peek> given = Peek(body)["paths"].items();
  if (body.size() != 1 || given.empty() || given.size() > most_paths)
    return fail(Code::bad_request, R"(send {{"paths": [PATH, ...]}}, with 1 to {} paths)", most_paths);
  Strings paths;
  for (const Peek path : given) {
    if (const FieldError objection = check_inner_path(path.text())) return fail(Code::bad_request, "{}", *objection);
    paths.push_back(path.text());
  }
  return paths;
}

/// A Volume's files on one node: the one that the parameter `node` names, or else the Volume's own.
struct VolumeCopy {
  std::shared_ptr<const Volume> volume;
  std::string node;
};

/// `use` is what the caller would do with the files.
Result<VolumeCopy> copy_named_by(const Call& call, Verb use) {
  const State& state = call.cluster.state();
  TRY(authorize(call.caller, Verb::write, Volume::info(), call.ns, call.name));
  TRY_LET(object, call.target());
  const auto volume = std::static_pointer_cast<const Volume>(object);
  const std::string asked = call.request.query.get("node");
  const std::string node = asked.empty() ? volume->status.node : asked;
  // A project may read the data that it was handed, but not what has the same name on another node.
  if (use == Verb::write || node != volume->status.node) TRY(check_reach(state, call.caller, *volume));
  TRY(call.allow_only({"node"}));
  if (use == Verb::write) TRY(check_not_in_transfer(state, *volume));
  if (!volume->status.host_paths.empty())
    return fail(Code::conflict, "{} stands for {}, which is not Drover's to copy; copy it yourself, then rebind",
                volume->title(), join_some(volume->status.host_paths));
  if (node.empty()) return fail(Code::bad_request, "{} is on no node yet; name one with --node", volume->title());
  if (state.get<Node>("", node) == nullptr) return not_found(Node::info(), "", node);
  return VolumeCopy{volume, node};
}

Task<Result<StreamPtr>> open_copy(const Call& call, const VolumeCopy& copy, wire::Purpose purpose, Strings paths = {}) {
  return call.backends.nodes.attach(
      copy.node, {.purpose = purpose, .volume = copy.volume->on_engine(), .paths = std::move(paths)});
}

}  // namespace

Result<HttpResponse> serve_volume_rebind(const Call& call) {
  TRY_LET(object, call.target());
  const Volume& volume = *object->as<Volume>();
  TRY(check_reach(call.cluster.state(), call.caller, volume));
  TRY(call.allow_only({"node", "empty", "dryRun"}));
  TRY_LET(may_be_empty, call.flag("empty"));
  TRY_LET(dry_run, call.is_dry_run());
  const std::string node = call.request.query.get("node");
  const bool was_stale = !may_be_empty && has_stale_copy(call.cluster.state(), volume.on_engine().engine_name, node);
  Transaction transaction(call.cluster);
  TRY(rebind_volume(transaction, volume, node, may_be_empty ? Contents::may_be_empty : Contents::must_be_there));
  if (!dry_run) TRY(transaction.commit());
  HttpResponse reply = json_response(object_text(*call.target().value()));
  if (was_stale)
    reply.headers.emplace_back(
        "warning",
        fmt::format(R"(299 - "the copy on {} was stale: it lacks what was written since the volume left it")", node));
  return reply;
}

Task<Result<HttpResponse>> serve_volume_export(const Call& call) {
  CO_TRY_LET(copy, copy_named_by(call, Verb::read));
  CO_TRY_LET(tunnel, co_await open_copy(call, copy, wire::Purpose::export_volume));
  co_return HttpResponse{200, {{"content-type", "application/x-tar"}}, {}, std::move(tunnel)};
}

Task<Result<HttpResponse>> serve_volume_import(const Call& call) {
  CO_TRY_LET(copy, copy_named_by(call, Verb::write));
  CO_TRY(call.expect_upgrade(wire::upload_protocol));
  CO_TRY_LET(tunnel, co_await open_copy(call, copy, wire::Purpose::import_volume));
  CO_TRY(co_await note_copy_is_gone(call.cluster, copy.volume->on_engine().engine_name, copy.node));
  co_return upgrade_response(wire::upload_protocol, std::move(tunnel));
}

Task<Result<HttpResponse>> serve_volume_update(const Call& call) {
  CO_TRY_LET(copy, copy_named_by(call, Verb::write));
  CO_TRY(call.expect_upgrade(wire::upload_protocol));
  CO_TRY_LET(tunnel, co_await open_copy(call, copy, wire::Purpose::update_volume));
  co_return upgrade_response(wire::upload_protocol, std::move(tunnel));
}

Task<Result<HttpResponse>> serve_volume_survey(const Call& call) {
  CO_TRY_LET(copy, copy_named_by(call, Verb::write));
  CO_TRY_LET(paths, paths_in(call));
  CO_TRY_LET(tunnel, co_await open_copy(call, copy, wire::Purpose::survey_volume, std::move(paths)));
  CO_TRY_LET(text, co_await read_to_end(*tunnel, largest_survey));
  CO_TRY_LET(reply, parse_json_object(text));
  if (reply.contains("error")) co_return fail(Code::failed, "{}", Peek(reply)["error"].text());
  co_return json_response(to_json(reply));
}

Task<Result<HttpResponse>> serve_volume_erase(const Call& call) {
  CO_TRY_LET(copy, copy_named_by(call, Verb::write));
  CO_TRY_LET(paths, paths_in(call));
  CO_TRY(co_await open_copy(call, copy, wire::Purpose::erase_from_volume, std::move(paths)));
  co_return json_response("{}");
}

Task<Result<HttpResponse>> serve_volume_discard(const Call& call) {
  CO_TRY_LET(copy, copy_named_by(call, Verb::write));
  const std::string engine_name = copy.volume->on_engine().engine_name;
  if (const Strings& stale = stale_copies_of(call.cluster.state(), engine_name);
      std::ranges::count(stale, copy.node) == 0)
    co_return fail(Code::conflict, "{} has no stale copy of {}{}", copy.node, copy.volume->title(),
                   stale.empty() ? "" : "; there is one on " + join_some(stale));
  const docker::Engines engines{call.cluster, call.backends.nodes};
  const Result<json::value> removed =
      co_await docker::ask(engines, copy.node, {"DELETE", "/volumes/" + escape_segment(engine_name)});
  if (!removed && removed.error().code != Code::not_found) co_return Failure(removed.error());
  co_await engines.nodes.refresh(copy.node);
  CO_TRY(co_await note_copy_is_gone(call.cluster, engine_name, copy.node));
  co_return json_response("{}");
}

json::object volume_places(const State& state, const std::vector<Admitted>& applied) {
  json::object places;
  for (const Admitted& admitted : applied) {
    if (admitted.object->as<Volume>() == nullptr) continue;
    const Metadata& meta = admitted.object->meta;
    VolumeLocation place = locate_volume(state, meta.ns, meta.name);
    if (place.node.empty() && place.objection.empty()) {
      const NodeView* best = VolumeGroup(state, meta.ns, {meta.name}).best_node();
      if (best != nullptr) place.node = best->name;
    }
    places[qualified(meta.ns, meta.name)] = {{"node", place.node}, {"exists", place.exists}};
    if (const auto* node = state.get<Node>("", place.node); node != nullptr && node->is_simulated())
      object_at(places, qualified(meta.ns, meta.name))["simulated"] = true;
  }
  return places;
}

}  // namespace drover
