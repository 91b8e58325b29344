// The one call is always the same few HTTP/2 frames, and its answer is in the first DATA frame. So no header has to be
// decoded, and no gRPC runtime is linked for it.

#include "agent/probes/grpc_health.hpp"

#include "io/http2.hpp"
#include "io/protobuf.hpp"

namespace drover {
namespace {

constexpr std::size_t most_grpc_answer_bytes = 64U << 10U;

std::string health_request(const std::string& service) {
  std::string headers;
  for (const auto& [name, value] :
       std::initializer_list<std::pair<std::string_view, std::string_view>>{{":method", "POST"},
                                                                            {":scheme", "http"},
                                                                            {":path", "/grpc.health.v1.Health/Check"},
                                                                            {":authority", "localhost"},
                                                                            {"content-type", "application/grpc"},
                                                                            {"te", "trailers"}})
    headers += http2_header(name, value);
  // The service is field 1 of HealthCheckRequest.
  const std::string request = protobuf_with_string(1, service);
  return std::string(http2_preface) + Http2Frame{Http2Frame::Type::settings}.encoded() +
         Http2Frame{Http2Frame::Type::headers, Http2Frame::end_headers, 1, headers}.encoded() +
         Http2Frame{Http2Frame::Type::data, Http2Frame::end_stream, 1, grpc_framed(request)}.encoded();
}

/// The status is field 1 of HealthCheckResponse, and SERVING is 1.
bool says_serving(std::string_view answer) {
  const Result<ProtobufMessage> response = ProtobufMessage::parse(first_grpc_message(answer).value_or(""));
  return response && response->number(1) == 1;
}

}  // namespace

Task<Result<>> check_grpc_health(Stream& connection, std::string service) {
  CO_TRY(co_await connection.write(health_request(service)));
  std::string unread;
  std::string answer;
  for (std::size_t received = 0; received < most_grpc_answer_bytes;) {
    const std::optional<Http2Frame> frame = Http2Frame::take_from(unread);
    if (!frame) {
      CO_TRY_LET(more, co_await connection.read());
      if (more.empty()) break;
      unread += more;
      received += more.size();
      continue;
    }
    if (frame->wants_acknowledgement())
      CO_TRY(co_await connection.write(Http2Frame{Http2Frame::Type::settings, Http2Frame::acknowledged}.encoded()));
    if (frame->type == Http2Frame::Type::data) answer += frame->payload;
    if (says_serving(answer)) co_return {};
    if (frame->ends_stream() || frame->type == Http2Frame::Type::go_away) break;
  }
  co_return fail(Code::failed, "its gRPC health service did not answer SERVING");
}

}  // namespace drover
