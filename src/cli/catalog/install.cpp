#include <unistd.h>

#include "base/waiting.hpp"
#include "cli/apply/applied.hpp"
#include "cli/apply/sources.hpp"
#include "cli/catalog/answers.hpp"
#include "cli/client/targets.hpp"
#include "cli/output.hpp"
#include "formats/files_in_memory.hpp"
#include "formats/manifest.hpp"
#include "formats/to_kubernetes/writer.hpp"
#include "io/terminal.hpp"

namespace drover {
namespace {

Result<> print_documents(const Client& client, json::array documents, const std::string& output) {
  for (json::value& document : documents) {
    if (client.was_given_namespace()) slot_at(document.as_object(), "metadata.namespace") = client.ns();
  }
  if (output == "json") {
    print(to_indented_json(json::object{{"apiVersion", "v1"}, {"kind", "List"}, {"items", documents}}));
    return {};
  }
  FilesInMemory nothing({}, "/");
  Conversion conversion(nothing, {});
  OwnReader reader(conversion);
  for (const json::value& document : documents) {
    TRY_LET(read, parse_yaml(to_yaml(document), qualified(lowercase(Peek(document)["kind"].text()),
                                                          Peek(document)["metadata"]["name"].text())));
    reader.add(read.front());
  }
  return print_converted(conversion, output, false);
}

void print_changes(Peek before, Peek reply) {
  const Peek after = reply["stack"]["spec"];
  for (const Peek part : after["parts"].items()) {
    for (const Peek old : before["spec"]["parts"].items()) {
      if (old["name"].text() == part["name"].text() && old["digest"].text() != part["digest"].text())
        say(fmt::format("{}: {} -> {}", part["entry"].text(), old["version"].text(), part["version"].text()));
    }
  }
  std::string last;
  for (const Peek change : reply["changes"].items()) {
    if (std::exchange(last, change["object"].text()) != change["object"].text()) say("~ " + last);
    say("    " + change["field"].text());
    for (const auto& [side, sign] : {std::pair("from", '-'), std::pair("to", '+')}) {
      if (change[side].exists()) say(fmt::format("    {} {}", sign, to_json(change.members().at(side))));
    }
  }
  for (const Peek result : reply["results"].items()) {
    if (result["outcome"].text() == "created") say("+ " + title_in(result));
  }
  for (const Peek member : reply["pruned"].items()) say("- " + title_in(member));
}

class Installation {
 public:
  Installation(Client& client, InstallOptions options, Target stack, catalog::Order order)
      : client_(client),
        options_(std::move(options)),
        stack_(std::move(stack)),
        path_(qualified(stack_.path(), options_.verb)),
        order_(std::move(order)),
        may_ask_(!options_.never_asks && is_terminal(STDIN_FILENO) && is_terminal(STDERR_FILENO)) {}

  Exit run() {
    const bool is_bare = encode(order_) == "{}";
    if (options_.verb == "reconfigure" && is_bare && !may_ask_ && !options_.dry_run)
      co_return fail(Code::bad_request,
                     "say what is to change, with --set, --unset, --with, --without or --auto-upgrade");
    const bool asks_all = options_.verb == "install" || (options_.verb == "reconfigure" && is_bare);
    if (may_ask_)
      CO_TRY(
          co_await ask_questions(client_, path_, order_, asks_all ? PromptMode::everything : PromptMode::only_invalid));
    if (options_.verb == "upgrade" && options_.output.empty()) {
      CO_TRY_LET(goes_on, co_await preview());
      if (!goes_on) co_return exit_code::done;
    }
    CO_TRY_LET(reply, co_await send(options_.dry_run));
    if (!options_.output.empty())
      co_return print_documents(client_, array_at(reply, "documents"), options_.output).map([] {
        return exit_code::done;
      });
    if (options_.dry_run && options_.verb == "reconfigure") print_changes({}, Peek(reply));
    std::vector<WaitTarget> awaited = report_applied(client_, Peek(reply), options_.dry_run, StackReport::pruning);
    summarize(Peek(reply));
    if (options_.wait.wanted && !options_.dry_run && !Peek(reply)["stack"]["spec"]["stopped"].is_true())
      co_return co_await wait_until_ready(client_, std::move(awaited), options_.wait.timeout);
    co_return exit_code::done;
  }

 private:
  Task<Result<json::object>> send(bool is_trial) {
    CO_TRY_LET(reply, co_await client_.send("POST", path_, parse_json_object(encode(order_)).value(),
                                            is_trial ? Pairs{{"dryRun", "All"}} : Pairs()));
    for (const Peek warning : Peek(reply)["warnings"].items()) {
      if (told_.insert(warning.text()).second) say_to_stderr(warning.text());
    }
    co_return std::move(reply);
  }

  /// Gives whether to go on.
  Task<Result<bool>> preview() {
    CO_TRY_LET(before, co_await client_.get(stack_));
    CO_TRY_LET(reply, co_await send(true));
    const std::vector<Peek> results = Peek(reply)["results"].items();
    if (Peek(reply)["stack"]["spec"].members() == Peek(before)["spec"].members() &&
        std::ranges::all_of(results, [](Peek result) { return result["outcome"].text() == "unchanged"; })) {
      say(fmt::format("{} is up to date, at {}", stack_.title(), Peek(before)["spec"]["version"].text()));
      co_return false;
    }
    print_changes(Peek(before), Peek(reply));
    order_.digest = Peek(reply)["digest"].text();
    if (options_.dry_run) co_return false;
    CO_TRY_LET(is_agreed, may_ask_ ? ask_yes_or_no("Upgrade?", false) : true);
    co_return is_agreed ? Result<bool>(true) : fail(Code::failed, "nothing was changed");
  }

  void summarize(Peek reply) const {
    const Peek spec = reply["stack"]["spec"];
    say(fmt::format("{} {}{}: {} {}{}", stack_.title(), options_.verb, options_.verb == "install" ? "ed" : "d",
                    spec["entry"].text(), spec["version"].text(), options_.dry_run ? " (dry run)" : ""));
    for (const Peek note : reply["stack"]["status"]["notes"].items()) {
      const std::string text = note.text();
      for (const std::string_view line : split(text, '\n')) say(line);
    }
    for (const Peek result : reply["results"].items()) {
      if (result["name"].text() == catalog::passwords_of(stack_.name) && result["outcome"].text() == "created" &&
          !options_.dry_run)
        say(fmt::format("Its passwords are in {}.", title_in(result)));
    }
  }

  Client& client_;
  InstallOptions options_;
  Target stack_;
  std::string path_;
  catalog::Order order_;
  bool may_ask_;
  std::set<std::string> told_;
};

Task<Result<>> until_stopped(Client& client, Target workload) {
  ObjectWatcher watcher(client, workload);
  while (true) {
    CO_TRY_LET(now, co_await watcher.next());
    if (Peek(now)["status"]["placed"].integer() + Peek(now)["status"]["stopping"].integer() == 0) co_return {};
  }
}

}  // namespace

Exit run_install(Client& client, InstallOptions options) {
  CO_TRY_LET(stack, stack_called(client, options.name.empty() ? split(options.entry, '/').back() : options.name));
  CO_TRY_LET(order, order_from(options));
  co_return co_await Installation(client, std::move(options), stack, std::move(order)).run();
}

Exit run_stop(Client& client, std::string stack, WaitOptions wait) {
  CO_TRY_LET(target, stack_called(client, stack));
  CO_TRY_LET(reply, co_await client.call({"POST", target.path() + "/stop"}));
  const Loop& loop = co_await CurrentLoop();
  const Duration deadline = loop.uptime() + wait.timeout;
  for (const Peek workload : wait.wanted ? Peek(reply)["workloads"].items() : std::vector<Peek>()) {
    const Target one{&Workload::info(), target.ns, workload.text()};
    const Error late{Code::failed, fmt::format("{} is still stopping after {}; see drover why", one.title(),
                                               format_duration(wait.timeout))};
    CO_TRY(co_await unless(sleep(deadline - loop.uptime()), late, until_stopped(client, one)));
  }
  say(target.title() + (wait.wanted ? " stopped" : " is stopping"));
  co_return exit_code::done;
}

Exit run_start(Client& client, std::string stack, WaitOptions wait) {
  CO_TRY_LET(target, stack_called(client, stack));
  CO_TRY_LET(reply, co_await client.call({"POST", target.path() + "/start"}));
  say(target.title() + " started");
  if (!wait.wanted) co_return exit_code::done;
  std::vector<WaitTarget> awaited;
  // The server has written their statuses with the start, so any generation will do.
  for (const Peek workload : Peek(reply)["workloads"].items())
    awaited.push_back({{&Workload::info(), target.ns, workload.text()}, 0, WaitGoal::count});
  co_return co_await wait_until_ready(client, std::move(awaited), wait.timeout);
}

}  // namespace drover
