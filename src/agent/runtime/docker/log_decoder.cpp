#include "agent/runtime/docker/log_decoder.hpp"

#include "agent/runtime/runtime.hpp"
#include "base/encoding.hpp"
#include "base/relay.hpp"

namespace drover {
namespace {

constexpr std::size_t log_frame_header_size = 8;
constexpr std::size_t engine_piece_size = 16U << 10U;
/// A container that never ends its line must not fill the agent's memory, so a longer line is cut.
constexpr std::size_t longest_log_line = 1U << 20U;

void end_line(std::string& line, std::string& lines) {
  if (line.empty()) return;
  lines += line;
  if (!line.ends_with('\n')) lines += '\n';
  line.clear();
}

Task<Result<>> decode_log(std::shared_ptr<Stream> log, bool is_framed, Stream& to) {
  LogDecoder decoder(is_framed);
  while (true) {
    CO_TRY_LET(bytes, co_await log->read());
    if (bytes.empty()) co_return co_await to.write(decoder.finish());
    CO_TRY(co_await to.write(decoder.take(bytes)));
  }
}

Task<Result<>> strip_frames(std::shared_ptr<Stream> log, Stream& to) {
  StreamReader reader(*log);
  while (true) {
    CO_TRY_LET(frame, co_await reader.frame());
    if (!frame) co_return {};
    CO_TRY(co_await to.write(frame->payload));
  }
}

}  // namespace

void LogDecoder::take_frames(std::string& lines) {
  std::string_view rest = unread_;
  while (rest.size() >= log_frame_header_size) {
    const std::size_t size = read_big_endian(rest.substr(4));
    if (rest.size() < log_frame_header_size + size) break;
    std::string& line = unfinished_.at(rest.front() == 1 ? 0 : 1);
    const std::string_view piece = rest.substr(log_frame_header_size, size);
    const std::string_view text = piece.substr(stamp_of(piece).size());
    line += line.empty() ? piece : text;
    // A short piece with no newline is the last output of a run.
    if (text.ends_with('\n') || text.size() < engine_piece_size || line.size() >= longest_log_line)
      end_line(line, lines);
    rest.remove_prefix(log_frame_header_size + size);
  }
  unread_.erase(0, unread_.size() - rest.size());
}

void LogDecoder::take_terminal_output(std::string& lines) {
  // Without frames, only its length shows where a piece ends.
  std::string& line = unfinished_.front();
  std::string_view rest = unread_;
  while (const std::size_t stamp_size = stamp_of(rest).size()) {
    const std::string_view window = rest.substr(0, stamp_size + engine_piece_size);
    const std::size_t newline = window.find('\n');
    if (newline == std::string_view::npos && window.size() < stamp_size + engine_piece_size) break;
    const std::string_view piece = newline == std::string_view::npos ? window : window.substr(0, newline + 1);
    line += line.empty() ? piece : piece.substr(stamp_size);
    if (piece.ends_with('\n') || line.size() >= longest_log_line) end_line(line, lines);
    rest.remove_prefix(piece.size());
  }
  unread_.erase(0, unread_.size() - rest.size());
}

std::string LogDecoder::take(std::string_view bytes) {
  unread_ += bytes;
  std::string lines;
  if (is_framed_) {
    take_frames(lines);
  } else {
    take_terminal_output(lines);
  }
  return lines;
}

std::string LogDecoder::finish() {
  std::string& first = unfinished_.front();
  if (!is_framed_) first += first.empty() ? unread_ : unread_.substr(stamp_of(unread_).size());
  std::string lines;
  for (std::string& line : unfinished_) end_line(line, lines);
  return lines;
}

StreamPtr decoded_docker_log(Loop& loop, StreamPtr log, bool is_framed, bool has_timestamps) {
  if (!is_framed && !has_timestamps) return log;
  return produced_by(loop, [shared = std::shared_ptr<Stream>(std::move(log)), is_framed, has_timestamps](Stream& to) {
    return has_timestamps ? decode_log(shared, is_framed, to) : strip_frames(shared, to);
  });
}

}  // namespace drover
