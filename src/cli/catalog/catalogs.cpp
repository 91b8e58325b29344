#include <filesystem>

#include "base/yaml.hpp"
#include "cli/catalog/catalog_commands.hpp"
#include "cli/client/client.hpp"
#include "cli/output.hpp"
#include "io/files.hpp"
#include "model/catalog.hpp"

namespace drover {
namespace {

constexpr const char* offers_path = "/apis/drover.dev/v1/offers";

Task<Result<json::object>> offers_of(Client& client) {
  return client.call({"GET", offers_path, {{"namespace", client.ns()}}});
}

int print_for_programs(const json::value& value, const std::string& output) {
  print(output == "json" ? to_indented_json(value) : to_yaml(value));
  return exit_code::done;
}

Result<json::object> spec_from(const CatalogOptions& options) {
  std::string source = options.source;
  std::error_code error;
  if (!cut(source, ':') && exists(source))
    source = (std::filesystem::absolute(source, error) / "").lexically_normal().parent_path();
  json::object spec{{"source", source}};
  const bool is_bare_repository = exists(source + "/HEAD") && is_folder(source + "/objects");
  for (const auto& [field, text] :
       NameMap<std::string>{{"type", options.type.empty() && is_bare_repository ? "git" : options.type},
                            {"ref", options.ref},
                            {"path", options.path},
                            {"secret", options.secret},
                            {"interval", options.interval}}) {
    if (!text.empty()) spec[field] = text;
  }
  TRY_LET(keys, public_keys_from(options.keys));
  if (!keys.empty()) spec["keys"] = string_list(keys);
  return spec;
}

/// Refreshes a catalog and prints its problems. Returns the number of entries, or the fetch's failure.
Task<Result<std::int64_t>> refresh(Client& client, const Target& target) {
  CO_TRY_LET(catalog, (co_await client.call({"POST", target.path() + "/refresh"})).and_then(typed<Catalog>));
  if (!catalog->status.failure.empty()) co_return fail(Code::failed, "{}: {}", target.title(), catalog->status.failure);
  for (const CatalogProblem& problem : catalog->status.problems) say_to_stderr("warning: " + problem.message);
  co_return catalog->status.entries;
}

std::string entries_in_words(std::int64_t count) {
  return fmt::format("{} {}", count, count == 1 ? "entry" : "entries");
}

Task<Result<std::vector<Target>>> catalogs_called(Client& client, const Strings& names) {
  CO_TRY_LET(offers, co_await offers_of(client));
  std::vector<Target> all;
  for (const Peek one : Peek(offers)["catalogs"].items())
    all.push_back({&Catalog::info(), one["metadata"]["namespace"].text(), one["metadata"]["name"].text()});
  for (const std::string& name : names) {
    if (name == starter_catalog) co_return fail(Code::bad_request, "{} is built in", name);
    if (std::ranges::count(all, name, &Target::name) == 0)
      co_return fail(Code::not_found, "there is no catalog {}", quote(name));
  }
  std::erase_if(all, [&](const Target& one) { return !names.empty() && std::ranges::count(names, one.name) == 0; });
  co_return all;
}

std::string trust_in(const EntrySpec& entry) {
  return entry.catalog == starter_catalog ? "built in" : entry.signed_by.empty() ? "no" : "yes";
}

Strings row_for(const EntryOption& option) {
  Strings terms;
  if (!option.description.empty()) terms.push_back(option.description);
  if (!option.choices.empty()) terms.push_back("One of " + join(option.choices, ", "));
  if (option.least) terms.push_back(fmt::format("At least {}", *option.least));
  if (option.most) terms.push_back(fmt::format("At most {}", *option.most));
  for (const auto& [name, values] : option.when)
    terms.push_back(fmt::format("Only when {}={}", name, join(values, " or ")));
  if (option.is_set_once) terms.emplace_back("Set once");
  const char* lack = option.is_required                    ? "(required)"
                     : option.type == OptionType::password ? "(generated)"
                     : option.type == OptionType::volume   ? "(a new one)"
                                                           : "";
  return {option.name, std::string(name_of(option.type)), option.usual.value_or(lack), join(terms, ". ")};
}

}  // namespace

Exit run_catalog_add(Client& client, CatalogOptions options) {
  CO_TRY_LET(spec, spec_from(options));
  CO_TRY_LET(self, co_await client.call({"GET", self_path}));
  const bool is_shared = !client.was_given_namespace() && Peek(self)["namespace"].text().empty();
  if (is_shared) spec["shared"] = true;
  const json::object document{{"apiVersion", Catalog::info().api_version()},
                              {"kind", Catalog::info().name},
                              {"metadata", json::object{{"name", options.name}}},
                              {"spec", spec}};
  const Target target = client.target(Catalog::info(), options.name);
  CO_TRY(co_await client.send("POST", Catalog::info().path(target.ns), document));
  Result<std::int64_t> count = co_await refresh(client, target);
  if (count == 0) count = fail(Code::failed, "{}: it has no entry that can be used", target.title());
  if (!count) {
    CO_TRY(co_await client.call({"DELETE", target.path()}));
    co_return fail(Code::failed, "{}; it was not added", count.error().message);
  }
  say(fmt::format("{} added for {}: {}", target.title(), is_shared ? "everyone" : "the namespace " + target.ns,
                  entries_in_words(*count)));
  co_return exit_code::done;
}

Exit run_catalog_list(Client& client, std::string output) {
  CO_TRY_LET(offers, co_await offers_of(client));
  if (!output.empty()) co_return print_for_programs(offers["catalogs"], output);
  std::vector<Strings> rows{{"NAME", "FOR", "ENTRIES", "SIGNED", "STATUS", "SOURCE"}};
  Strings troubles;
  for (const Peek one : Peek(offers)["catalogs"].items()) {
    CO_TRY_LET(catalog, typed<Catalog>(one.members()));
    const CatalogStatus& status = catalog->status;
    rows.push_back({catalog->meta.name, catalog->spec.is_shared ? "everyone" : catalog->meta.ns,
                    std::to_string(status.entries), catalog->spec.keys.empty() ? "no" : "yes", catalog->standing(),
                    catalog->spec.source});
    if (!status.failure.empty()) troubles.push_back(fmt::format("{}: {}", catalog->meta.name, status.failure));
    for (const CatalogProblem& problem : status.problems)
      troubles.push_back(fmt::format("{}: {}", catalog->meta.name, problem.message));
  }
  const auto built_in = std::ranges::count(Peek(offers)["entries"].items(), starter_catalog,
                                           [](Peek entry) { return entry["catalog"].text(); });
  rows.push_back({std::string(starter_catalog), "everyone", std::to_string(built_in), "built in", "Ready", "built in"});
  print_rows(rows);
  for (const std::string& line : troubles) say_to_stderr(line);
  co_return exit_code::done;
}

Exit run_catalog_search(Client& client, Strings words, std::string output) {
  CO_TRY_LET(offers, co_await offers_of(client));
  json::array found;
  std::vector<Strings> rows{{"ENTRY", "VERSION", "SIGNED", "DESCRIPTION"}};
  for (const json::value& one : array_at(offers, "entries")) {
    CO_TRY_LET(entry, decode<EntrySpec>(to_json(one), "an entry"));
    const std::string text = lowercase(join({entry.id(), entry.title, entry.description, join(entry.tags, " ")}, " "));
    if (std::ranges::any_of(words, [&](const std::string& word) { return text.find(lowercase(word)) == text.npos; }))
      continue;
    found.push_back(one);
    rows.push_back({entry.id(), entry.version, trust_in(entry), std::string(split(entry.description, '\n').front())});
  }
  if (!output.empty()) co_return print_for_programs(found, output);
  if (found.empty()) {
    say_to_stderr("Nothing found.");
  } else {
    print_rows(rows);
  }
  co_return exit_code::done;
}

Exit run_catalog_show(Client& client, std::string entry, std::string output) {
  CO_TRY_LET(offer, co_await client.call({"GET", offers_path, {{"namespace", client.ns()}, {"entry", entry}}}));
  if (!output.empty()) co_return print_for_programs(offer, output);
  CO_TRY_LET(spec, decode<EntrySpec>(to_json(offer), "an entry"));
  say(fmt::format("{} {}{}{}", spec.id(), spec.version, spec.title.empty() ? "" : ": ", spec.title));
  for (const std::string_view line : split(trim(spec.description), '\n')) say(line);
  print("\n");
  for (const auto& [label, text] :
       {std::pair("Image:", spec.image), std::pair("Homepage:", spec.homepage),
        std::pair("Tags:", join(spec.tags, ", ")),
        std::pair("Signed:", spec.signed_by.empty() ? trust_in(spec) : "by the key " + spec.signed_by)}) {
    if (!text.empty()) say(fmt::format("{:<10}{}", label, text));
  }
  std::vector<Strings> options{{"OPTION", "TYPE", "DEFAULT", "ABOUT"}};
  for (const EntryOption& option : spec.options) {
    if (!option.is_fixed) options.push_back(row_for(option));
  }
  std::vector<Strings> dependencies{{"DEPENDENCY", "ENTRY", "INSTALLED"}};
  for (const EntryDependency& one : spec.dependencies)
    dependencies.push_back({one.name, one.entry, one.is_optional ? "with --with " + one.name : "always"});
  for (const std::vector<Strings>* rows : {&options, &dependencies}) {
    if (rows->size() == 1) continue;
    print("\n");
    print_rows(*rows);
  }
  co_return exit_code::done;
}

Exit run_catalog_refresh(Client& client, Strings names) {
  CO_TRY_LET(targets, co_await catalogs_called(client, names));
  std::size_t failures = 0;
  for (const Target& target : targets) {
    const Result<std::int64_t> count = co_await refresh(client, target);
    if (!count && count.error().code == Code::forbidden && names.empty()) continue;
    if (count) {
      say(fmt::format("{} refreshed: {}", target.title(), entries_in_words(*count)));
    } else {
      print_error(count.error());
    }
    failures += count ? 0 : 1;
  }
  co_return failures == 0 ? exit_code::done : failures == targets.size() ? exit_code::failed : exit_code::done_in_part;
}

Exit run_catalog_remove(Client& client, Strings names) {
  CO_TRY_LET(targets, co_await catalogs_called(client, names));
  for (const Target& target : targets) {
    if (client.was_given_namespace() && target.ns != client.ns())
      co_return fail(Code::bad_request, "{} is everyone's, and not of the namespace {}", target.title(), client.ns());
    CO_TRY(co_await client.call({"DELETE", target.path(), {{"dryRun", "All"}}}));
  }
  for (const Target& target : targets) {
    CO_TRY(co_await client.call({"DELETE", target.path()}));
    say(target.title() + " removed");
  }
  co_return exit_code::done;
}

}  // namespace drover
