#include "api/docker/call.hpp"

#include "api/status.hpp"

namespace drover::docker {

bool Call::flag(std::string_view parameter) const {
  const std::string word = lowercase(trim(request.query.get(parameter)));
  return !word.empty() && word != "0" && word != "no" && word != "false" && word != "none";
}

Result<json::object> Call::body() const {
  return trim(request.body).empty() || trim(request.body) == "null" ? json::object() : parse_json_object(request.body);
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
