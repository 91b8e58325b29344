#pragma once

#include "base/stream.hpp"

namespace drover::wire {

/// An upload of any size goes over an upgraded connection: frames of data, an empty frame, and one frame back, which
/// is empty if all went well and otherwise says what did not.
inline constexpr std::string_view upload_protocol = "drover-upload.v1";

/// The sender's side. `next` gives the pieces, and then an empty one. It ends with the receiver's verdict.
Task<Result<>> send_upload(Stream& connection, std::function<Task<Result<std::string>>()> next);

/// The receiver's side. It reads as the data, and fails if the sender goes before the end.
class Upload final : public Stream {
 public:
  explicit Upload(Stream& connection) : connection_(connection), frames_(connection) {}

  Task<Result<std::string>> read() override;
  Task<Result<>> write(std::string_view /*bytes*/) override {
    co_return fail(Code::not_allowed, "an upload only reads");
  }
  void finish_writing() override {}

  /// Takes what is left first, or the sender might miss the verdict.
  Task<> answer(Result<> verdict);

 private:
  Stream& connection_;
  StreamReader frames_;
  bool has_ended_ = false;
};

}  // namespace drover::wire
