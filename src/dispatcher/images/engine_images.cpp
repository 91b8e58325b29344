#include "dispatcher/images/engine_images.hpp"

#include "dispatcher/engines.hpp"
#include "model/names.hpp"

namespace drover {
namespace {

constexpr Duration patience_with_engine = 10s;
/// Once a search has an answer, a node that hangs holds it up for no longer than this.
constexpr Duration patience_with_stragglers = 2s;
constexpr Duration patience_with_registry = 8s;
constexpr std::size_t most_reporting_nodes_searched = 64;
/// Nodes report their images a moment late, so this many are asked whatever they have reported.
constexpr std::size_t others_searched = 16;
constexpr std::size_t most_registry_tries = 3;
constexpr std::size_t most_architectures = 32;
constexpr std::size_t most_foreign_nodes_asked = 3;

Strings first_nodes(Strings nodes, std::size_t count) {
  nodes.resize(std::min(nodes.size(), count));
  return nodes;
}

}  // namespace

bool uses_containerd_store(const State& state, std::string_view node) {
  const auto* known = state.get<Node>("", node);
  const std::string* driver = known == nullptr ? nullptr : lookup(known->status.engine_labels, "storagedriver");
  // The engine gives its snapshotter's name there. Those for btrfs and zfs have the names of the classic drivers.
  return driver != nullptr && is_among(*driver, "overlayfs native stargz nydus erofs");
}

Task<Result<NodeImage>> EngineImages::inspect(std::string node, std::string image) const {
  const HttpRequest request{"GET", fmt::format("/images/{}/json", escape_segment(image))};
  CO_TRY_LET(reply, co_await with_timeout(patience_with_engine, docker::ask(engines_, node, request)));
  co_return NodeImage{node, architecture_of(state(), node), ImageFacts::of(Peek(reply))};
}

Task<Result<NodeImage>> EngineImages::image_of_container(std::string node, std::string container_id) const {
  const HttpRequest request{"GET", fmt::format("/containers/{}/json", escape_segment(container_id))};
  CO_TRY_LET(reply, co_await with_timeout(patience_with_engine, docker::ask(engines_, node, request)));
  co_return co_await inspect(node, Peek(reply)["Image"].text());
}

Task<EngineImages::Search> EngineImages::search(std::string image, std::string also_on) const {
  const Strings with_image = first_nodes(nodes().nodes_with_image(image), most_reporting_nodes_searched);
  std::set<std::string> asked(with_image.begin(), with_image.end());
  std::ranges::copy(first_nodes(nodes().engines(), others_searched), std::inserter(asked, asked.end()));
  if (!also_on.empty()) asked.insert(also_on);

  Search search;
  const auto ask_one = [&](std::string node) -> Task<> {
    Result<NodeImage> answer = co_await inspect(node, image);
    if (answer) search.found.push_back(std::move(*answer));
    if (!answer && answer.error().code == Code::not_found) search.lacking.push_back(std::move(node));
  };
  const auto until_answered = [&]() -> Task<> {
    do {
      co_await sleep(patience_with_stragglers);
    } while (search.found.empty() && (search.lacking.empty() || !with_image.empty()));
  };
  std::vector<Task<>> questions;
  std::ranges::transform(asked, std::back_inserter(questions), std::cref(ask_one));
  co_await first_of(all_of(std::move(questions)), until_answered());
  std::ranges::sort(search.found, {}, &NodeImage::node);
  co_return search;
}

Task<Result<Strings>> EngineImages::sources_for(std::string node, std::string image) const {
  Strings with_image = nodes().nodes_with_image(image);
  std::erase(with_image, node);
  if (with_image.empty()) co_return fail(Code::not_found, "{}", no_node_has_image);
  if (!can_be_pulled(image) && looks_like_image_id(image)) {
    const bool own_store = uses_containerd_store(state(), node);
    std::erase_if(with_image, [&](const std::string& one) { return uses_containerd_store(state(), one) != own_store; });
    if (with_image.empty())
      co_return fail(Code::failed, "{} has another image store, where the image has another id; name it by a tag",
                     node);
  }
  const std::string architecture = architecture_of(state(), node);
  Strings sources;
  std::ranges::copy_if(with_image, std::back_inserter(sources),
                       [&](const std::string& one) { return architecture_of(state(), one) == architecture; });
  if (!sources.empty()) co_return sources;
  // A node may hold an image that was built for another.
  Failure refusal = fail(Code::not_found, "{}", no_node_has_image);
  for (const std::string& source_node : first_nodes(with_image, most_foreign_nodes_asked)) {
    const Result<NodeImage> held = co_await inspect(source_node, image);
    if (!held) continue;
    if (runs_natively(architecture, held->facts.architecture)) co_return Strings(1, source_node);
    refusal = fail(Code::failed, "other nodes have it only for {}, which {} cannot run: it is {}",
                   printable(held->facts.architecture), node, architecture);
  }
  co_return refusal;
}

Strings EngineImages::nodes_for(std::string_view ns, const Strings& preferred) const {
  Strings all = nodes().engines();
  std::erase_if(all, [&](const std::string& name) { return !state().get<Node>("", name)->is_open_to(ns); });
  std::ranges::stable_partition(all, [&](const std::string& name) { return std::ranges::count(preferred, name) > 0; });
  return all;
}

Task<Result<json::value>> EngineImages::distribution_of(std::string node, std::string image, std::string login) const {
  HttpRequest request{"GET", fmt::format("/distribution/{}/json", escape_segment(image))};
  if (!login.empty()) request.headers.emplace_back("x-registry-auth", login);
  co_return co_await with_timeout(patience_with_registry, docker::ask(engines_, node, std::move(request)));
}

Task<Result<Strings>> EngineImages::architectures_in_registry(std::string node, std::string image,
                                                              std::string login) const {
  CO_TRY_LET(reply, co_await distribution_of(std::move(node), std::move(image), std::move(login)));
  std::set<std::string> found;
  for (const Peek platform : Peek(reply)["Platforms"].items()) {
    const std::string architecture = platform["architecture"].text();
    // The registry chooses these, and they are stored.
    if (platform["os"].text() == "linux" && !check_name(architecture) && found.size() < most_architectures)
      found.insert(architecture);
  }
  co_return Strings(found.begin(), found.end());
}

Task<Result<std::string>> EngineImages::ask_registry_from(std::string node, std::string image,
                                                          std::string login) const {
  CO_TRY_LET(reply, co_await distribution_of(node, std::move(image), std::move(login)));
  std::string digest = Peek(reply)["Descriptor"]["digest"].text();
  if (digest.empty()) co_return fail(Code::failed, "the engine of {} gave no digest", node);
  co_return digest;
}

Task<Result<std::string>> EngineImages::ask_registry(Strings nodes, std::string image, std::string login) const {
  if (nodes.empty()) co_return fail(Code::unavailable, "no node is connected that could ask its registry");
  Result<std::string> digest = co_await ask_registry_from(nodes.front(), image, login);
  if (digest) co_return digest;
  const auto try_from = [&](std::string node) -> Task<> {
    if (Result<std::string> answer = co_await ask_registry_from(std::move(node), image, login))
      digest = std::move(answer);
  };
  std::vector<Task<>> tries;
  for (std::size_t i = 1; i < std::min(nodes.size(), most_registry_tries); ++i) tries.push_back(try_from(nodes[i]));
  co_await all_of(std::move(tries));
  co_return digest;
}

Task<> EngineImages::add_tag(NodeImage image, std::string tag) const {
  lease(tag, ImageLeases::until_applied);
  if (std::ranges::count(image.facts.tags, tag) > 0) co_return;
  const HttpRequest request{"POST",
                            fmt::format("/images/{}/tag", escape_segment(image.facts.id)),
                            {{"repo", repository_of(tag)}, {"tag", std::string(split(tag, ':').back())}}};
  // If this fails, the node's agent still finds the image by its contents.
  if (co_await with_timeout(patience_with_engine, docker::ask(engines_, image.node, request)))
    co_await nodes().refresh(image.node);
}

void EngineImages::lease(const std::string& name, Duration term) const {
  nodes().image_leases().take(name, cluster().loop().uptime() + term);
}

Task<Result<std::set<std::string>>> EngineImages::ids_on(std::string node) const {
  CO_TRY_LET(images, co_await docker::ask(engines_, std::move(node), {"GET", "/images/json", {{"all", "true"}}}));
  std::set<std::string> ids;
  for (const Peek image : Peek(images).items()) ids.insert(image["Id"].text());
  co_return ids;
}

Task<> EngineImages::own(std::string node, std::string image) const {
  // If this fails, the image is taken for someone else's, and stays.
  if (nodes().collectable_images_on(node) != nullptr)
    (void)co_await nodes().attach(std::move(node), {.purpose = wire::Purpose::own_image, .image = std::move(image)});
}

}  // namespace drover
