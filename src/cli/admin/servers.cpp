#include "cli/admin/servers.hpp"

#include "base/waiting.hpp"
#include "cli/client/client.hpp"
#include "cli/output.hpp"

namespace drover {

Exit run_cluster_recover(Client& client, bool is_forced) {
  if (!is_forced)
    co_return fail(
        Code::bad_request,
        "this makes the server on this host the only one. If the others are only cut off, there would be two "
        "clusters. Make sure that they are off for good, and add --force");
  CO_TRY(co_await client.send("POST", "/apis/drover.dev/v1/recover", {}));
  // Each of these waits some seconds for the server to lead.
  Result<json::object> answer = fail(Code::unavailable, "it does not lead yet");
  for (int tries = 0; tries < 10 && !answer && answer.error().code == Code::unavailable; ++tries)
    answer = co_await client.call({"GET", self_path});
  CO_TRY(std::move(answer));
  say("This is the only server now, with all that its member of etcd had. Add others with drover server --join.");
  co_return exit_code::done;
}

Exit run_rotate_key(Client& client) {
  CO_TRY(co_await client.send("POST", "/apis/drover.dev/v1/rotatekey", {}));
  say("Every Secret is sealed with a new cluster key, and each server writes it to its key file.");
  say("Keep a copy of the new file. Older copies of the store need the old key; a backup has its own.");
  co_return exit_code::done;
}

Exit run_rotate_authority(Client& client, bool finishes, bool is_forced, Duration timeout) {
  const std::string path = "/apis/drover.dev/v1/rotateauthority";
  if (!finishes) {
    CO_TRY_LET(reply, co_await client.send("POST", path, {}));
    say("The cluster has a new authority, and still trusts the old one. Nodes and servers change over by themselves.");
    say("A saved context does at its next command. Make anew what drover config has printed for other clients.");
    say(fmt::format("In a token that is kept elsewhere, put {} between the first two dots.",
                    Peek(reply)["pin"].text()));
    say("Then run: drover cluster rotate-authority --finish");
    co_return exit_code::done;
  }
  const Loop& loop = co_await CurrentLoop();
  std::string said;
  for (const Duration deadline = loop.uptime() + timeout;; co_await sleep(500ms)) {
    const Result<json::object> reply =
        co_await client.send("POST", path, {}, {{"finish", "true"}, {"force", is_forced ? "true" : "false"}});
    // The members of etcd restart one by one, which can cost an election.
    if (!reply && reply.error().code == Code::unavailable && !said.empty() && loop.uptime() < deadline) continue;
    if (!reply) co_return Failure(reply.error());
    Strings awaited;
    for (const Peek title : Peek(*reply)["awaited"].items()) awaited.push_back(title.text());
    if (!Peek(*reply)["rotating"].is_true()) {
      say("The old authority is trusted no more.");
      if (!awaited.empty())
        say_to_stderr(
            fmt::format("warning: {} had not changed over; a node that is shut out joins again with a new token",
                        join_some(awaited)));
      co_return exit_code::done;
    }
    if (loop.uptime() >= deadline)
      co_return fail(Code::conflict, "{} would be shut out; bring them back or remove them, or add --force",
                     join_some(awaited, 10));
    if (std::exchange(said, join_some(awaited)) != join_some(awaited)) say("waiting for " + said);
  }
}

}  // namespace drover
