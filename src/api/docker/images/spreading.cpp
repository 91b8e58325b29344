#include "api/docker/images/spreading.hpp"

#include <algorithm>

#include "base/relay.hpp"
#include "dispatcher/engines.hpp"
#include "dispatcher/images/engine_images.hpp"

namespace drover::docker {
namespace {

/// Ids cannot tell, since they differ between image stores.
bool is_same_build(const ImageFacts& one, const ImageFacts& other) {
  return one.contents == other.contents && one.built == other.built;
}

/// A node of another architecture keeps the image that it can run under the tag.
bool is_own_variant(const State& state, const std::string& node, const ImageFacts& held, const NodeImage& wanted) {
  const std::string architecture = architecture_of(state, node);
  return architecture != wanted.architecture && held.architecture != wanted.facts.architecture &&
         runs_natively(architecture, held.architecture);
}

/// Gives every node that has the tag the image that it now means on `source`. Returns complaints.
Task<Strings> spread_tag(const Call& call, const std::string& tag, const std::string& source) {
  const EngineImages engines(call.cluster, call.nodes);
  const Result<NodeImage> wanted = co_await engines.inspect(source, tag);
  if (!wanted) co_return Strings(1, fmt::format("cannot read {} on {}: {}", tag, source, wanted.error().message));
  Strings complaints;
  for (const auto& [node, answer] :
       co_await ask_each(call, call.nodes.nodes_with_image(tag), {"GET", image_path(tag, "json")})) {
    if (!answer) continue;
    const ImageFacts held = ImageFacts::of(Peek(*answer));
    if (is_same_build(held, wanted->facts) || is_own_variant(call.state(), node, held, *wanted)) continue;
    const Result<> copied = co_await copy_image(call, tag, source, node);
    const Result<NodeImage> now = co_await engines.inspect(node, tag);
    if (!now || now->facts.contents != wanted->facts.contents)
      complaints.push_back(
          fmt::format("{} still has an older {}{}", node, tag, copied ? "" : ": " + copied.error().message));
    co_await call.nodes.refresh(node);
  }
  co_return complaints;
}

/// A node's last report may still list an image that was just removed on its engine. Asks the listed nodes in turn,
/// until one has the image, and has each that lacks it report again.
Task<> refresh_stale_reports(const Call& call, const std::string& image) {
  const EngineImages engines(call.cluster, call.nodes);
  for (const std::string& node : call.nodes.nodes_with_image(image)) {
    const Result<NodeImage> held = co_await engines.inspect(node, image);
    if (held || held.error().code != Code::not_found) co_return;
    co_await call.nodes.refresh(node);
  }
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

std::string image_path(std::string_view image, std::string_view action) {
  return fmt::format("/images/{}{}{}", escape_segment(image), action.empty() ? "" : "/", action);
}

Task<Result<Strings>> holders_of(const Call& call, const std::string& image) {
  co_await refresh_stale_reports(call, image);
  if (call.nodes.nodes_with_image(image).empty()) co_await refresh_nodes(call.nodes, call.nodes.engines());
  Strings with_image = call.nodes.nodes_with_image(image);
  if (with_image.empty()) co_return fail(Code::not_found, "No such image: {}", printable(image));
  co_return with_image;
}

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

std::string tag_named_by(const Pairs& query) {
  const std::string name = query.get("fromImage").empty() ? query.get("repo") : query.get("fromImage");
  const std::string tag = query.get("tag");
  return name.empty()
             ? ""
             : listed_image_name(
                   tag.empty() ? name : fmt::format("{}{}{}", name, tag.starts_with("sha256:") ? '@' : ':', tag));
}

Task<Result<>> spread_changes(const Call& call, const std::string& node, const Labels& before) {
  co_await call.nodes.refresh(node);
  CO_TRY_LET(after, co_await tags_on(call, node));
  Strings complaints;
  for (const auto& [tag, id] : after) {
    const std::string* was = lookup(before, tag);
    if (was == nullptr || *was != id || tag == tag_named_by(call.request.query))
      std::ranges::copy(co_await spread_tag(call, tag, node), std::back_inserter(complaints));
  }
  if (!complaints.empty()) co_return fail(Code::failed, "{}", join(complaints, "; "));
  co_return {};
}

Task<Result<>> bring_base_images(const Call& call, const std::string& builder) {
  for (const std::string& image : call.request.query.all("baseImage")) {
    const Strings with_image = (co_await holders_of(call, image)).value_or(Strings());
    const EngineImages engines(call.cluster, call.nodes);
    engines.lease(listed_image_name(image), ImageLeases::until_applied);
    if (std::ranges::count(with_image, builder) > 0) continue;
    // If no node has one that the builder can run, it pulls its own.
    if (const Result<Strings> sources = co_await engines.sources_for(builder, image))
      CO_TRY(co_await copy_image(call, image, sources->front(), builder));
  }
  co_return {};
}

Task<NameMap<std::string>> other_ids_of(const Call& call, std::string node, std::string id) {
  NameMap<std::string> ids;
  const Result<NodeImage> image = co_await EngineImages(call.cluster, call.nodes).inspect(node, id);
  if (!image) co_return ids;
  for (const std::string& tag : image->facts.tags) {
    for (const auto& [source_node, answer] :
         co_await ask_each(call, call.nodes.nodes_with_image(tag), {"GET", image_path(tag, "json")})) {
      if (!answer) continue;
      const ImageFacts held = ImageFacts::of(Peek(*answer));
      if (held.id != image->facts.id && is_same_build(held, image->facts)) ids[source_node] = held.id;
    }
  }
  co_return ids;
}

std::string MergedImages::add(const json::object& image, bool is_in_containerd_store) {
  const Peek given(image);
  Strings builds;
  for (const Peek tag : given["RepoTags"].items()) {
    if (!tag.text().starts_with("<none>"))
      builds.push_back(fmt::format("{} {}", tag.text(), given["Created"].integer()));
  }
  const std::string id = given["Id"].text();
  const std::string* shown = lookup(shown_ids_, id);
  for (const std::string& build : builds) {
    const std::string* twin = lookup(shown_ids_, build);
    if (shown == nullptr && twin != nullptr && entries_.at(*twin).is_in_containerd_store != is_in_containerd_store)
      shown = twin;
  }
  std::string key = shown == nullptr ? id : *shown;
  shown_ids_.emplace(id, key);
  for (const std::string& build : builds) shown_ids_.emplace(build, key);
  merge_names(entries_.try_emplace(key, Entry{image, is_in_containerd_store}).first->second.image, given);
  return key;
}

json::array MergedImages::list() const {
  json::array all;
  for (const auto& [id, entry] : entries_) all.emplace_back(entry.image);
  std::ranges::stable_sort(all, std::greater(),
                           [](const json::value& image) { return Peek(image)["Created"].integer(); });
  return all;
}

}  // namespace drover::docker
