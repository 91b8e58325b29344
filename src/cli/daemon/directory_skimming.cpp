#include "cli/daemon/directory_skimming.hpp"

#include "wire/channel.hpp"

namespace drover {

class DirectorySkimmer::Skimmed final : public Stream {
 public:
  Skimmed(DirectorySkimmer& skimmer, StreamPtr server)
      : skimmer_(skimmer), server_(std::move(server)), frames_(*server_) {}

  Task<Result<std::string>> read() override {
    static const std::size_t directory_channel = wire::Message(wire::Directory()).index();
    CO_TRY_LET(frame, co_await frames_.frame());
    if (!frame) co_return "";
    co_return encode_frame(frame->channel, frame->channel == directory_channel
                                               ? skimmer_.without_entries(frame->payload)
                                               : frame->payload);
  }
  Task<Result<>> write(std::string_view bytes) override { return server_->write(bytes); }
  void finish_writing() override { server_->finish_writing(); }

 private:
  DirectorySkimmer& skimmer_;
  StreamPtr server_;
  StreamReader frames_;
};

StreamPtr DirectorySkimmer::skim(StreamPtr server) { return std::make_unique<Skimmed>(*this, std::move(server)); }

const std::string& DirectorySkimmer::without_entries(const std::string& message) {
  constexpr std::size_t most_kept = 256;
  if (skimmed_.size() >= most_kept) skimmed_.clear();
  const auto [entry, is_new] = skimmed_.try_emplace(std::hash<std::string>()(message));
  if (!is_new) return entry->second;
  json::object fields = parse_json_object(message).value_or(json::object());
  for (const char* entries : {"peers", "members", "services", "policies"}) fields.erase(entries);
  return entry->second = to_json(fields);
}

}  // namespace drover
