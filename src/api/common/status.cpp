#include "api/common/status.hpp"

#include <algorithm>
#include <array>

namespace drover {
namespace {

struct Meaning {
  Code code;
  int http_status;
  std::string_view reason;
};

constexpr std::array meanings{
    Meaning{Code::bad_request, 400, "BadRequest"},
    Meaning{Code::unauthorized, 401, "Unauthorized"},
    Meaning{Code::forbidden, 403, "Forbidden"},
    Meaning{Code::not_found, 404, "NotFound"},
    Meaning{Code::not_allowed, 405, "MethodNotAllowed"},
    Meaning{Code::already_exists, 409, "AlreadyExists"},
    Meaning{Code::conflict, 409, "Conflict"},
    Meaning{Code::expired, 410, "Expired"},
    Meaning{Code::too_large, 413, "RequestEntityTooLarge"},
    Meaning{Code::unsupported_media, 415, "UnsupportedMediaType"},
    Meaning{Code::invalid, 422, "Invalid"},
    Meaning{Code::failed, 500, "InternalError"},
    Meaning{Code::unavailable, 503, "ServiceUnavailable"},
};

constexpr std::array cause_types{"FieldValueInvalid",      "FieldValueRequired",  "FieldValueTypeInvalid",
                                 "FieldValueNotSupported", "FieldValueDuplicate", "FieldValueTooLong",
                                 "FieldValueTooMany",      "FieldValueForbidden", "FieldManagerConflict"};

const Meaning& meaning_of(Code code) { return *std::ranges::find(meanings, code, &Meaning::code); }

}  // namespace

json::array causes_json(const std::vector<Cause>& causes) {
  json::array all;
  for (const Cause& cause : causes)
    all.push_back(json::object{{"field", cause.field},
                               {"message", cause.message},
                               {"document", cause.document},
                               {"reason", cause_types.at(static_cast<std::size_t>(cause.type))}});
  return all;
}

std::vector<Cause> causes_from(Peek causes) {
  std::vector<Cause> all;
  for (const Peek cause : causes.items())
    all.push_back(
        {cause["field"].text(), cause["message"].text(), static_cast<std::size_t>(cause["document"].integer())});
  return all;
}

json::object status_json(const Error& error) {
  const Meaning& meaning = meaning_of(error.code);
  json::object status{{"apiVersion", "v1"},         {"kind", "Status"},         {"metadata", json::object()},
                      {"status", "Failure"},        {"message", error.message}, {"reason", meaning.reason},
                      {"code", meaning.http_status}};
  if (!error.causes.empty()) object_at(status, "details")["causes"] = causes_json(error.causes);
  return status;
}

Error error_from_status(const json::object& status) {
  const Peek given(status);
  const auto* meaning = std::ranges::find(meanings, given["reason"].text(), &Meaning::reason);
  return {meaning == meanings.end() ? Code::failed : meaning->code, given["message"].text(),
          causes_from(given["details"]["causes"])};
}

HttpResponse json_response(std::string body, int status) {
  body += '\n';
  return {status, {{"content-type", "application/json"}}, std::move(body)};
}

Pairs upgrade_headers(std::string_view protocol) {
  return {{"connection", "Upgrade"}, {"upgrade", std::string(protocol)}};
}

HttpResponse upgrade_response(std::string_view protocol, StreamPtr stream) {
  return {101, upgrade_headers(protocol), {}, std::move(stream)};
}

HttpResponse refusal_about(const Kind& kind, const std::string& name, const Error& error) {
  json::object status = status_json(error);
  object_at(status, "details")
      .insert({{"name", name}, {"group", kind.group}, {"kind", error.code == Code::invalid ? kind.name : kind.plural}});
  return json_response(to_json(status), meaning_of(error.code).http_status);
}

HttpResponse error_response(const Error& error) {
  return json_response(to_json(status_json(error)), meaning_of(error.code).http_status);
}

}  // namespace drover
