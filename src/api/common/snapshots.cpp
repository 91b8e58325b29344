#include "api/common/snapshots.hpp"

#include "api/common/status.hpp"
#include "base/yielder.hpp"
#include "cluster/access/users.hpp"
#include "cluster/storage/prepared_change.hpp"
#include "io/fork.hpp"

namespace drover {
namespace {

constexpr ForkLimits snapshot_limits{60s, std::size_t{1} << 30U};
/// For a copy that hangs, and so uses no CPU time.
constexpr Duration snapshot_patience = 5min;
constexpr std::size_t largest_snapshot_output = 256U << 20U;
constexpr std::size_t snapshot_piece_size = 256U << 10U;
constexpr int most_snapshot_attempts = 5;

/// The channels of the frames that a snapshot sends. The head comes last, and so shows that nothing is missing.
enum class SnapshotPart : std::uint8_t { change, body_size, body, head };

HttpResponse reply_of(const SnapshotJob& job) {
  Result<HttpResponse> response = job();
  return response ? std::move(*response) : error_response(response.error());
}

/// This runs in the copy.
void send_outcome(Cluster& snapshot, Random random, const SnapshotJob& job, const SendToParent& send) {
  const auto send_part = [&](SnapshotPart part, std::string_view payload) {
    send(encode_frame(static_cast<std::uint8_t>(part), payload));
  };
  std::vector<Change> changes;
  snapshot.become_snapshot(changes, random);
  const HttpResponse response = reply_of(job);
  for (const Change& change : changes) send_part(SnapshotPart::change, PreparedChange::encode_step(snapshot, change));
  send_part(SnapshotPart::body_size, std::to_string(response.body.size()));
  for (std::size_t at = 0; at < response.body.size(); at += snapshot_piece_size)
    send_part(SnapshotPart::body, std::string_view(response.body).substr(at, snapshot_piece_size));
  json::object head{{"status", response.status}};
  for (const auto& [name, value] : response.headers) append_at(head, "headers", string_list({name, value}));
  send_part(SnapshotPart::head, to_json(head));
}

/// `change` is null if the job is to commit nothing.
Task<Result<HttpResponse>> receive_outcome(Stream& output, PreparedChange* change) {
  StreamReader reader(output);
  Yielder yielder(co_await CurrentLoop());
  HttpResponse response;
  for (std::size_t received = 0; received <= largest_snapshot_output;) {
    if (yielder.is_due()) co_await yielder.rest();
    const std::optional<Frame> frame = (co_await reader.frame()).value_or(std::nullopt);
    if (!frame) break;
    received += frame->payload.size();
    const auto part = static_cast<SnapshotPart>(frame->channel);
    if (part == SnapshotPart::body_size) {
      const auto size = static_cast<std::size_t>(parse_integer(frame->payload).value_or(0));
      if (size > largest_snapshot_output) break;
      // A body that grew as it came would be copied whole, in one turn, each time that it doubled.
      response.body.reserve(size);
    }
    if (part == SnapshotPart::body) response.body += frame->payload;
    if (part == SnapshotPart::change && change != nullptr) CO_TRY(co_await change->add(frame->payload));
    if (part != SnapshotPart::head) continue;

    CO_TRY_LET(head, parse_json(frame->payload));
    response.status = static_cast<int>(Peek(head)["status"].integer());
    for (const Peek header : Peek(head)["headers"].items())
      response.headers.emplace_back(header.items().front().text(), header.items().back().text());
    co_return std::move(response);
  }
  co_return fail(Code::too_large,
                 "this takes more than a request may have ({} of a core, {} MiB of memory or what the server has left, "
                 "and {} MiB of output), so nothing was changed; ask for less at a time",
                 format_duration(snapshot_limits.cpu_time), snapshot_limits.memory >> 20U,
                 largest_snapshot_output >> 20U);
}

Task<Result<HttpResponse>> run_on_snapshot(Cluster& cluster, const SnapshotJob& job, PreparedChange* change) {
  // Seeding takes a lock, which another thread might hold at the moment of the fork.
  const Random random = Random::from_system();
  const Result<StreamPtr> output = run_forked(
      cluster.loop(), snapshot_limits, [&](const SendToParent& send) { send_outcome(cluster, random, job, send); });
  if (!output) co_return fail(Code::unavailable, "the server has no room for this now: {}", output.error().message);
  // The snapshot may hold changes that are yet to be stored.
  CO_TRY(co_await cluster.durable());
  co_return co_await with_timeout(snapshot_patience, receive_outcome(**output, change));
}

/// A request may wait long after its token was checked.
Result<> check_token_stands(const Cluster& cluster, const Caller& caller) {
  return check_rights_stand(cluster.state(), caller, cluster.loop().now());
}

/// Forking a large server takes tens of milliseconds, so it gets a turn of its own.
Task<Result<>> wait_for_fork(Lanes::Place& place) {
  CO_TRY(co_await place.wait());
  co_await yield();
  co_return {};
}

using Reservations = NameMap<Cluster::Reservation>;

bool is_reserved_by_another(const Cluster& cluster, const std::set<std::string>& namespaces, const Reservations& own) {
  return std::ranges::any_of(namespaces,
                             [&](const std::string& ns) { return !own.contains(ns) && cluster.is_reserved(ns); });
}

/// Reserves all of the namespaces or none, so that two requests cannot wait for each other.
Task<> reserve_all(Cluster& cluster, std::set<std::string> namespaces, Reservations& own) {
  if (is_reserved_by_another(cluster, namespaces, own)) own.clear();
  while (is_reserved_by_another(cluster, namespaces, own)) co_await sleep(10ms);
  for (const std::string& ns : namespaces) own[ns] = cluster.reserve(ns);
}

}  // namespace

Task<Result<HttpResponse>> read_on_snapshot(Cluster& cluster, const Caller& caller, std::size_t request_size,
                                            SnapshotJob job) {
  if (cluster.loop().is_simulated()) co_return reply_of(job);
  Lanes::Place place(cluster.lanes(), caller, request_size);
  CO_TRY(co_await wait_for_fork(place));
  co_return co_await run_on_snapshot(cluster, job, nullptr);
}

Task<Result<HttpResponse>> report_on(Cluster& cluster, const Caller& caller, std::size_t objects, SnapshotJob job) {
  constexpr std::size_t most_objects_in_place = 2000;
  if (objects <= most_objects_in_place) co_return reply_of(job);
  co_return co_await read_on_snapshot(cluster, caller, 0, std::move(job));
}

Task<Result<SnapshotWrite>> write_on_snapshot(Cluster& cluster, const Caller& caller, std::size_t request_size,
                                              SnapshotJob job) {
  if (cluster.loop().is_simulated()) co_return SnapshotWrite{reply_of(job)};
  Lanes::Place place(cluster.lanes(), caller, request_size);
  CO_TRY(co_await wait_for_fork(place));
  Reservations reservations;
  for (int attempt = 1;; ++attempt) {
    CO_TRY(check_token_stands(cluster, caller));
    PreparedChange change(cluster);
    CO_TRY_LET(response, co_await run_on_snapshot(cluster, job, &change));
    // The commit is the longest part, so it gets a turn of its own.
    co_await yield();
    CO_TRY(check_token_stands(cluster, caller));
    const bool is_last = attempt == most_snapshot_attempts;
    if (is_last || !is_reserved_by_another(cluster, change.namespaces(), reservations)) {
      Result<std::vector<ObjectPtr>> written = change.commit();
      // Clearing up after a large change takes a while too.
      co_await yield();
      if (written) co_return SnapshotWrite{std::move(response), std::move(*written)};
      if (is_last || written.error().code != Code::conflict) co_return Failure(written.error());
    }
    co_await reserve_all(cluster, change.namespaces(), reservations);
  }
}

Task<Result<>> until_free_to_write(const Cluster& cluster, const Caller& caller, std::string ns) {
  co_await cluster.until_unreserved(std::move(ns));
  co_return check_token_stands(cluster, caller);
}

bool is_large_change(const State& state, std::size_t request_size, std::size_t stored_size) {
  constexpr std::size_t largest_request_in_place = 16U << 10U;
  constexpr std::size_t most_stored_bytes_in_place = 64U << 10U;
  constexpr std::size_t most_pairs_in_place = 20'000'000;
  // Some checks set each part of a document against each object of these kinds.
  const std::size_t others = state.count(Service::info()) + state.count(Workload::info()) + state.count(Node::info());
  return request_size > largest_request_in_place || stored_size > most_stored_bytes_in_place ||
         request_size * others > most_pairs_in_place;
}

Result<std::string> body_or_error(HttpResponse response) {
  if (response.status < 400) return std::move(response.body);
  TRY_LET(status, parse_json_object(response.body));
  return Failure(error_from_status(status));
}

}  // namespace drover
