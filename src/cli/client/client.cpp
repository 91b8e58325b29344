#include "cli/client/client.hpp"

#include <unistd.h>

#include <filesystem>

#include "api/common/status.hpp"
#include "base/waiting.hpp"
#include "cli/client/contexts.hpp"
#include "io/files.hpp"
#include "io/process.hpp"
#include "io/socket.hpp"
#include "model/definition.hpp"
#include "model/token.hpp"
#include "server/data_folder.hpp"

namespace drover {
namespace {

Task<Result<json::object>> read_object_reply(Stream& reply) {
  CO_TRY_LET(text, co_await read_to_end(reply, std::numeric_limits<std::uint32_t>::max()));
  Result<json::object> object = parse_json_object(text);
  if (!object) co_return fail(Code::failed, "the server's answer makes no sense: {}", object.error().message);
  co_return object;
}

}  // namespace

std::string Target::path() const {
  return kind->path(escape_segment(ns)) + (name.empty() ? "" : "/" + escape_segment(name));
}

Pairs table_headers() { return {{"accept", "application/json;as=Table;v=v1;g=meta.k8s.io"}}; }

std::string cell_of(Peek table, std::string_view column) {
  const std::vector<Peek> columns = table["columnDefinitions"].items();
  const std::size_t index =
      std::ranges::find(columns, column, [](Peek one) { return one["name"].text(); }) - columns.begin();
  const std::vector<Peek> rows = table["rows"].items();
  const std::vector<Peek> cells = rows.empty() ? rows : rows.front()["cells"].items();
  return index < cells.size() ? cells[index].text() : "";
}

Result<std::unique_ptr<Client>> Client::locate(std::string host, std::string ns) {
  if (const FieldError objection = ns.empty() ? std::nullopt : check_short_name(ns))
    return fail(Code::bad_request, "--namespace: {}", *objection);
  if (host.empty()) host = environment_variable("DROVER_HOST").value_or("");
  std::string token = environment_variable("DROVER_TOKEN").value_or("");
  const bool is_socket = host.starts_with("unix:") || host.starts_with('/');
  TRY_LET(contexts, is_socket ? Contexts() : Contexts::load());
  if (is_socket || (host.empty() && contexts.current.empty())) {
    TRY_LET(path, socket_path_of(host.empty() ? local_server() : host));
    return std::make_unique<Client>(path, std::move(token), std::move(ns));
  }
  const Context* saved = lookup(contexts.all, host.empty() ? contexts.current : host);
  for (const auto& [name, context] : contexts.all) {
    const std::string known = with_learned(context.servers, context.learned);
    if (saved == nullptr && std::ranges::count(split(known, ','), host) > 0) saved = &context;
  }
  if (host.empty() || contexts.all.contains(host)) host = with_learned(saved->servers, saved->learned);
  if (token.empty() && saved == nullptr) {
    if (!Remote::to(host, "any"))
      return fail(Code::bad_request,
                  "{} is not a server's address; write unix://PATH, HOST:PORT or the name of a context", quote(host));
    return fail(Code::bad_request, "there is no token for {}; run drover login, or set DROVER_TOKEN", host);
  }
  TRY_LET(client, remote(host, token.empty() ? saved->token : token, std::move(ns)));
  // A user's context has no namespace, since an admin can move the user.
  client->has_token_of_context_ = token.empty() && !(saved->role == name_of(Role::project) && saved->ns.empty());
  if (token.empty() && !saved->ns.empty()) client->usual_ns_ = saved->ns;
  for (const auto& [name, context] : contexts.all) {
    if (token.empty() && &context == saved) client->context_ = name;
  }
  return std::move(client);
}

Result<std::unique_ptr<Client>> Client::remote(std::string_view servers, const std::string& token, std::string ns) {
  TRY_LET(text, TokenText::parse(token));
  TRY_LET(transport, Remote::to(servers, text.pin));
  return std::make_unique<Client>(std::move(transport), text.text(), std::move(ns));
}

void Client::try_next_server() {
  if (Remote* servers = std::get_if<Remote>(&transport_)) servers->try_next_server();
}

Task<Result<StreamPtr>> Client::connect() {
  if (Remote* servers = std::get_if<Remote>(&transport_)) co_return co_await servers->connect();
  Result<StreamPtr> connection = co_await connect_unix(std::get<std::string>(transport_));
  if (connection) co_return connection;
  if (DataFolder::is_of_joined_node(std::filesystem::path(std::get<std::string>(transport_)).parent_path()))
    co_return fail(
        Code::unavailable,
        "this host is a node, and runs no server; run that on a server, or first: drover login SERVER --token TOKEN");
  co_return fail(Code::unavailable, "{}; start a server with `drover server`, or name one with -H or DROVER_HOST",
                 connection.error().message);
}

Task<> Client::adopt_token_namespace() {
  if (!has_token() || has_token_of_context_ || was_given_namespace()) co_return;
  // If this fails, so will the command's own request, and that error is the one to show.
  const json::object self = (co_await call({"GET", self_path})).value_or(json::object());
  if (std::string own = Peek(self)["namespace"].text(); !own.empty()) usual_ns_ = std::move(own);
}

Task<Result<StreamPtr>> Client::open(HttpRequest request) {
  CO_TRY_LET(response, co_await exchange(std::move(request)));
  co_return std::move(response.stream);
}

void Client::take_news(const HttpResponse& response) {
  ClusterNews news{.pin = response.headers.get(pin_header)};
  const std::string servers = response.headers.get(servers_header);
  if (Endpoint::parse_list(servers))
    std::ranges::transform(split(servers, ','), std::back_inserter(news.servers),
                           [](std::string_view one) { return std::string(one); });
  if (news.pin.empty() || (news.pin == news_.pin && news.servers == news_.servers)) return;
  news_ = std::move(news);
  Result<Contexts> contexts = context_.empty() ? Contexts() : Contexts::load();
  Context* context = contexts ? lookup(contexts->all, context_) : nullptr;
  if (context == nullptr || trim(context->token) != token_) return;
  const Context before = *context;
  context->learn(news_);
  // The command works without it, as where the settings are read-only.
  if (!same(*context, before) && contexts->save()) token_ = context->token;
}

Task<Result<HttpResponse>> Client::exchange(HttpRequest request) {
  if (!token_.empty()) request.headers.emplace_back("authorization", "Bearer " + token_);
  const Remote* servers = std::get_if<Remote>(&transport_);
  for (std::size_t others = servers == nullptr ? 0 : servers->size() - 1;; --others, try_next_server()) {
    CO_TRY_LET(connection, co_await connect());
    Result<HttpResponse> response = co_await send_request(std::move(connection), request);
    if (!response)
      co_return while_doing("the server did not answer, so a change may or may not have been made",
                            {Code::unavailable, response.error().message});
    take_news(*response);
    if (response->status < 400) co_return std::move(response);
    // Retry-After means that this server has no leader and changed nothing, so another server can be tried.
    if (others > 0 && request.upload == nullptr && !response->headers.get("retry-after").empty()) continue;
    CO_TRY_LET(status, co_await read_object_reply(*response->stream));
    Error error = error_from_status(status);
    // The Docker API's refusals have only a message.
    if (response->status == 404) error.code = Code::not_found;
    if (response->status == 403) error.code = Code::forbidden;
    co_return Failure(std::move(error));
  }
}

Task<Result<json::object>> Client::call(HttpRequest request) {
  CO_TRY_LET(reply, co_await open(std::move(request)));
  co_return co_await read_object_reply(*reply);
}

Task<Result<>> Client::learn_kinds() {
  CO_TRY_LET(list, co_await get({&Definition::info()}, {{"labelSelector", fmt::format("!{}", built_in_label)}}));
  for (const Peek item : Peek(list)["items"].items()) {
    CO_TRY_LET(definition, typed<Definition>(item.members()));
    kinds_.define(definition);
  }
  co_return {};
}

Task<Result<json::object>> Client::get(const Target& target, Pairs query) {
  return call({"GET", target.path(), std::move(query)});
}

Task<Result<json::object>> Client::send(std::string method, std::string path, const json::object& body, Pairs query) {
  const char* type = method == "PATCH" ? "application/merge-patch+json" : "application/json";
  return call({std::move(method), std::move(path), std::move(query), {{"content-type", type}}, to_json(body)});
}

Task<Result<ListWatcher::WatchEvent>> ListWatcher::next() {
  bool was_cut = false;
  while (!version_.empty()) {
    if (!lines_) {
      HttpRequest watch = list_;
      watch.query.insert(watch.query.end(), {{"watch", "true"}, {"resourceVersion", version_}});
      CO_TRY_LET(stream, co_await client_.open(std::move(watch)));
      stream_ = std::move(stream);
      lines_.emplace(*stream_);
    }
    const std::optional<std::string> line = (co_await lines_->line()).value_or(std::nullopt);
    CO_TRY_LET(event, parse_json_object(line.value_or(R"({"type":"ERROR"})")));
    if (std::string type = Peek(event)["type"].text(); type != "ERROR")
      co_return WatchEvent{std::move(type), std::move(object_at(event, "object"))};
    lines_.reset();
    version_.clear();
    was_cut = !line;
  }
  Result<json::object> listed = co_await client_.call(list_);
  // A follower may take a moment to notice that its leader has gone.
  for (int tries = 0; was_cut && tries < 3 && !listed && listed.error().code == Code::unavailable; ++tries) {
    co_await sleep(200ms);
    listed = co_await client_.call(list_);
  }
  if (!listed)
    co_return was_cut&& listed.error().code == Code::unavailable ? while_doing("the server has gone", listed.error())
                                                                 : Failure(listed.error());
  json::object& all = *listed;
  version_ = Peek(all)["metadata"]["resourceVersion"].text();
  co_return WatchEvent{"LISTED", std::move(all)};
}

ObjectWatcher::ObjectWatcher(Client& client, const Target& target)
    : watcher_(client,
               {"GET", Target{target.kind, target.ns}.path(), {{"fieldSelector", "metadata.name=" + target.name}}}) {}

Task<Result<json::object>> ObjectWatcher::next() {
  CO_TRY_LET(event, co_await watcher_.next());
  if (event.type == "DELETED") co_return json::object();
  if (event.type != "LISTED") co_return std::move(event.object);
  const std::vector<Peek> items = Peek(event.object)["items"].items();
  co_return items.empty() ? json::object() : items.front().members();
}

}  // namespace drover
