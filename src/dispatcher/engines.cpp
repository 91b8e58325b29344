#include "dispatcher/engines.hpp"

#include <algorithm>

#include "base/relay.hpp"

namespace drover::docker {
namespace {

constexpr std::size_t most_asked_at_once = 64;
constexpr std::size_t largest_reply = 256U << 20U;

Task<Result<std::string>> whole_body(HttpResponse& response) {
  if (!response.stream) co_return std::move(response.body);
  co_return co_await read_to_end(*response.stream, largest_reply);
}

Task<> in_turn(Semaphore& turns, std::function<Task<>()> work) {
  Semaphore::Turn turn(turns);
  co_await turn.wait();
  co_await work();
}

Task<> for_each_node(const Strings& nodes, std::function<Task<>(const std::string&)> work) {
  Semaphore turns(most_asked_at_once);
  std::vector<Task<>> all;
  all.reserve(nodes.size());
  for (const std::string& node : nodes) all.push_back(in_turn(turns, [&] { return work(node); }));
  co_await all_of(std::move(all));
}

}  // namespace

std::int64_t version_with(const State& state, const std::string& node) {
  const auto* known = state.get<Node>("", node);
  const auto halves = known == nullptr ? std::nullopt : cut(known->status.engine_api, '.');
  return std::min(api_version, halves ? parse_integer(halves->second).value_or(api_version) : api_version);
}

Reply pass_to(Dispatcher& nodes, const State& state, std::string node, HttpRequest request) {
  request.path = fmt::format("/v1.{}{}", version_with(state, node), request.path);
  Result<StreamPtr> tunnel = co_await nodes.attach(node, {.purpose = wire::Purpose::engine});
  if (!tunnel) co_return fail(Code::unavailable, "cannot reach the engine of {}: {}", node, tunnel.error().message);
  const bool wants_head_only = request.method == "HEAD";
  CO_TRY_LET(response, co_await send_request(std::move(*tunnel), std::move(request)));
  if (wants_head_only)
    response.stream = produced_by(co_await CurrentLoop(), [](Stream& /*nothing*/) -> Task<Result<>> { co_return {}; });
  std::erase_if(response.headers,
                [](const auto& header) { return header.first == "api-version" || header.first == "server"; });
  co_return co_await for_relaying(std::move(response));
}

Task<Result<HttpResponse>> accepted(Result<HttpResponse> reply) {
  if (!reply || reply->status < 400) co_return std::move(reply);
  CO_TRY_LET(text, co_await whole_body(*reply));
  const std::string words = Peek(parse_json(text).value_or(nullptr))["message"].text();
  static const std::map<int, Code> codes{
      {400, Code::bad_request}, {403, Code::forbidden}, {404, Code::not_found}, {409, Code::conflict}};
  const Code* code = lookup(codes, reply->status);
  co_return fail(code == nullptr ? Code::failed : *code, "{}", words.empty() ? trim(text) : words);
}

Task<Result<json::value>> ask(const Engines& engines, std::string node, HttpRequest request) {
  if (!request.body.empty()) request.headers.emplace_back("content-type", "application/json");
  CO_TRY_LET(response,
             co_await accepted(co_await pass_to(engines.nodes, engines.state(), std::move(node), std::move(request))));
  CO_TRY_LET(text, co_await whole_body(response));
  co_return trim(text).empty() ? json::value() : parse_json(text);
}

Task<NameMap<Result<json::value>>> ask_each(const Engines& engines, Strings nodes, HttpRequest request,
                                            Duration patience) {
  NameMap<Result<json::value>> answers;
  co_await for_each_node(nodes, [&](const std::string& node) -> Task<> {
    answers.emplace(node, co_await with_timeout(patience, ask(engines, node, request)));
  });
  co_return answers;
}

Strings ready_engines(const Engines& engines) {
  Strings nodes = engines.nodes.engines();
  std::erase_if(nodes, [&](const std::string& node) { return !engines.state().get<Node>("", node)->is_ready(); });
  return nodes;
}

Task<> refresh_nodes(Dispatcher& nodes, Strings which) {
  co_await for_each_node(which, [&](const std::string& node) { return nodes.refresh(node); });
}

Result<std::string> any_engine(const Engines& engines) {
  const Strings all = engines.nodes.engines();
  if (all.empty()) return fail(Code::unavailable, "no node with a real engine is connected");
  return std::ranges::min(all, {}, [&](const std::string& name) {
    const Node& node = *engines.state().get<Node>("", name);
    return std::pair(node.lacks(DockerFeature::builds), node.status.identity.joined);
  });
}

}  // namespace drover::docker
