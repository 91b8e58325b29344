#include "api/rest/actions/volume_data.hpp"

#include "api/common/status.hpp"
#include "cluster/rebinding.hpp"
#include "cluster/stale_copies.hpp"
#include "dispatcher/engines.hpp"
#include "state/volume_groups.hpp"
#include "state/volume_location.hpp"
#include "wire/upload.hpp"

namespace drover {
namespace {

constexpr std::size_t most_paths = 20'000;
constexpr std::size_t largest_survey = 8U << 20U;
constexpr std::int64_t first_protocol_with_updates = 3;

Result<HttpResponse> serve_rebind(const Call& call, const Volume& volume) {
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

/// The node is known to have no such Docker volume, so whatever it has next is no stale copy.
Task<Result<>> note_copy_is_gone(Cluster& cluster, std::string engine_name, std::string node) {
  co_await cluster.until_writable();
  Transaction transaction(cluster);
  forget_stale_copy(transaction, engine_name, node);
  co_return transaction.commit();
}

Task<Result<HttpResponse>> serve_discard(const Call& call, Dispatcher& nodes, const Volume& volume, std::string node) {
  const std::string engine_name = volume.on_engine().engine_name;
  if (const Strings& stale = stale_copies_of(call.cluster.state(), engine_name); std::ranges::count(stale, node) == 0)
    co_return fail(Code::conflict, "{} has no stale copy of {}{}", node, volume.title(),
                   stale.empty() ? "" : "; there is one on " + join_some(stale));
  const docker::Engines engines{call.cluster, nodes};
  const Result<json::value> removed =
      co_await docker::ask(engines, node, {"DELETE", "/volumes/" + escape_segment(engine_name)});
  if (!removed && removed.error().code != Code::not_found) co_return Failure(removed.error());
  co_await nodes.refresh(node);
  CO_TRY(co_await note_copy_is_gone(call.cluster, engine_name, node));
  co_return json_response("{}");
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

Result<wire::Attach> request_for(const Call& call, const Volume& volume, const Node& node) {
  using enum wire::Purpose;
  static const NameMap<wire::Purpose> purposes{{"export", export_volume},
                                               {"import", import_volume},
                                               {"survey", survey_volume},
                                               {"update", update_volume},
                                               {"erase", erase_from_volume}};
  wire::Attach request{.purpose = purposes.at(call.subresource), .volume = volume.on_engine()};
  if (request.purpose >= survey_volume && node.status.protocol() < first_protocol_with_updates)
    return fail(Code::conflict, "the agent of {} is of an earlier release; upgrade it", node.meta.name);
  if (request.purpose == survey_volume || request.purpose == erase_from_volume) {
    TRY_LET(paths, paths_in(call));
    request.paths = std::move(paths);
  }
  return request;
}

Task<Result<HttpResponse>> read_survey(Stream& tunnel) {
  CO_TRY_LET(text, co_await read_to_end(tunnel, largest_survey));
  CO_TRY_LET(reply, parse_json_object(text));
  if (reply.contains("error")) co_return fail(Code::failed, "{}", Peek(reply)["error"].text());
  co_return json_response(to_json(reply));
}

}  // namespace

Task<Result<HttpResponse>> serve_volume_data(const Call& call, Dispatcher& nodes) {
  CO_TRY(authorize(call.caller, Verb::write, Volume::info(), call.ns, call.name));
  CO_TRY_LET(object, call.target());
  const Volume& volume = *object->as<Volume>();
  const std::string name = call.request.query.get("node").empty() ? volume.status.node : call.request.query.get("node");
  // A project may read the data that it was handed, but not what has the same name on another node.
  if (call.subresource != "export" || name != volume.status.node)
    CO_TRY(check_reach(call.cluster.state(), call.caller, *object));
  if (call.subresource == "rebind") co_return serve_rebind(call, volume);
  CO_TRY(call.allow_only({"node"}));
  if (!volume.status.host_paths.empty())
    co_return fail(Code::conflict, "{} stands for {}, which is not Drover's to copy; copy it yourself, then rebind",
                   volume.title(), join_some(volume.status.host_paths));
  if (name.empty()) co_return fail(Code::bad_request, "{} is on no node yet; name one with --node", volume.title());
  const auto* node = call.cluster.state().get<Node>("", name);
  if (node == nullptr) co_return not_found(Node::info(), "", name);
  if (call.subresource == "discard") co_return co_await serve_discard(call, nodes, volume, name);
  const bool is_upload = is_among(call.subresource, "import update");
  if (is_upload) CO_TRY(call.expect_upgrade(wire::upload_protocol));
  CO_TRY_LET(request, request_for(call, volume, *node));
  CO_TRY_LET(tunnel, co_await nodes.attach(name, std::move(request)));
  if (call.subresource == "import")
    CO_TRY(co_await note_copy_is_gone(call.cluster, volume.on_engine().engine_name, name));
  if (is_upload) co_return upgrade_response(wire::upload_protocol, std::move(tunnel));
  if (call.subresource == "survey") co_return co_await read_survey(*tunnel);
  if (call.subresource == "erase") co_return json_response("{}");
  co_return HttpResponse{200, {{"content-type", "application/x-tar"}}, {}, std::move(tunnel)};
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
