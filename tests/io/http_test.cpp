#include "io/http.hpp"

#include "io/http2.hpp"
#include "support/expect.hpp"
#include "support/simulated_loop.hpp"

namespace drover {
namespace {

/// What a client makes of these bytes from a server.
Result<std::string> body_of_reply(std::string_view reply) {
  SimulatedLoop loop;
  auto [near, far] = make_pipe();
  must(loop.run(far->write(reply)));
  far->finish_writing();
  TRY_LET(response, loop.run(send_request(std::move(near), {.path = "/"})));
  return loop.run(read_to_end(*response.stream, 100));
}

Task<HttpResponse> echo_request(Result<HttpRequest> request) {
  co_return HttpResponse{
      .body = fmt::format("{}|{}|{}", path_segments(request->path).at(0), request->query.get("q"), request->body)};
}

}  // namespace

TEST(Http, ReadsABodyByLengthByChunksOrToTheEnd) {
  EXPECT_EQ(must(body_of_reply("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nabc")), "ab");
  EXPECT_EQ(must(body_of_reply("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n2\r\nbc\r\n0\r\n\r\n")),
            "abc");
  EXPECT_EQ(must(body_of_reply("HTTP/1.0 200 OK\r\n\r\nabc")), "abc");
}

TEST(Http, ABodyThatIsCutShortIsAnError) {
  EXPECT_EQ(error_of(body_of_reply("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n")),
            "the connection ended inside a message");
  EXPECT_EQ(error_of(body_of_reply("")), "the connection closed with no answer");
}

TEST(Http, UsersTextStaysTextInPathsQueriesAndHeaders) {
  SimulatedLoop loop;
  const std::string text = "a/../b?c=d&e+f %41\r\n";
  auto [near, far] = make_pipe();
  Scope server(loop);
  server.spawn(serve_connection(std::move(far), echo_request));

  const HttpResponse response =
      must(loop.run(send_request(std::move(near), {"POST", "/" + escape_segment(text), {{"q", text}}, {}, text})));

  EXPECT_EQ(must(loop.run(read_to_end(*response.stream, 100))), fmt::format("{0}|{0}|{0}", text));
  EXPECT_THAT(error_of(loop.run(send_request(make_pipe().first, {.path = "/", .headers = {{"x", text}}}))),
              HasSubstr("line break"));
}

TEST(Http2, AFrameIsTakenOnlyWhenItIsWhole) {
  const std::string whole = Http2Frame{Http2Frame::Type::data, Http2Frame::end_stream, 5, "abc"}.encoded();
  ASSERT_EQ(whole, std::string("\0\0\3\0\1\0\0\0\5abc", 12));

  std::string bytes = whole.substr(0, 11);
  EXPECT_FALSE(Http2Frame::take_from(bytes));
  bytes += "cnext";
  EXPECT_EQ(Http2Frame::take_from(bytes).value_or(Http2Frame()).encoded(), whole);
  EXPECT_EQ(bytes, "next");
}

TEST(Http2, ALongHeaderHasItsLengthInGroupsOfSevenBits) {
  const std::string value(1337, 'v');  // 127 + 58 + 9 * 128
  EXPECT_EQ(http2_header("a", value), std::string({'\0', '\1', 'a', '\x7f', '\xba', '\x09'}) + value);
}

}  // namespace drover
