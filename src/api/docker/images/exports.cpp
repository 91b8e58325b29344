// `docker push` and `docker save`. An engine takes a repository with no tag to mean all its tags, among them Drover's
// own and other namespaces'. So each name is worked out here, and the engine is given only exact ones.

#include <algorithm>

#include "api/docker/images/access.hpp"
#include "api/docker/images/arrivals.hpp"
#include "api/docker/images/spreading.hpp"
#include "api/docker/routes.hpp"
#include "base/relay.hpp"
#include "base/yielder.hpp"
#include "dispatcher/engines.hpp"
#include "state/private_images.hpp"

namespace drover::docker {
namespace {

constexpr std::size_t most_saved_names = 1000;

bool has_tag(std::string_view name) { return cut(split(name, '/').back(), ':').has_value(); }

/// The tags on the nodes that `name` stands for, and that the caller may use.
Task<Strings> tags_meant_by(const Call& call, std::string name) {
  const std::string listed = listed_image_name(name);
  const std::string start = repository_of(name) + ":";
  const auto is_meant = [&](const std::string& tag) {
    if (has_tag(name)) return tag == listed;
    return tag.starts_with(start) && repository_of(tag) + ":" == start && !is_built_image(tag);
  };
  std::set<std::string> tags;
  Yielder yielder(call.cluster.loop());
  for (const std::string& node : call.nodes.engines()) {
    if (yielder.is_due()) co_await yielder.rest();
    std::ranges::copy_if(call.nodes.images_on(node), std::inserter(tags, tags.end()), is_meant);
  }
  std::erase_if(tags, [&](const std::string& tag) {
    // The nodes report ids and digests in the same list.
    if (tag.starts_with("sha256:") || cut(tag, '@') || is_pinned_name(tag)) return true;
    return !call.caller.ns.empty() && !may_use_cached_image(call.state(), call.caller.ns, tag, {.tags = {tag}});
  });
  co_return Strings(tags.begin(), tags.end());
}

/// The whole id of the image that an id, its start or a digest stands for, if the caller may use that image.
Task<Result<std::string>> id_meant_by(const Call& call, std::string name) {
  const Failure unknown = fail(Code::not_found, "No such image: {}", printable(name));
  if (!looks_like_image_id(name) && digest_named_by(name).empty()) co_return unknown;
  const std::vector<NodeImage> found = (co_await EngineImages(call.cluster, call.nodes).search(name)).found;
  if (found.empty()) co_return unknown;
  const ImageFacts& facts = found.front().facts;
  if (!call.caller.ns.empty() && !may_use_cached_image(call.state(), call.caller.ns, name, facts)) co_return unknown;
  co_return facts.id;
}

/// The nodes that have an image's name, by what it means on them.
struct Copies {
  /// The nodes with the image that was built last, which is the one that the name stands for.
  Strings latest;
  /// The nodes with an older image, or one for another architecture.
  Strings others;
};

/// Fails if a node cannot say, since that node may have the latest.
Task<Result<Copies>> copies_of(const Call& call, std::string image) {
  CO_TRY_LET(with_image, co_await holders_of(call, image));
  NameMap<ImageFacts> held;
  for (const auto& [node, answer] : co_await ask_each(call, with_image, {"GET", image_path(image, "json")})) {
    if (answer) held.emplace(node, ImageFacts::of(Peek(*answer)));
    if (!answer && answer.error().code != Code::not_found)
      co_return while_doing(fmt::format("reading {} on {}", image, node), answer.error());
  }
  if (held.empty()) co_return fail(Code::not_found, "No such image: {}", printable(image));
  const auto newest = std::ranges::max_element(held, {}, [](const auto& entry) { return entry.second.built; });
  Copies copies;
  for (const auto& [node, facts] : held) {
    Strings& group = facts.contents == newest->second.contents ? copies.latest : copies.others;
    group.push_back(node);
  }
  co_return copies;
}

/// Whether the name means the right image on the node, or will after a copy.
bool can_export_from(const State& state, const std::string& node, const std::string& image, const Copies& copies) {
  if (std::ranges::count(copies.others, node) > 0) return false;
  // A copy into the other image store gets another id.
  return !image.starts_with("sha256:") ||
         uses_containerd_store(state, node) == uses_containerd_store(state, copies.latest.front());
}

/// Brings the images together on the node that lacks the fewest, and gives that node.
Task<Result<std::string>> gather_images(const Call& call, Strings images, bool is_for_push) {
  const EngineImages engines(call.cluster, call.nodes);
  Strings nodes = call.caller.ns.empty() ? call.nodes.engines() : engines.nodes_for(call.caller.ns);
  if (nodes.empty()) co_return fail(Code::unavailable, "no node with a real engine is connected");
  if (is_for_push)
    std::erase_if(
        nodes, [&](const std::string& one) { return call.state().get<Node>("", one)->lacks(DockerFeature::builds); });
  if (nodes.empty()) co_return fail(Code::not_allowed, "a push needs a node with Docker");
  NameMap<Strings> sources;
  NameMap<std::int64_t> held;
  for (const std::string& image : images) {
    if (sources.contains(image)) continue;
    CO_TRY_LET(copies, co_await copies_of(call, image));
    std::erase_if(nodes, [&](const std::string& one) { return !can_export_from(call.state(), one, image, copies); });
    if (nodes.empty())
      co_return fail(Code::conflict,
                     "no node can take {}: each has another image under one of the names, or another image store; "
                     "name images by their tags, and one at a time",
                     image);
    for (const std::string& source_node : copies.latest) ++held[source_node];
    sources[image] = std::move(copies.latest);
  }
  std::string node = *std::ranges::max_element(nodes, {}, [&](const std::string& one) { return held[one]; });
  if (held[node] == std::ssize(sources)) co_return node;

  CO_TRY_LET(arrivals, co_await ImageArrivals::watch(engines, node));
  for (const auto& [image, with_image] : sources) {
    if (std::ranges::count(with_image, node) > 0) continue;
    CO_TRY(co_await copy_image(call, image, with_image.front(), node));
    co_await arrivals.own_pulled(image);
  }
  co_await call.nodes.refresh(node);
  co_return node;
}

Task<Result<>> push_tag(Call call, std::string tag, Stream& client) {
  CO_TRY_LET(node, co_await gather_images(call, Strings(1, tag), true));
  std::erase_if(call.request.query, [](const auto& parameter) { return parameter.first == "tag"; });
  call.request.query.emplace_back("tag", split(tag, ':').back());
  const std::string path = fmt::format("/images/{}/push", escape_segment(repository_of(tag)));
  CO_TRY_LET(reply, co_await accepted(co_await pass_on(call, node, path)));
  CO_TRY(reply.stream ? co_await copy_leaving_open(*reply.stream, client) : co_await client.write(reply.body));
  // The image now has a digest.
  co_await call.nodes.refresh(node);
  co_return {};
}

}  // namespace

Reply push_image(Call& call) {
  const std::string repository = repository_of(call.subject);
  const std::string wanted = call.request.query.get("tag");
  const std::string name = wanted.empty() ? call.subject : fmt::format("{}:{}", repository, wanted);
  co_await refresh_nodes(call.nodes, call.nodes.engines());
  const Strings tags = co_await tags_meant_by(call, name);
  if (tags.empty())
    co_return fail(Code::not_found, "An image does not exist locally with the tag: {}", printable(repository));
  CO_TRY(co_await check_registry_address(call, registry_of(tags.front())));
  CO_TRY(add_namespace_login(call, tags.front()));

  const auto push_all = [call, tags](Stream& client) -> Task<Result<>> {
    for (const std::string& tag : tags) {
      if (const Result<> pushed = co_await push_tag(call, tag, client); !pushed)
        co_return co_await client.write(error_in_progress(pushed.error()));
    }
    co_return {};
  };
  co_return HttpResponse{200, {{"content-type", "application/json"}}, {}, produced_by(call.cluster.loop(), push_all)};
}

Reply save_images(Call& call) {
  const Strings names = call.subject.empty() ? call.request.query.all("names") : Strings(1, call.subject);
  if (names.empty() || names.size() > most_saved_names)
    co_return fail(Code::bad_request, "name from 1 to {} images", most_saved_names);
  co_await refresh_nodes(call.nodes, call.nodes.engines());
  Strings images;
  for (const std::string& name : names) {
    const Strings tags = co_await tags_meant_by(call, name);
    images.insert(images.end(), tags.begin(), tags.end());
    if (tags.empty()) {
      CO_TRY_LET(id, co_await id_meant_by(call, name));
      images.push_back(std::move(id));
    }
    co_await yield();
  }
  CO_TRY_LET(node, co_await gather_images(call, images, false));
  HttpRequest request{"GET", "/images/get"};
  for (const std::string& image : images) request.query.emplace_back("names", image);
  co_return co_await pass_to(call.nodes, call.state(), node, std::move(request));
}

}  // namespace drover::docker
