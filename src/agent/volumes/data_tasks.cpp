#include "agent/volumes/data_tasks.hpp"

#include "agent/peer_links.hpp"
#include "agent/runtime/volume_copier.hpp"
#include "io/child.hpp"
#include "wire/channel.hpp"

namespace drover {
namespace {

using wire::DataAction;
using wire::DataChannel;

/// Passes a command's output on to `output`, if there is one, and gives what it has said besides.
Task<Result<std::string>> collect_command_output(Stream& session, Stream* output) {
  constexpr std::size_t most_kept = 16U << 10U;
  std::string said;
  StreamReader frames(session);
  while (true) {
    CO_TRY_LET(frame, co_await frames.frame());
    if (!frame) co_return said;
    if (output != nullptr && frame->channel == static_cast<std::uint8_t>(wire::ExecChannel::output)) {
      CO_TRY(co_await output->write(frame->payload));
    } else {
      said += frame->payload;
      said.erase(0, said.size() - std::min(said.size(), most_kept));
    }
  }
}

/// Ends only if the input cannot be read, so that the command never takes a part of it for the whole.
Task<Result<std::string>> feed_command(VolumeCopier::DumpSource input, Stream& session) {
  if (input) {
    CO_TRY(co_await input(session));
    session.finish_writing();
  }
  co_await forever();
  co_return "";
}

class DataTaskRun {
 public:
  DataTaskRun(Host& host, Stream& tunnel, wire::DataTask task, ContainerFinder find_container)
      : host_(host),
        tunnel_(tunnel),
        task_(std::move(task)),
        find_container_(std::move(find_container)),
        tasks_(host.loop) {
    std::tie(relayed_, relay_end_) = make_pipe();
  }

  /// Ends when the server has gone.
  VolumeCopier::Outcome listen(StreamReader& frames) {
    tasks_.spawn(relay_to_server());
    tasks_.spawn(send_news());
    while (const std::optional<Frame> frame = (co_await frames.frame()).value_or(std::nullopt)) {
      if (frame->payload.empty()) {
        relay_end_->finish_writing();
      } else {
        (void)co_await relay_end_->write(frame->payload);
      }
    }
    co_return fail(Code::unavailable, "the server has gone");
  }

  VolumeCopier::Outcome perform() {
    if (task_.action == DataAction::drop)
      co_return with_no_more(co_await host_.volumes.remove_volume(task_.volume.engine_name));
    if (task_.action == DataAction::get_images) co_return with_no_more(co_await get_images());
    VolumeCopier* copier = host_.volumes.copier();
    if (copier == nullptr) co_return fail(Code::conflict, "it is simulated, and has no data");
    task_.labels.merge(host_.node_labels());
    const std::string& cache = host_.settings.restic_cache;
    switch (task_.action) {
      case DataAction::send:
        co_return co_await send(*copier);
      case DataAction::receive:
        co_return co_await receive(*copier);
      case DataAction::pause:
        co_return with_no_more(co_await copier->pause(task_.volumes, task_.limit, stay_paused()));
      case DataAction::put_back:
        co_return with_no_more(co_await copier->put_back(task_));
      case DataAction::back_up:
        co_return co_await copier->back_up(task_, dump_source(), cache);
      case DataAction::fetch:
        co_return with_no_more(co_await copier->fetch(task_, cache, progress()));
      case DataAction::run:
        co_return with_no_more(co_await run_command(input_from(*copier), nullptr));
      default:
        co_return co_await copier->adopt(task_);
    }
  }

 private:
  static Result<wire::DataOutcome> with_no_more(const Result<>& done) {
    return done.map([] { return wire::DataOutcome(); });
  }

  Task<> relay_to_server() {
    for (std::string bytes; !(bytes = (co_await relay_end_->read()).value_or("")).empty();) {
      if (!co_await wire::send_data(tunnel_, bytes)) co_return;
    }
    (void)co_await wire::send_data(tunnel_, "");
    has_relayed_all_ = true;
    changed_.notify();
  }

  Task<> send_news() {
    while (true) {
      while (!news_) co_await changed_.wait();
      const std::string frame =
          wire::data_frame(DataChannel::news, std::exchange(news_, {}).value_or(wire::DataNews()));
      if (!co_await tunnel_.write(frame)) co_return;
      co_await sleep(500ms);
    }
  }

  VolumeCopier::Progress progress() {
    return [this](std::int64_t copied, std::int64_t total) {
      news_ = wire::DataNews{copied, total};
      changed_.notify();
    };
  }

  VolumeCopier::Outcome send(VolumeCopier& copier) {
    if (const std::optional<wire::Rendezvous> rendezvous = task_.rendezvous) {
      const Result<StreamPtr> link = co_await dial_peer(*rendezvous);
      if (!link) co_return wire::DataOutcome{.is_out_of_reach = true};
      co_return co_await copier.send(task_, **link);
    }
    co_return co_await after_last_bytes(copier.send(task_, *relayed_));
  }

  /// The other end needs the last bytes of a pass through the server, which stops relaying at this end's outcome.
  VolumeCopier::Outcome after_last_bytes(VolumeCopier::Outcome pass) {
    CO_TRY_LET(outcome, co_await pass);
    relayed_->finish_writing();
    while (!has_relayed_all_) co_await changed_.wait();
    co_return outcome;
  }

  VolumeCopier::Outcome receive(VolumeCopier& copier) {
    Result<PeerListener> listener = fail(Code::not_allowed, "the pass goes through the server");
    if (task_.listens && !host_.settings.address.empty())
      listener = PeerListener::open(host_.loop, host_.settings.address);
    wire::DataNews first;
    if (listener) first.rendezvous = listener->rendezvous();
    CO_TRY(co_await tunnel_.write(wire::data_frame(DataChannel::news, first)));
    if (!listener) co_return co_await after_last_bytes(copier.receive(task_, *relayed_, progress()));
    CO_TRY_LET(link, co_await listener->accept());
    co_return co_await copier.receive(task_, *link, progress());
  }

  Task<Result<>> get_images() {
    const wire::Bundle& bundle = task_.bundle.or_default();
    for (const Container* container : bundle.replica_template.all_containers()) {
      const Result<ImageConfig> got = co_await host_.images.obtain(
          *container, bundle, ImageManager::Source::registry, [](auto&&... /*progress*/) {}, forever());
      if (!got)
        co_return fail(got.error().code == Code::unavailable ? Code::unavailable : Code::failed,
                       "cannot get the image {}: {}", quote(container->image), got.error().message);
    }
    co_return {};
  }

  Task<Result<>> stay_paused() {
    CO_TRY(co_await tunnel_.write(wire::data_frame(DataChannel::news, wire::DataNews())));
    co_await drain(*relayed_);
    co_return {};
  }

  VolumeCopier::DumpSource dump_source() {
    if (task_.command.empty()) return nullptr;
    return [this](Stream& output) { return run_command(nullptr, &output); };
  }

  VolumeCopier::DumpSource input_from(VolumeCopier& copier) {
    if (task_.generation.empty()) return nullptr;
    return [this, &copier](Stream& input) { return copier.read_dump(task_, input); };
  }

  Task<Result<>> run_command(VolumeCopier::DumpSource input, Stream* output) {
    CO_TRY_LET(container, find_container_(task_.uid, task_.container));
    CO_TRY_LET(session,
               co_await host_.runtime.exec(container.id, {.command = task_.command, .input = input != nullptr}));
    CO_TRY_LET(said,
               co_await race(collect_command_output(*session.stream, output), feed_command(input, *session.stream)));
    CO_TRY_LET(exit_code, co_await host_.runtime.exit_code(session.id));
    if (exit_code == 0) co_return {};
    co_return fail(Code::failed, "{} exited with code {}{}{}", quote(task_.command.front()), exit_code,
                   trim(said).empty() ? "" : ": ", ProgramOutcome{.errors = said}.last_words());
  }

  Host& host_;
  Stream& tunnel_;
  wire::DataTask task_;
  ContainerFinder find_container_;
  /// The link to the other node by way of the server, and its end at the tunnel.
  StreamPtr relayed_;
  StreamPtr relay_end_;
  bool has_relayed_all_ = false;
  std::optional<wire::DataNews> news_;
  Signal changed_;
  Scope tasks_;
};

}  // namespace

Task<> serve_data_task(Host& host, StreamPtr tunnel, ContainerFinder find_container) {
  if (!co_await wire::answer_attach(*tunnel, {})) co_return;
  StreamReader frames(*tunnel);
  const std::optional<Frame> first = (co_await frames.frame()).value_or(std::nullopt);
  const Result<wire::DataTask> task = decode<wire::DataTask>(first.value_or(Frame()).payload, "task");
  Result<wire::DataOutcome> outcome = task.map([](const wire::DataTask& /*read*/) { return wire::DataOutcome(); });
  if (task) {
    DataTaskRun run(host, *tunnel, *task, std::move(find_container));
    outcome = co_await race(run.perform(), run.listen(frames));
  }
  if (!outcome)
    outcome =
        wire::DataOutcome{outcome.error().message.substr(0, 2000), static_cast<std::int64_t>(outcome.error().code)};
  (void)co_await tunnel->write(wire::data_frame(DataChannel::outcome, *outcome));
  tunnel->finish_writing();
}

}  // namespace drover
