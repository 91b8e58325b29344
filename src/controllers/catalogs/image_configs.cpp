#include "controllers/catalogs/image_configs.hpp"

#include "dispatcher/engines.hpp"

namespace drover {
namespace {

Task<Result<json::object>> config_on(Dispatcher& nodes, const State& state, std::string node, std::string image) {
  CO_TRY_LET(reply, co_await docker::accepted(co_await docker::pass_to(
                        nodes, state, node, {"GET", fmt::format("/images/{}/json", escape_segment(image))})));
  CO_TRY_LET(text, reply.stream ? co_await read_to_end(*reply.stream, largest_object) : reply.body);
  CO_TRY_LET(whole, parse_json_object(text));
  // An empty object would mean that no node has the image.
  co_return Peek(whole)["Config"].members().empty() ? json::object{{"Volumes", nullptr}}
                                                    : Peek(whole)["Config"].members();
}

Task<json::object> ask_nodes(Dispatcher& nodes, const State& state, std::string image) {
  const Strings with_image = nodes.nodes_with_image(listed_image_name(image));
  for (const std::string& node : std::span(with_image).first(std::min<std::size_t>(with_image.size(), 3))) {
    if (Result<json::object> config = co_await with_timeout(5s, config_on(nodes, state, node, image)))
      co_return std::move(*config);
  }
  co_return json::object();
}

}  // namespace

catalog::Installer::AskNodes images_on(Dispatcher& nodes, const State& state) {
  return [&nodes, &state](std::string image) { return ask_nodes(nodes, state, std::move(image)); };
}

}  // namespace drover
