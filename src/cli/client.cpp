#include "cli/client.hpp"

#include <unistd.h>

#include "api/status.hpp"
#include "io/files.hpp"
#include "io/process.hpp"
#include "io/socket.hpp"

namespace drover {
namespace {

constexpr const char* system_data_folder = "/var/lib/drover";

Task<Result<json::object>> read_object_reply(Stream& reply) {
  CO_TRY_LET(text, co_await read_to_end(reply, std::numeric_limits<std::uint32_t>::max()));
  Result<json::object> object = parse_json_object(text);
  if (!object) co_return fail(Code::failed, "the server's answer makes no sense: {}", object.error().message);
  co_return object;
}

}  // namespace

std::string usual_data_folder() {
  const std::optional<std::string> home = environment_variable("HOME");
  return ::geteuid() == 0 || !home ? system_data_folder : *home + "/.local/share/drover";
}

std::string Target::path() const {
  return kind->path(escape_segment(ns)) + (name.empty() ? "" : "/" + escape_segment(name));
}

Pairs table_headers() { return {{"accept", "application/json;as=Table;v=v1;g=meta.k8s.io"}}; }

Result<std::unique_ptr<Client>> Client::locate(std::string host, std::string ns) {
  if (const Objection objection = ns.empty() ? std::nullopt : check_short_name(ns))
    return fail(Code::bad_request, "--namespace: {}", *objection);
  if (host.empty()) {
    const std::string folder =
        exists(usual_data_folder()) || !exists(system_data_folder) ? usual_data_folder() : system_data_folder;
    host = environment_variable("DROVER_HOST").value_or(fmt::format("unix://{}/drover.sock", folder));
  }
  TRY_LET(path, socket_path_of(host));
  return std::make_unique<Client>(path, std::move(ns));
}

Task<Result<StreamPtr>> Client::open(HttpRequest request) {
  Result<StreamPtr> connection = co_await connect_unix(socket_path_);
  if (!connection) {
    co_return fail(Code::unavailable, "{}; start a server with `drover server`, or name one with -H or DROVER_HOST",
                   connection.error().message);
  }
  Result<HttpResponse> response = co_await send_request(std::move(*connection), std::move(request));
  if (!response)
    co_return while_doing("the server did not answer, so a change may or may not have been made",
                          {Code::unavailable, response.error().message});
  if (response->status < 400) co_return std::move(response->stream);
  CO_TRY_LET(status, co_await read_object_reply(*response->stream));
  co_return Failure(error_from_status(status));
}

Task<Result<json::object>> Client::call(HttpRequest request) {
  CO_TRY_LET(reply, co_await open(std::move(request)));
  co_return co_await read_object_reply(*reply);
}

Task<Result<json::object>> Client::get(const Target& target, Pairs query) {
  return call({"GET", target.path(), std::move(query)});
}

Task<Result<json::object>> Client::send(std::string method, std::string path, const json::object& body, Pairs query) {
  const char* type = method == "PATCH" ? "application/merge-patch+json" : "application/json";
  return call({std::move(method), std::move(path), std::move(query), {{"content-type", type}}, to_json(body)});
}

Task<Result<Follower::News>> Follower::next() {
  while (!version_.empty()) {
    if (!lines_) {
      HttpRequest watch = list_;
      watch.query.insert(watch.query.end(), {{"watch", "true"}, {"resourceVersion", version_}});
      CO_TRY_LET(stream, co_await client_.open(std::move(watch)));
      stream_ = std::move(stream);
      lines_.emplace(*stream_);
    }
    const std::optional<std::string> line = (co_await lines_->line()).value_or(std::nullopt);
    if (!line) co_return fail(Code::unavailable, "the server has gone");
    CO_TRY_LET(event, parse_json_object(*line));
    if (std::string type = Peek(event)["type"].text(); type != "ERROR")
      co_return News{std::move(type), std::move(object_at(event, "object"))};
    lines_.reset();
    version_.clear();
  }
  CO_TRY_LET(all, co_await client_.call(list_));
  version_ = Peek(all)["metadata"]["resourceVersion"].text();
  co_return News{"LISTED", std::move(all)};
}

ObjectFollower::ObjectFollower(Client& client, const Target& target)
    : follower_(client,
                {"GET", Target{target.kind, target.ns}.path(), {{"fieldSelector", "metadata.name=" + target.name}}}) {}

Task<Result<json::object>> ObjectFollower::next() {
  CO_TRY_LET(news, co_await follower_.next());
  if (news.type == "DELETED") co_return json::object();
  if (news.type != "LISTED") co_return std::move(news.object);
  const std::vector<Peek> items = Peek(news.object)["items"].items();
  co_return items.empty() ? json::object() : items.front().members();
}

}  // namespace drover
