// BuildKit, as buildx reaches it: gRPC on two connections that HTTP has given up. Both go to the one node that builds.
//
// Only an admin gets through. An engine's BuildKit has no tenants: a build reads any image and any cache mount of the
// node, fetches URLs from the host's network, and names its result as it likes. Filtering the stream would not change
// that, since the client also sends the steps themselves.

#include "api/docker/images/access.hpp"
#include "api/docker/images/arrivals.hpp"
#include "api/docker/images/spreading.hpp"
#include "api/docker/routes.hpp"
#include "dispatcher/engines.hpp"
#include "io/http2.hpp"
#include "io/protobuf.hpp"

namespace drover::docker {
namespace {

constexpr int upgraded = 101;

/// The frame that ends a gRPC call with an error.
Http2Frame grpc_failure(std::uint32_t stream, const Error& error) {
  constexpr std::size_t longest_message = 2000;
  constexpr std::string_view permission_denied = "7";
  constexpr std::string_view failed_precondition = "9";
  return {Http2Frame::Type::headers, Http2Frame::end_stream | Http2Frame::end_headers, stream,
          http2_header(":status", "200") + http2_header("content-type", "application/grpc") +
              http2_header("grpc-status", error.code == Code::forbidden ? permission_denied : failed_precondition) +
              http2_header("grpc-message", escape_segment(error.message.substr(0, longest_message)))};
}

/// Answers every gRPC call with one error. If the connection itself were refused, buildx would not say why, and would
/// try to run a BuildKit of its own in a privileged container.
class RefusingBuildKit final : public Stream {
 public:
  explicit RefusingBuildKit(Error error) : error_(std::move(error)), answers_(make_pipe()) {}

  Task<Result<std::string>> read() override { return answers_.first->read(); }
  void finish_writing() override { answers_.second->finish_writing(); }

  Task<Result<>> write(std::string_view bytes) override {
    constexpr std::size_t largest_frame = 32U << 10U;
    unread_ += bytes;
    std::string answer;
    if (!is_greeted_ && unread_.size() < http2_preface.size()) co_return {};
    if (!std::exchange(is_greeted_, true)) {
      unread_.erase(0, http2_preface.size());
      answer = Http2Frame{Http2Frame::Type::settings}.encoded();
    }
    while (const std::optional<Http2Frame> frame = Http2Frame::take_from(unread_)) {
      if (frame->wants_acknowledgement())
        answer += Http2Frame{Http2Frame::Type::settings, Http2Frame::acknowledged}.encoded();
      if (frame->type == Http2Frame::Type::headers) answer += grpc_failure(frame->stream, error_).encoded();
      if (++frames_ > most_frames) break;
    }
    if (frames_ > most_frames || unread_.size() > largest_frame) {
      unread_.clear();
      finish_writing();
      co_return Failure(error_);
    }
    co_return answer.empty() ? Result<>() : co_await answers_.second->write(answer);
  }

 private:
  /// buildx gives up after a few calls.
  static constexpr std::int64_t most_frames = 500;

  Error error_;
  std::pair<StreamPtr, StreamPtr> answers_;
  std::string unread_;
  bool is_greeted_ = false;
  std::int64_t frames_ = 0;
};

/// The image's id in a SolveResponse, whose field 1 is the exporter's map of strings. Empty for any other message.
std::string image_id_in(std::string_view message) {
  const Result<ProtobufMessage> response = ProtobufMessage::parse(message);
  if (!response) return "";
  for (const std::string_view bytes : response->all(1)) {
    const Result<ProtobufMessage> entry = ProtobufMessage::parse(bytes);
    if (entry && entry->bytes(1) == "containerimage.digest") return std::string(entry->bytes(2));
  }
  return "";
}

/// Passes a connection to BuildKit on. The reply that ends a build is held back until `on_built` has ended, so the
/// client's next command finds the new image on any node. If that fails, so does the build.
class WatchedBuildKit final : public Stream {
 public:
  using OnBuilt = std::function<Task<Result<>>(std::string image_id)>;

  WatchedBuildKit(StreamPtr engine, OnBuilt on_built) : engine_(std::move(engine)), on_built_(std::move(on_built)) {}

  Task<Result<>> write(std::string_view bytes) override { return engine_->write(bytes); }
  void finish_writing() override { engine_->finish_writing(); }

  Task<Result<std::string>> read() override {
    std::string passed;
    while (passed.empty()) {
      CO_TRY_LET(bytes, co_await engine_->read());
      if (bytes.empty()) break;
      unread_ += bytes;
      while (const std::optional<Http2Frame> frame = Http2Frame::take_from(unread_)) {
        const std::string id = image_told_of(*frame);
        const Result<> outcome = id.empty() ? Result<>() : co_await on_built_(id);
        passed += (outcome ? *frame : grpc_failure(frame->stream, outcome.error())).encoded();
      }
    }
    co_return passed;
  }

 private:
  /// The id of the built image, if this frame ends the reply to a Solve. Headers are not decoded, so the first message
  /// of every call is tried.
  std::string image_told_of(const Http2Frame& frame) {
    constexpr std::size_t largest_solve_reply = 16U << 20U;
    std::string id;
    std::optional<std::string>& start = first_messages_.try_emplace(frame.stream, "").first->second;
    if (start && frame.type == Http2Frame::Type::data) {
      *start += frame.payload;
      const std::optional<std::string_view> message = first_grpc_message(*start);
      if (message) id = image_id_in(*message);
      if (message || start->size() > largest_solve_reply) start.reset();
    }
    if (frame.ends_stream()) first_messages_.erase(frame.stream);
    return id;
  }

  StreamPtr engine_;
  OnBuilt on_built_;
  std::string unread_;
  /// By stream: what has come of each open call's first message. Nothing once that has passed.
  std::map<std::uint32_t, std::optional<std::string>> first_messages_;
};

Reply watch_buildkit(const Call& call) {
  // Not in the route table, because this refusal has to be given in gRPC.
  CO_TRY(require_admin(call.caller, "build an image"));
  CO_TRY_LET(node, any_engine(call));
  CO_TRY_LET(before, co_await tags_on(call, node));
  // `apply` marks its builds with `collect`. What an admin builds with `docker` may be the only copy, and stays.
  std::optional<ImageArrivals> arrivals;
  if (call.flag("collect")) {
    CO_TRY_LET(watched, co_await ImageArrivals::watch({call.cluster, call.nodes}, node));
    arrivals.emplace(std::move(watched));
  }
  CO_TRY_LET(reply, co_await accepted(co_await pass_on(call, node, "/grpc")));
  if (reply.status != upgraded) co_return fail(Code::failed, "the engine of {} has no BuildKit", node);
  const auto on_built = [call, node, before, arrivals](std::string id) mutable -> Task<Result<>> {
    if (!arrivals) co_return co_await spread_changes(call, node, before);
    arrivals->note_built(id);
    co_await arrivals->own_built();
    co_return {};
  };
  reply.stream = std::make_unique<WatchedBuildKit>(std::move(reply.stream), on_built);
  co_return std::move(reply);
}

}  // namespace

Reply connect_to_buildkit(Call& call) {
  if (call.request.headers.get("upgrade") != "h2c") co_return fail(Code::bad_request, "/grpc takes Upgrade: h2c");
  Result<HttpResponse> reply = co_await watch_buildkit(call);
  if (reply) co_return reply;
  co_return HttpResponse{
      upgraded, {{"connection", "Upgrade"}, {"upgrade", "h2c"}}, {}, std::make_unique<RefusingBuildKit>(reply.error())};
}

Reply pass_to_builder(Call& call) {
  CO_TRY_LET(node, any_engine(call));
  co_return co_await pass_on(call, node, call.action == "session" ? "/session" : "/build/cancel");
}

Reply inspect_pushed_image(Call& call) {
  CO_TRY_LET(node, any_engine(call));
  CO_TRY(add_namespace_login(call, call.subject));
  co_return co_await pass_on(call, node, fmt::format("/distribution/{}/json", escape_segment(call.subject)));
}

Reply prepare_build(Call& call) {
  CO_TRY_LET(node, any_engine(call));
  CO_TRY(co_await bring_base_images(call, node));
  co_return no_content();
}

}  // namespace drover::docker
