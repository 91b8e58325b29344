#include "io/http.hpp"

#include <boost/beast/http/status.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "base/relay.hpp"
#include "base/waiting.hpp"
#include "io/http_reader.hpp"
#include "io/transfer_budget.hpp"

namespace drover {
namespace {

namespace urls = boost::urls;

constexpr int switching_protocols = 101;
/// Longer than clients keep an idle connection, so that they are the ones to close it.
constexpr Duration longest_idleness = 2min;
constexpr Duration time_for_head = 10s;
/// A body, in either direction, has this long for each piece.
constexpr Duration time_for_piece = 20s;
constexpr std::size_t piece_size = 256U << 10U;
/// A body up to this size is read from anyone.
constexpr std::int64_t harmless_size = 1U << 20U;
/// A body up to this size takes no more memory than a connection does anyway, so no budget holds it up.
constexpr std::size_t uncharged_size = 16U << 10U;

Error out_of_room() {
  return {Code::unavailable, "the server holds too many large requests and replies at once; try again"};
}

std::string unescape(urls::pct_string_view text, bool plus_is_space) {
  urls::encoding_opts options;
  options.space_as_plus = plus_is_space;
  return text.decode(options);
}

Failure too_large() {
  return fail(Code::too_large, "the request is larger than the limit of {} MiB", largest_request >> 20U);
}

Result<std::string> head_text(std::string start_line, const Pairs& headers) {
  for (const auto& [name, value] : headers) {
    if ((name + value).find_first_of("\r\n") != std::string::npos) {
      return fail(Code::bad_request, "the header {} holds a line break", quote(name));
    }
    start_line += fmt::format("\r\n{}: {}", name, value);
  }
  return start_line + "\r\n\r\n";
}

Task<Result<std::string>> read_body(HttpReader& reader, TransferBudget::Share& share) {
  Loop& loop = co_await CurrentLoop();
  std::string body;
  for (Duration deadline = loop.uptime() + time_for_piece;;) {
    CO_TRY_LET(bytes, co_await unless(sleep(deadline - loop.uptime()),
                                      {Code::bad_request, "the request's body came too slowly"}, reader.read()));
    if (bytes.empty()) co_return body;
    if (body.size() / piece_size != (body.size() + bytes.size()) / piece_size)
      deadline = loop.uptime() + time_for_piece;
    body += bytes;
    if (body.size() > largest_request) co_return too_large();
    if (body.size() > uncharged_size && !share.hold(body.size())) co_return Failure(out_of_room());
  }
}

/// Nothing if the client has gone, or has long been silent.
Task<Result<std::optional<HttpRequest>>> read_request(HttpReader& reader, const HttpServerOptions& options,
                                                      Duration patience, TransferBudget::Share& share) {
  if (co_await with_timeout(patience, reader.has_more()) != true) co_return std::nullopt;
  CO_TRY_LET(head, co_await unless(sleep(time_for_head), {Code::bad_request, "the request's head came too slowly"},
                                   reader.read_head()));
  if (!head) co_return std::nullopt;
  const auto url = urls::parse_origin_form(head->target);
  if (!url) co_return fail(Code::bad_request, "{} is not a valid path", quote(head->target));

  HttpRequest request{std::move(head->method), std::string(url->encoded_path()), {}, std::move(head->headers)};
  for (const auto& parameter : url->encoded_params()) {
    if (!parameter.key.empty())
      request.query.emplace_back(unescape(parameter.key, true), unescape(parameter.value, true));
  }
  if (options.is_upload != nullptr && options.is_upload(request)) request.upload = &reader;
  const std::int64_t length = parse_integer(request.headers.get("content-length")).value_or(0);
  if (request.upload == nullptr) {
    if (length > std::int64_t{largest_request}) co_return too_large();
    if (options.screen && (length > harmless_size || !request.headers.get("transfer-encoding").empty()))
      CO_TRY(options.screen(request));
  }
  if (lowercase(request.headers.get("expect")) == "100-continue")
    CO_TRY(co_await reader.write("HTTP/1.1 100 Continue\r\n\r\n"));
  if (request.upload != nullptr) co_return std::move(request);
  const bool may_be_charged =
      length > std::int64_t{uncharged_size} || !request.headers.get("transfer-encoding").empty();
  CO_TRY_LET(body, co_await (may_be_charged ? unless(share.until_evicted(), out_of_room(), read_body(reader, share))
                                            : read_body(reader, share)));
  share.settle();
  request.body = std::move(body);
  co_return std::move(request);
}

/// Waits for `sending`, which holds `bytes` in memory, unless newer transfers need that room first.
Task<Result<>> within_budget(TransferBudget* budget, std::size_t bytes, Task<Result<>> sending) {
  if (budget == nullptr || bytes <= uncharged_size) co_return co_await sending;
  TransferBudget::Share share(budget);
  // A reply is in memory already, and sending it is the way to free that.
  share.hold(bytes);
  co_return co_await unless(share.until_evicted(), out_of_room(), std::move(sending));
}

/// A source that fails leaves the last chunk out, which is how the client knows.
Task<Result<>> write_chunks(Stream& source, Stream& to, TransferBudget* budget = nullptr) {
  while (true) {
    CO_TRY_LET(bytes, co_await source.read());
    const bool is_last = bytes.empty();
    bytes.insert(0, fmt::format("{:x}\r\n", bytes.size())).append("\r\n");
    CO_TRY(co_await within_budget(budget, bytes.size(), to.write(bytes)));
    if (is_last) co_return {};
  }
}

Task<> send_stream(HttpReader& client, HttpResponse& response, TransferBudget* budget) {
  client.leave_http();
  if (response.status == switching_protocols) {
    co_await splice(client, *response.stream);
  } else {
    (void)co_await unless(drain(client), {}, write_chunks(*response.stream, client, budget));
  }
}

Task<Result<>> send_response(HttpReader& client, HttpResponse response, TransferBudget* budget = nullptr) {
  if (!response.stream) {
    if (response.status != 204 && response.status != 304)
      response.headers.emplace_back("content-length", std::to_string(response.body.size()));
  } else if (response.status != switching_protocols) {
    response.headers.insert(response.headers.end(), {{"transfer-encoding", "chunked"}, {"connection", "close"}});
  }
  const std::string_view reason = obsolete_reason(boost::beast::http::int_to_status(response.status));
  CO_TRY_LET(head, head_text(fmt::format("HTTP/1.1 {} {}", response.status, reason), response.headers));
  // A small reply is one write, and so one packet.
  if (response.body.size() < piece_size) head += std::exchange(response.body, {});
  CO_TRY(co_await with_timeout(time_for_piece, client.write(head)));
  if (response.stream) co_await send_stream(client, response, budget);
  for (std::size_t sent = 0; sent < response.body.size(); sent += piece_size)
    CO_TRY(
        co_await with_timeout(time_for_piece, client.write(std::string_view(response.body).substr(sent, piece_size))));
  co_return {};
}

}  // namespace

std::string Pairs::get(std::string_view name) const {
  const auto found = std::ranges::find(*this, name, &value_type::first);
  return found == end() ? "" : found->second;
}

Strings Pairs::all(std::string_view name) const {
  Strings values;
  for (const auto& [key, value] : *this) {
    if (key == name) values.push_back(value);
  }
  return values;
}

std::string escape_segment(std::string_view text) { return urls::encode(text, urls::unreserved_chars); }

Strings path_segments(std::string_view path) {
  Strings segments;
  for (const std::string_view part : split(path, '/')) {
    const auto escaped = urls::make_pct_string_view(part);
    if (!part.empty()) segments.push_back(escaped ? unescape(*escaped, false) : std::string(part));
  }
  return segments;
}

Task<Result<HttpResponse>> send_request(StreamPtr connection, HttpRequest request) {
  Stream* upload = request.upload;
  std::string target = request.path;
  for (char before = '?'; const auto& [name, value] : request.query) {
    target += fmt::format("{}{}={}", std::exchange(before, '&'), escape_segment(name), escape_segment(value));
  }
  if (request.headers.get("host").empty()) request.headers.emplace_back("host", "localhost");
  if (upload != nullptr) request.headers.emplace_back("transfer-encoding", "chunked");
  if (request.method != "GET" && upload == nullptr)
    request.headers.emplace_back("content-length", std::to_string(request.body.size()));
  CO_TRY_LET(head, head_text(fmt::format("{} {} HTTP/1.1", request.method, target), request.headers));

  auto reader = std::make_unique<HttpReader>(std::move(connection), HttpReader::Expecting::responses);
  // A server that refuses early closes before all is sent, and its answer says more than the failed write.
  Result<> sent = co_await reader->write(head + request.body);
  if (sent && upload != nullptr) sent = co_await write_chunks(*upload, *reader);
  if (!sent) reader->finish_writing();
  CO_TRY_LET(reply, co_await reader->read_head());
  if (!reply) co_return sent ? fail(Code::unavailable, "the connection closed with no answer") : Failure(sent.error());
  if (reply->status == switching_protocols) reader->leave_http();
  co_return HttpResponse{reply->status, std::move(reply->headers), {}, std::move(reader)};
}

Task<Result<HttpResponse>> for_relaying(HttpResponse response) {
  if (!response.headers.get("content-length").empty() || response.status == 204 || response.status == 304) {
    CO_TRY_LET(body, co_await read_to_end(*response.stream, std::numeric_limits<std::uint32_t>::max()));
    response.body = std::move(body);
    response.stream.reset();
  }
  std::erase_if(response.headers, [&](const auto& header) {
    return header.first == "content-length" || header.first == "transfer-encoding" ||
           (header.first == "connection" && response.status != switching_protocols);
  });
  co_return std::move(response);
}

Task<> serve_connection(StreamPtr connection, HttpHandler handler, HttpServerOptions options) {
  HttpReader client(std::move(connection), HttpReader::Expecting::requests);
  Duration patience = options.screen ? time_for_head : longest_idleness;
  for (bool again = true; again; patience = longest_idleness) {
    auto share = std::make_unique<TransferBudget::Share>(options.budget);
    Result<std::optional<HttpRequest>> request = co_await read_request(client, options, patience, *share);
    if (!request) {
      (void)co_await send_response(client, co_await handler(Failure(request.error())));
      co_return;
    }
    std::optional<HttpRequest>& asked = *request;
    if (!asked) co_return;
    const bool wants_head_only = asked->method == "HEAD";
    const bool has_upload = asked->upload != nullptr;
    HttpResponse response = co_await handler(std::move(*asked));
    // A client that is still sending would miss the answer. One that is not known is not waited for.
    if (has_upload && response.status != 401) co_await drain(client);
    if (wants_head_only) response = {response.status, response.headers};
    again = client.may_keep_alive() && !response.stream && !has_upload;
    share.reset();
    const std::size_t size = response.body.size();
    if (!co_await within_budget(options.budget, size, send_response(client, std::move(response), options.budget)))
      co_return;
  }
}

}  // namespace drover
