#include "base/yaml.hpp"
#include "cli/client/targets.hpp"
#include "cli/commands.hpp"
#include "cli/nodes/traffic_faults.hpp"
#include "cli/output.hpp"
#include "model/event.hpp"

namespace drover {
namespace {

/// As kubectl does, since they are longer than the rest and only for programs.
void hide_field_owners(json::value& object) {
  if (Peek(object)["metadata"]["managedFields"].exists())
    object_at(object.get_object(), "metadata").stable_erase("managedFields");
  if (Peek(object)["kind"].text().ends_with("List") && !Peek(object)["items"].items().empty())
    std::ranges::for_each(array_at(object.get_object(), "items"), hide_field_owners);
}

class Listing {
 public:
  Listing(Client& client, GetOptions options) : client_(client), options_(std::move(options)) {}

  Task<Result<>> show(std::vector<Target> targets) {
    for (Target& target : targets) {
      const bool is_picked = options_.all_namespaces || !options_.selector.empty() || !options_.field_selector.empty();
      if (!target.name.empty() && is_picked)
        co_return fail(Code::bad_request, "a name does not go with a selector or --all-namespaces");
      if (options_.all_namespaces) target.ns.clear();
    }
    if (options_.watch && targets.size() > 1)
      co_return fail(Code::bad_request, "--watch takes one kind, or one object");
    if (options_.watch) co_return co_await watch(targets.front());
    co_return co_await (is_table() ? show_tables(targets) : show_objects(targets));
  }

 private:
  bool is_table() const { return options_.output.empty() || options_.output == "wide"; }

  HttpRequest request_for(const Target& target) const {
    return {"GET", target.path(), selector_query(options_.selector, options_.field_selector),
            is_table() ? table_headers() : Pairs()};
  }

  TablePrinter printer_for(const Kind& kind) const {
    return TablePrinter({options_.output == "wide", !options_.no_headers, options_.all_namespaces && kind.namespaced,
                         options_.show_labels});
  }

  void print_object(json::value object) const {
    hide_field_owners(object);
    const Peek peek(object);
    if (options_.output == "json") return print(to_indented_json(object));
    if (options_.output == "yaml") return print((options_.watch ? "---\n" : "") + to_yaml(object));
    say(qualified(lowercase(peek["kind"].text()), peek["metadata"]["name"].text()));
  }

  Task<Result<>> show_tables(const std::vector<Target>& targets) {
    std::vector<std::pair<const Kind*, json::object>> tables;
    for (const Target& target : targets) {
      CO_TRY_LET(table, co_await client_.call(request_for(target)));
      if (Peek(table)["rows"].items().empty()) {
        say_to_stderr(fmt::format("No {} found{}.", target.kind->plural,
                                  target.ns.empty() ? "" : " in the namespace " + target.ns));
      } else if (!tables.empty() && tables.back().first == target.kind) {
        for (json::value& row : array_at(table, "rows"))
          array_at(tables.back().second, "rows").push_back(std::move(row));
      } else {
        tables.emplace_back(target.kind, std::move(table));
      }
    }
    for (const auto& [kind, table] : tables) {
      if (&table != &tables.front().second) print("\n");
      printer_for(*kind).print(Peek(table));
      // The wide table has a column for these.
      if (kind != &Node::info() || options_.output == "wide") continue;
      const NameMap<std::string> faults = co_await traffic_faults_of_rows(client_, Peek(table));
      for (const std::string& line : first_traffic_faults(faults)) say_to_stderr("warning: " + line);
    }
    co_return {};
  }

  Task<Result<>> show_objects(const std::vector<Target>& targets) {
    json::array items;
    for (const Target& target : targets) {
      CO_TRY_LET(reply, co_await client_.call(request_for(target)));
      if (target.name.empty()) {
        for (json::value& item : array_at(reply, "items")) items.push_back(std::move(item));
      } else {
        items.emplace_back(std::move(reply));
      }
    }
    if (options_.output == "name" || (targets.size() == 1 && !targets.front().name.empty())) {
      for (const json::value& item : items) print_object(item);
      co_return {};
    }
    json::object list{{"apiVersion", "v1"}, {"kind", "List"}};
    list["items"] = std::move(items);
    print_object(json::value(std::move(list)));
    co_return {};
  }

  Task<Result<>> watch(const Target& target) {
    HttpRequest list = request_for({target.kind, target.ns});
    if (!target.name.empty()) {
      CO_TRY(co_await client_.get(target));
      list.query = selector_query("", "metadata.name=" + target.name);
    }
    ListWatcher watcher(client_, std::move(list));
    TablePrinter printer = printer_for(*target.kind);
    while (true) {
      CO_TRY_LET(event, co_await watcher.next());
      if (is_table()) {
        // An event that has expired is no news.
        if (event.type != "DELETED" || target.kind != &Event::info())
          printer.print(Peek(event.object), event.type == "DELETED" ? "(gone)" : "");
      } else if (event.type == "LISTED") {
        for (const json::value& item : array_at(event.object, "items")) print_object(item);
      } else {
        print_object(event.object);
      }
    }
  }

  Client& client_;
  GetOptions options_;
};

}  // namespace

Exit run_get(Client& client, GetOptions options) {
  co_await learn_kinds_in(client, options.words);
  CO_TRY_LET(targets, parse_targets(client, options.words));
  CO_TRY(co_await Listing(client, std::move(options)).show(targets));
  co_return exit_code::done;
}

Exit run_events(Client& client, GetOptions options) {
  if (!options.words.empty()) {
    co_await learn_kinds_in(client, options.words);
    CO_TRY_LET(subjects, parse_targets(client, options.words));
    const Target& subject = subjects.front();
    if (subject.name.empty()) co_return fail(Code::bad_request, "--for takes KIND/NAME");
    options.field_selector =
        fmt::format("involvedObject.kind={},involvedObject.name={}", subject.kind->name, subject.name);
  }
  options.words = {"events"};
  co_return co_await run_get(client, std::move(options));
}

}  // namespace drover
