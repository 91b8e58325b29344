#include "wire/upload.hpp"

#include "base/waiting.hpp"

namespace drover::wire {
namespace {

/// The verdict's channel.
enum class Verdict : std::uint8_t { done, bad_input, failed };

}  // namespace

Task<Result<>> send_upload(Stream& connection, std::function<Task<Result<std::string>>()> next) {
  for (bool more = true; more;) {
    CO_TRY_LET(piece, co_await next());
    more = (co_await connection.write(encode_frame(0, piece))).has_value() && !piece.empty();
  }
  const std::optional<Frame> frame = (co_await StreamReader(connection).frame()).value_or(std::nullopt);
  if (!frame) co_return fail(Code::unavailable, "the connection was lost, so it may or may not have been done");
  const auto verdict = static_cast<Verdict>(frame->channel);
  if (verdict == Verdict::done) co_return {};
  co_return fail(verdict == Verdict::bad_input ? Code::bad_request : Code::failed, "{}", frame->payload);
}

Task<Result<std::string>> Upload::read() {
  if (has_ended_) co_return "";
  CO_TRY_LET(frame, co_await frames_.frame());
  if (!frame) co_return fail(Code::unavailable, "the sender went before the end");
  has_ended_ = frame->payload.empty();
  co_return std::move(frame->payload);
}

Task<> Upload::answer(Result<> verdict) {
  co_await drain(*this);
  const Verdict channel = verdict                                     ? Verdict::done
                          : verdict.error().code == Code::bad_request ? Verdict::bad_input
                                                                      : Verdict::failed;
  (void)co_await connection_.write(
      encode_frame(static_cast<std::uint8_t>(channel), verdict ? "" : verdict.error().message));
}

}  // namespace drover::wire
