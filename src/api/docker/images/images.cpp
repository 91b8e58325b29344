#include <algorithm>

#include "api/docker/images/access.hpp"
#include "api/docker/images/arrivals.hpp"
#include "api/docker/images/spreading.hpp"
#include "api/docker/routes.hpp"
#include "base/relay.hpp"
#include "controllers/images/access.hpp"
#include "dispatcher/engines.hpp"

namespace drover::docker {
namespace {

/// Passes on the progress of a pull, a build or a load. What an admin builds or loads with `docker` may be the only
/// copy, so it is never collected. `apply` marks its builds with `collect`.
Task<Result<>> follow_arrival(const Call& call, bool pulls, ImageArrivals arrivals, Stream& progress, Stream& client) {
  if (call.action == "build" && call.request.query.get("collect") == "true") {
    Result<> followed = co_await arrivals.follow_build(progress, client);
    co_await arrivals.own_built();
    co_return followed;
  }
  CO_TRY(co_await copy_leaving_open(progress, client));
  if (pulls) co_await arrivals.own_pulled(tag_named_by(call.request.query));
  co_return {};
}

}  // namespace

Reply list_images(Call& call) {
  MergedImages merged;
  for (const auto& [node, answer] :
       co_await ask_each(call, call.nodes.engines(), {"GET", "/images/json", call.request.query})) {
    if (!answer && answer.error().code != Code::unavailable && answer.error().code != Code::not_found)
      co_return Failure(answer.error());
    for (const Peek image : answer ? Peek(*answer).items() : std::vector<Peek>()) {
      if (is_pause_image(image)) continue;
      if (const std::optional<json::object> shown = as_shown_to_caller(call, image))
        merged.add(*shown, uses_containerd_store(call.state(), node));
    }
  }
  co_return reply_with(merged.list());
}

Reply inspect_image(Call& call) {
  const Result<Strings> with_image = co_await holders_of(call, call.subject);
  // If none has it, any engine says so in its own words.
  const Result<std::string> node = with_image ? with_image->front() : any_engine(call);
  if (!node) co_return Failure(with_image.error());
  if (!co_await may_caller_use(call, call.subject))
    co_return fail(Code::not_found, "No such image: {}", printable(call.subject));
  co_return co_await pass_on(call, *node, image_path(call.subject, "json"));
}

Reply bring_image(Call& call) {
  const bool pulls = call.action == "create" && !call.request.query.get("fromImage").empty();
  // Images are the whole cluster's, and a pull can make a tag mean only what its registry says.
  CO_TRY(pulls ? authorize(call.caller, Verb::write, Replica::info(), call.caller.ns, "")
               : require_admin(call.caller, "load an image"));
  const Strings with_image = call.nodes.nodes_with_image(tag_named_by(call.request.query));
  CO_TRY_LET(node, with_image.empty() ? any_engine(call) : with_image.front());
  if (pulls) CO_TRY(co_await prepare_pull(call, node, tag_named_by(call.request.query)));
  CO_TRY_LET(arrivals, co_await ImageArrivals::watch({call.cluster, call.nodes}, node));
  CO_TRY_LET(before, co_await tags_on(call, node));
  CO_TRY_LET(reply, co_await pass_on(call, node, call.action == "build" ? "/build" : "/images/" + call.action));
  if (reply.status >= 400) co_return std::move(reply);

  call.request.upload = nullptr;
  const std::shared_ptr<Stream> progress = std::move(reply.stream);
  reply.stream = produced_by(call.cluster.loop(),
                             [call, node, pulls, before, arrivals, progress,
                              start = std::exchange(reply.body, {})](Stream& client) -> Task<Result<>> {
                               CO_TRY(progress ? co_await follow_arrival(call, pulls, arrivals, *progress, client)
                                               : co_await client.write(start));
                               if (pulls) CO_TRY(co_await finish_pull(call, node, tag_named_by(call.request.query)));
                               const Result<> spread = co_await spread_changes(call, node, before);
                               if (spread) co_return {};
                               co_return co_await client.write(error_in_progress(spread.error()));
                             });
  co_return std::move(reply);
}

Reply tag_image(Call& call) {
  CO_TRY_LET(with_image, co_await holders_of(call, call.subject));
  // This is how `apply` says which namespace it has built an image for.
  if (const std::string ns = call.request.query.get("namespace"), tag = tag_named_by(call.request.query);
      !ns.empty() && is_built_image(tag)) {
    EngineImages(call.cluster, call.nodes).lease(tag, ImageLeases::until_applied);
    CO_TRY(co_await grant_image(call.cluster, ns, tag));
  }
  CO_TRY_LET(before, co_await tags_on(call, with_image.front()));
  CO_TRY(co_await ask(call, with_image.front(), {"POST", image_path(call.subject, "tag"), call.request.query}));
  CO_TRY(co_await spread_changes(call, with_image.front(), before));
  co_return HttpResponse{201};
}

Reply remove_image(Call& call) {
  co_await refresh_nodes(call.nodes, call.nodes.engines());
  CO_TRY_LET(with_image, co_await holders_of(call, call.subject));
  NameMap<std::string> other_ids;
  if (looks_like_image_id(call.subject)) other_ids = co_await other_ids_of(call, with_image.front(), call.subject);
  NameMap<Result<json::value>> answers =
      co_await ask_each(call, with_image, {"DELETE", image_path(call.subject), call.request.query});
  for (const auto& [node, id] : other_ids) {
    if (answers.contains(node)) continue;
    answers.merge(co_await ask_each(call, Strings(1, node), {"DELETE", image_path(id), call.request.query}));
    with_image.push_back(node);
  }
  co_await refresh_nodes(call.nodes, with_image);
  json::array removals;
  bool is_kept = false;
  const auto is_deletion = [](Peek removal) { return removal["Deleted"].exists(); };
  for (const auto& [node, answer] : answers) {
    if (!answer) co_return with_image.size() == 1 ? Failure(answer.error()) : while_doing("on " + node, answer.error());
    for (const Peek removal : Peek(*answer).items()) {
      if (std::ranges::count(removals, json::value(removal.members())) == 0) removals.emplace_back(removal.members());
    }
    is_kept |= std::ranges::none_of(Peek(*answer).items(), is_deletion);
  }
  // To the client the cluster is one engine, which still has the image if any node has.
  if (is_kept)
    removals.erase(std::remove_if(removals.begin(), removals.end(),
                                  [&](const json::value& removal) { return is_deletion(Peek(removal)); }),
                   removals.end());
  co_return reply_with(removals);
}

}  // namespace drover::docker
