#include <algorithm>

#include "api/docker/engines.hpp"
#include "api/docker/image_access.hpp"
#include "api/docker/image_arrivals.hpp"
#include "api/docker/routes.hpp"
#include "api/images/access.hpp"
#include "base/relay.hpp"

namespace drover::docker {
namespace {

std::string image_path(std::string_view image, std::string_view action = {}) {
  return fmt::format("/images/{}{}{}", escape_segment(image), action.empty() ? "" : "/", action);
}

/// An error if there are none.
Task<Result<Strings>> holders_of(const Call& call, const std::string& image) {
  if (call.nodes.holders_of_image(image).empty()) co_await refresh_nodes(call.nodes, call.nodes.engines());
  Strings holders = call.nodes.holders_of_image(image);
  if (holders.empty()) co_return fail(Code::not_found, "No such image: {}", printable(image));
  co_return holders;
}

/// The ids by tag.
Task<Result<Labels>> tags_on(const Call& call, const std::string& node) {
  CO_TRY_LET(images, co_await ask(call, node, {"GET", "/images/json"}));
  Labels ids;
  for (const Peek image : Peek(images).items()) {
    for (const Peek tag : image["RepoTags"].items()) ids[tag.text()] = image["Id"].text();
  }
  std::erase_if(ids, [](const auto& entry) { return entry.first == "<none>:<none>" || is_pinned_name(entry.first); });
  co_return ids;
}

Task<Result<>> copy_image(const Call& call, const std::string& tag, const std::string& from, const std::string& to) {
  CO_TRY_LET(saved, co_await call.nodes.attach(from, {.purpose = wire::Purpose::image, .image = tag}));
  CO_TRY_LET(reply, co_await accepted(co_await pass_to(
                        call.nodes, call.state(), to,
                        {"POST", "/images/load", {}, {{"content-type", "application/x-tar"}}, {}, saved.get()})));
  if (reply.stream) co_await drain(*reply.stream);
  co_return {};
}

/// A tag must mean one image, so every node that has it gets the one that it now means on `source`.
Task<Result<>> spread_tag(const Call& call, const std::string& tag, const std::string& id, const std::string& source) {
  const HttpRequest request{"GET", image_path(tag, "json")};
  for (const auto& [node, answer] : co_await ask_each(call, call.nodes.holders_of_image(tag), request)) {
    if (!answer || Peek(*answer)["Id"].text() == id) continue;
    CO_TRY_LET(wanted, co_await ask(call, source, request));
    const Result<> copied = co_await copy_image(call, tag, source, node);
    const Result<json::value> now = co_await ask(call, node, request);
    // The copy has another id if the two engines have different image stores.
    if (!now || ImageFacts::of(Peek(*now)).contents != ImageFacts::of(Peek(wanted)).contents)
      co_return fail(Code::failed, "{} still has an older {}{}{}", node, tag, copied ? "" : ": ",
                     copied ? "" : copied.error().message);
    co_await call.nodes.refresh(node);
  }
  co_return {};
}

/// To a build the cluster is one engine too, so the node that builds gets the base images that only others have.
Task<Result<>> bring_base_images(const Call& call, const std::string& builder) {
  for (const std::string& image : call.request.query.all("baseImage")) {
    const Strings holders = (co_await holders_of(call, image)).value_or(Strings());
    EngineImages(call.cluster, call.nodes).lease(listed_image_name(image), ImageLeases::until_applied);
    if (!holders.empty() && std::ranges::count(holders, builder) == 0)
      CO_TRY(co_await copy_image(call, image, holders.front(), builder));
  }
  co_return {};
}

/// The tag that a pull, an import or a tagging names. Empty for a load.
std::string tag_named_by(const Pairs& query) {
  const std::string name = query.get("fromImage").empty() ? query.get("repo") : query.get("fromImage");
  const std::string tag = query.get("tag");
  return name.empty()
             ? ""
             : listed_image_name(
                   tag.empty() ? name : fmt::format("{}{}{}", name, tag.starts_with("sha256:") ? '@' : ':', tag));
}

/// After something has changed the tags on `node`, which were `before`.
Task<Result<>> spread_changes(const Call& call, const std::string& node, const Labels& before) {
  co_await call.nodes.refresh(node);
  CO_TRY_LET(after, co_await tags_on(call, node));
  for (const auto& [tag, id] : after) {
    const std::string* was = lookup(before, tag);
    if (was == nullptr || *was != id || tag == tag_named_by(call.request.query))
      CO_TRY(co_await spread_tag(call, tag, id, node));
  }
  co_return {};
}

/// Passes on the progress of a pull, a build or a load. What an admin builds or loads with `docker` may be the only
/// copy, so it is never collected. `apply` marks its builds with `collect`.
Task<Result<>> follow_arrival(const Call& call, bool pulls, ImageArrivals arrivals, Stream& progress, Stream& client) {
  if (call.action == "build" && call.request.query.get("collect") == "true") {
    Result<> followed = co_await arrivals.follow_build(progress, client);
    co_await arrivals.own_built();
    co_return followed;
  }
  CO_TRY(co_await pour(progress, client));
  if (pulls) co_await arrivals.own_pulled(tag_named_by(call.request.query));
  co_return {};
}

void merge_names(json::object& into, Peek other) {
  for (const char* field : {"RepoTags", "RepoDigests"}) {
    std::set<std::string> names;
    for (const Peek side : {Peek(into), other}) {
      for (const Peek name : side[field].items()) names.insert(name.text());
    }
    if (names.size() > 1) std::erase_if(names, [](const std::string& name) { return name.starts_with("<none>"); });
    if (!names.empty()) into[field] = string_list({names.begin(), names.end()});
  }
}

}  // namespace

Reply list_images(Call& call) {
  NameMap<json::object> by_id;
  for (const auto& [node, answer] :
       co_await ask_each(call, call.nodes.engines(), {"GET", "/images/json", call.request.query})) {
    if (!answer && answer.error().code != Code::unavailable && answer.error().code != Code::not_found)
      co_return Failure(answer.error());
    for (const Peek image : answer ? Peek(*answer).items() : std::vector<Peek>()) {
      const auto is_pause = [](Peek tag) { return tag.text().starts_with("drover-pause:"); };
      if (std::ranges::any_of(image["RepoTags"].items(), is_pause)) continue;
      if (const std::optional<json::object> shown = as_shown_to_caller(call, image))
        merge_names(by_id.emplace(image["Id"].text(), *shown).first->second, Peek(*shown));
    }
  }
  json::array all;
  for (auto& [id, image] : by_id) all.emplace_back(std::move(image));
  std::ranges::stable_sort(all, std::greater(),
                           [](const json::value& image) { return Peek(image)["Created"].integer(); });
  co_return reply_with(all);
}

Reply inspect_image(Call& call) {
  const Result<Strings> holders = co_await holders_of(call, call.subject);
  // If none has it, any engine says so in its own words.
  const Result<std::string> node = holders ? holders->front() : any_engine(call);
  if (!node) co_return Failure(holders.error());
  if (!co_await may_caller_use(call, call.subject))
    co_return fail(Code::not_found, "No such image: {}", printable(call.subject));
  co_return co_await pass_on(call, *node, image_path(call.subject, "json"));
}

Reply bring_image(Call& call) {
  const bool pulls = call.action == "create" && !call.request.query.get("fromImage").empty();
  // Images are the whole cluster's, and a pull can make a tag mean only what its registry says.
  CO_TRY(pulls ? authorize(call.caller, Verb::write, Replica::info(), call.caller.ns, "")
               : require_admin(call.caller, call.action == "build" ? "build an image" : "load an image"));
  const Strings holders = call.nodes.holders_of_image(tag_named_by(call.request.query));
  CO_TRY_LET(node, holders.empty() ? any_engine(call) : holders.front());
  if (pulls) CO_TRY(co_await prepare_pull(call, node, tag_named_by(call.request.query)));
  CO_TRY_LET(arrivals, co_await ImageArrivals::watch({call.cluster, call.nodes}, node));
  if (call.action == "build") CO_TRY(co_await bring_base_images(call, node));
  CO_TRY_LET(before, co_await tags_on(call, node));
  CO_TRY_LET(reply, co_await pass_on(call, node, call.action == "build" ? "/build" : "/images/" + call.action));
  if (reply.status >= 400) co_return std::move(reply);

  call.request.upload = nullptr;
  const std::shared_ptr<Stream> progress = std::move(reply.stream);
  reply.stream =
      produced_by(call.cluster.loop(),
                  [call, node, pulls, before, arrivals, progress,
                   start = std::exchange(reply.body, {})](Stream& client) -> Task<Result<>> {
                    CO_TRY(progress ? co_await follow_arrival(call, pulls, arrivals, *progress, client)
                                    : co_await client.write(start));
                    if (pulls) CO_TRY(co_await finish_pull(call, node, tag_named_by(call.request.query)));
                    const Result<> spread = co_await spread_changes(call, node, before);
                    if (spread) co_return {};
                    co_return co_await client.write(
                        to_json(json::object{{"error", spread.error().message},
                                             {"errorDetail", json::object{{"message", spread.error().message}}}}) +
                        "\r\n");
                  });
  co_return std::move(reply);
}

Reply tag_image(Call& call) {
  CO_TRY(require_admin(call.caller, "tag an image"));
  CO_TRY_LET(holders, co_await holders_of(call, call.subject));
  // This is how `apply` says which namespace it has built an image for.
  if (const std::string ns = call.request.query.get("namespace"), tag = tag_named_by(call.request.query);
      !ns.empty() && is_built_image(tag)) {
    EngineImages(call.cluster, call.nodes).lease(tag, ImageLeases::until_applied);
    CO_TRY(co_await grant_image(call.cluster, ns, tag));
  }
  CO_TRY_LET(before, co_await tags_on(call, holders.front()));
  CO_TRY(co_await ask(call, holders.front(), {"POST", image_path(call.subject, "tag"), call.request.query}));
  CO_TRY(co_await spread_changes(call, holders.front(), before));
  co_return HttpResponse{201};
}

Reply remove_image(Call& call) {
  CO_TRY(require_admin(call.caller, "remove an image"));
  co_await refresh_nodes(call.nodes, call.nodes.engines());
  CO_TRY_LET(holders, co_await holders_of(call, call.subject));
  const NameMap<Result<json::value>> answers =
      co_await ask_each(call, holders, {"DELETE", image_path(call.subject), call.request.query});
  co_await refresh_nodes(call.nodes, holders);
  json::array deeds;
  bool is_kept = false;
  const auto is_deletion = [](Peek deed) { return deed["Deleted"].exists(); };
  for (const auto& [node, answer] : answers) {
    if (!answer) co_return holders.size() == 1 ? Failure(answer.error()) : while_doing("on " + node, answer.error());
    for (const Peek deed : Peek(*answer).items()) {
      if (std::ranges::count(deeds, json::value(deed.members())) == 0) deeds.emplace_back(deed.members());
    }
    is_kept |= std::ranges::none_of(Peek(*answer).items(), is_deletion);
  }
  // To the client the cluster is one engine, which still has the image if any node has.
  if (is_kept)
    deeds.erase(
        std::remove_if(deeds.begin(), deeds.end(), [&](const json::value& deed) { return is_deletion(Peek(deed)); }),
        deeds.end());
  co_return reply_with(deeds);
}

}  // namespace drover::docker
