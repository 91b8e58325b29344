#include "io/http_reader.hpp"

#include <boost/beast/http/basic_parser.hpp>

namespace drover {

namespace beast = boost::beast;

class HttpReader::Parser {
 public:
  virtual ~Parser() = default;
  /// How many of the bytes it has used.
  virtual Result<std::size_t> take(std::string_view bytes) = 0;
  virtual Result<> take_end() = 0;
  virtual bool has_head() const = 0;
  virtual bool has_all() const = 0;
  virtual bool may_keep_alive() const = 0;

  HttpHead head;
  std::string body;
};

template <bool IsRequest>
class HttpReader::BeastParser final : public Parser, private beast::http::basic_parser<IsRequest> {
  using Text = beast::string_view;
  using ErrorCode = beast::error_code;

 public:
  BeastParser() {
    this->header_limit(64U << 10U);
    this->body_limit(std::numeric_limits<std::uint64_t>::max());
  }

  Result<std::size_t> take(std::string_view bytes) override {
    ErrorCode error;
    const std::size_t used = this->put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
    if (error && error != beast::http::error::need_more)
      return fail(Code::bad_request, "not HTTP: {}", error.message());
    return used;
  }

  Result<> take_end() override {
    if (!this->got_some()) return {};
    ErrorCode error;
    this->put_eof(error);
    if (error) return fail(Code::unavailable, "the connection ended inside a message");
    return {};
  }

  bool has_head() const override { return this->is_header_done(); }
  bool has_all() const override { return this->is_done(); }
  bool may_keep_alive() const override { return this->keep_alive(); }

 private:
  void on_request_impl(beast::http::verb /*verb*/, Text method, Text target, int /*version*/,
                       ErrorCode& /*error*/) override {
    head.method = method;
    head.target = target;
  }
  void on_response_impl(int status, Text /*reason*/, int /*version*/, ErrorCode& /*error*/) override {
    head.status = status;
  }
  void on_field_impl(beast::http::field /*field*/, Text name, Text value, ErrorCode& /*error*/) override {
    head.headers.emplace_back(lowercase(name), value);
  }
  std::size_t on_body_impl(Text bytes, ErrorCode& /*error*/) override {
    body += bytes;
    return bytes.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, Text bytes, ErrorCode& error) override {
    return on_body_impl(bytes, error);
  }
  void on_header_impl(ErrorCode& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, ErrorCode& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/, ErrorCode& /*error*/) override {}
  void on_finish_impl(ErrorCode& /*error*/) override {}
};

HttpReader::HttpReader(StreamPtr connection, Expecting expecting)
    : connection_(std::move(connection)), expecting_(expecting) {}

HttpReader::~HttpReader() = default;

bool HttpReader::may_keep_alive() const { return parser_->may_keep_alive(); }

void HttpReader::leave_http() { parser_.reset(); }

Task<Result<bool>> HttpReader::advance() {
  if (!unparsed_.empty()) {
    CO_TRY_LET(used, parser_->take(unparsed_));
    unparsed_.erase(0, used);
    if (used > 0) co_return true;
  }
  CO_TRY_LET(bytes, co_await connection_->read());
  if (bytes.empty()) CO_TRY(parser_->take_end());
  unparsed_ += bytes;
  co_return !bytes.empty();
}

Task<Result<bool>> HttpReader::has_more() {
  if (unparsed_.empty()) {
    CO_TRY_LET(bytes, co_await connection_->read());
    unparsed_ = std::move(bytes);
  }
  co_return !unparsed_.empty();
}

Task<Result<std::optional<HttpHead>>> HttpReader::read_head() {
  if (expecting_ == Expecting::requests) {
    parser_ = std::make_unique<BeastParser<true>>();
  } else {
    parser_ = std::make_unique<BeastParser<false>>();
  }
  while (!parser_->has_head()) {
    CO_TRY_LET(open, co_await advance());
    if (!open) co_return std::nullopt;
  }
  co_return std::move(parser_->head);
}

Task<Result<std::string>> HttpReader::read() {
  if (!parser_) {
    if (unparsed_.empty()) co_return co_await connection_->read();
    co_return std::exchange(unparsed_, {});
  }
  while (parser_->body.empty() && !parser_->has_all()) CO_TRY(co_await advance());
  co_return std::exchange(parser_->body, {});
}

}  // namespace drover
