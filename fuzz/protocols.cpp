// One libFuzzer target for the parsers of short values, and one for each of the two protocols, chosen by DROVER_READER.

#include "agent/metrics/prometheus.hpp"
#include "base/cron.hpp"
#include "base/log.hpp"
#include "cluster/storage/backup.hpp"
#include "formats/commands/run_flags.hpp"
#include "formats/commands/scale_command.hpp"
#include "io/archive.hpp"
#include "io/endpoint.hpp"
#include "model/directives.hpp"
#include "model/selector.hpp"
#include "server/server.hpp"
#include "store/etcd_layout.hpp"
#include "support/workbench.hpp"

namespace drover {
namespace {

void read_value(std::string_view text) {
  // What is printed must read back as it was.
  if (const Result<Duration> duration = parse_duration(text))
    ensure(parse_duration(format_duration(*duration)) == *duration);
  if (const Result<Subnet> subnet = Subnet::parse(text)) ensure(Subnet::parse(subnet->text()) == *subnet);
  (void)parse_time(text).map(format_time);
  (void)Quantity::parse(text);
  (void)Cron::parse(text).map([](const Cron& cron) { return cron.next_after(Time(24h * 20'000)); });
  (void)Rule::parse(text).map([&](const Rule& rule) { return rule.matches(text); });
  (void)Selector::parse(Replica::info(), text, "");
  (void)Selector::parse(Replica::info(), "", text);
  (void)Endpoint::parse_list(text);
  (void)HookUrl::parse(text);
  (void)TokenText::parse(text);
  (void)Peer::parse(text);
  const std::vector<std::string_view> parts = split(text, '\n');
  const Strings lines(parts.begin(), parts.end());
  (void)Directives::parse(lines);
  (void)read_scale_words(lines);
  (void)read_scale_file(text, "f");
  (void)read_env_file(text, "f");
  (void)read_prometheus(text, "a", {{"b", "c"}});
  (void)first_entry_of(text, 0);
  (void)etcd::Head::parse(text);
  etcd::Changes changes;
  (void)etcd::play_entries(text, changes);
}

/// A server with no engine, which therefore dials nothing.
class Target {
 public:
  Target() : cluster_(loop_, store_, test_key, Random(1)), tasks_(loop_) {
    ensure(loop_.run(cluster_.open()).has_value());
    const auto send_nowhere = [](const HookUrl&, std::string, HookReply) -> Task<Result<std::string>> { co_return ""; };
    server_.emplace(cluster_, ServerSettings{.send_to_hook = send_nowhere});
  }

  /// All that is asked goes to the Docker API, since the other one can make the server fetch a catalog.
  void take_requests(std::string_view input) {
    (void)read_backup(input, cluster_);
    auto [near, far] = make_pipe();
    tasks_.spawn(serve_connection(std::move(far), [this](Result<HttpRequest> request) {
      if (request) docker::address_to_docker(*request);
      return server_->answer(std::move(request));
    }));
    send(*near, input);
  }

  /// Each line is a frame: its channel, then its payload.
  void take_messages(std::string_view input) {
    auto [near, far] = make_pipe();
    server_->accept_agent(std::move(far));
    std::string bytes = wire::encode_message(wire::Hello{wire::protocol_version, "n1"});
    for (const std::string_view line : split(input, '\n'))
      bytes += line.empty() ? "" : encode_frame(static_cast<std::uint8_t>(line.front() - '0'), line.substr(1));
    send(*near, bytes + std::string(input));
  }

 private:
  void send(Stream& connection, std::string_view bytes) {
    (void)loop_.run(connection.write(bytes));
    loop_.run_for(200ms);
  }

  SimulatedLoop loop_;
  MemoryStore store_;
  Cluster cluster_;
  std::optional<Server> server_;
  Scope tasks_;
};

void read(std::string_view reader, std::string_view input) {
  log::set_level(log::Level::off);
  if (reader == "values") read_value(input);
  if (reader == "requests") Target().take_requests(input);
  if (reader == "messages") Target().take_messages(input);
}

}  // namespace
}  // namespace drover

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  drover::read(DROVER_READER, {bytes, size});
  return 0;
}
