#include "api/docker/images/arrivals.hpp"

namespace drover::docker {
namespace {

constexpr std::size_t short_id_digits = 12;

std::string short_id_of(std::string_view id) { return std::string(split(id, ':').back().substr(0, short_id_digits)); }

}  // namespace

Task<Result<ImageArrivals>> ImageArrivals::watch(EngineImages engines, std::string node) {
  CO_TRY_LET(before, co_await engines.ids_on(node));
  co_return ImageArrivals(engines, std::move(node), std::move(before));
}

Task<Result<>> ImageArrivals::follow_build(Stream& progress, Stream& client) {
  constexpr std::string_view arrow = "---> ";
  StreamReader reader(progress);
  while (true) {
    CO_TRY_LET(line, co_await reader.line());
    if (!line) co_return {};
    const json::value message = parse_json(*line).value_or(json::value());
    const std::string text(trim(Peek(message)["stream"].text()));
    if (text.starts_with(arrow) && text.size() == arrow.size() + short_id_digits)
      told_.insert(text.substr(arrow.size()));
    if (Peek(message)["aux"]["ID"].exists()) note_built(Peek(message)["aux"]["ID"].text());
    CO_TRY(co_await client.write(*line + "\n"));
  }
}

void ImageArrivals::note_built(std::string_view id) { told_.insert(short_id_of(id)); }

Task<> ImageArrivals::own_built() const {
  for (const std::string& id : (co_await engines_.ids_on(node_)).value_or(std::set<std::string>())) {
    if (before_.contains(id) || !told_.contains(short_id_of(id))) continue;
    engines_.lease(id, ImageLeases::until_run);
    co_await engines_.own(node_, id);
  }
}

Task<> ImageArrivals::own_pulled(std::string image) const {
  engines_.lease(image, ImageLeases::until_run);
  const Result<NodeImage> pulled = co_await engines_.inspect(node_, image);
  if (pulled && !before_.contains(pulled->facts.id)) co_await engines_.own(node_, pulled->facts.id);
}

}  // namespace drover::docker
