#include "api/docker/call.hpp"

#include "api/common/status.hpp"

namespace drover::docker {

bool Call::flag(std::string_view parameter) const {
  const std::string word = lowercase(trim(request.query.get(parameter)));
  return !word.empty() && word != "0" && word != "no" && word != "false" && word != "none";
}

Result<json::object> Call::body() const {
  return trim(request.body).empty() || trim(request.body) == "null" ? json::object() : parse_json_object(request.body);
}

Reply pass_on(const Call& call, std::string node, std::string path) {
  HttpRequest request{call.request.method, std::move(path),    call.request.query, {},
                      call.request.body,   call.request.upload};
  for (const char* name : {"content-type", "upgrade", "x-registry-auth", "x-registry-config", "accept"}) {
    if (const std::string value = call.request.headers.get(name); !value.empty())
      request.headers.emplace_back(name, value);
  }
  std::ranges::copy_if(call.request.headers, std::back_inserter(request.headers),
                       [](const auto& header) { return header.first.starts_with("x-docker-expose-session-"); });
  if (!request.headers.get("upgrade").empty()) request.headers.emplace_back("connection", "Upgrade");
  if (request.method == "GET") request.body.clear();
  return pass_to(call.nodes, call.state(), std::move(node), std::move(request));
}

HttpResponse reply_with(const json::value& body, int status) { return json_response(to_json(body), status); }

HttpResponse error_reply(const Error& error) {
  const int status = error.code == Code::invalid       ? 400
                     : error.code == Code::not_allowed ? 501
                                                       : error_response(error).status;
  return reply_with(json::object{{"message", error.message}}, status);
}

std::string error_in_progress(const Error& error) {
  return to_json(json::object{{"error", error.message}, {"errorDetail", json::object{{"message", error.message}}}}) +
         "\r\n";
}

Labels users_labels(Labels all) {
  std::erase_if(all, [](const auto& label) { return label.first.starts_with(own_label_prefix); });
  return all;
}

}  // namespace drover::docker
