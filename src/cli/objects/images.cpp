#include "cli/objects/images.hpp"

#include <unistd.h>

#include "base/byte_sizes.hpp"
#include "base/relay.hpp"
#include "cli/client/transfers.hpp"
#include "cli/output.hpp"
#include "io/terminal.hpp"
#include "model/image.hpp"

namespace drover {
namespace {

constexpr std::string_view images_path = "/v1.44/images";

Task<Result<json::value>> ask_about_images(Client& client, HttpRequest request) {
  CO_TRY_LET(reply, co_await client.open(std::move(request)));
  CO_TRY_LET(text, co_await read_to_end(*reply, 256U << 20U));
  co_return parse_json(text);
}

Task<Result<>> send_file(const FileDescriptor& file, std::string name, Stream& server) {
  while (true) {
    CO_TRY_LET(bytes, read_all(file.get(), name, 256U << 10U));
    if (bytes.empty()) co_return {};
    CO_TRY(co_await server.write(bytes));
  }
}

Task<Result<>> tell_of_loading(Stream& progress) {
  StreamReader reader(progress);
  while (true) {
    CO_TRY_LET(line, co_await reader.line());
    if (!line) co_return {};
    CO_TRY_LET(message, parse_json(*line));
    if (Peek(message)["error"].exists()) co_return fail(Code::failed, "{}", Peek(message)["error"].text());
    if (const std::string text = Peek(message)["stream"].text(); !trim(text).empty()) say(trim(text));
  }
}

void tell_of_removals(Peek removals) {
  for (const Peek removal : removals.items()) {
    for (const auto& [step, name] : removal.texts()) say(fmt::format("{}: {}", step, name));
  }
}

}  // namespace

Exit run_image_load(Client& client, std::string file) {
  if (file == "-" && is_terminal(STDIN_FILENO))
    co_return fail(Code::bad_request, "an archive does not come from a terminal; name a file, or redirect the input");
  CO_TRY_LET(input, open_input(file));
  const StreamPtr archive =
      produced_by(co_await CurrentLoop(), [&](Stream& server) { return send_file(input, file, server); });
  HttpRequest request{
      "POST", fmt::format("{}/load", images_path), {{"quiet", "1"}}, {{"content-type", "application/x-tar"}}};
  request.upload = archive.get();
  const Result<StreamPtr> progress = co_await client.open(std::move(request));
  const Result<> loaded = progress ? co_await tell_of_loading(**progress) : Result<>(Failure(progress.error()));
  if (!loaded) co_return while_doing("cannot load " + file, loaded.error());
  co_return exit_code::done;
}

Exit run_image_list(Client& client, bool as_json) {
  CO_TRY_LET(images, co_await ask_about_images(client, {"GET", fmt::format("{}/json", images_path)}));
  const Time now = (co_await CurrentLoop()).now();
  std::vector<Strings> rows;
  json::array items;
  for (const Peek image : Peek(images).items()) {
    const Time built(std::chrono::seconds(image["Created"].integer()));
    const ImageFacts facts = ImageFacts::of(image);
    Strings names = facts.tags.empty() ? facts.digests : facts.tags;
    std::erase_if(names, [](const std::string& name) { return name.starts_with("<none>"); });
    const std::string id = image["Id"].text();
    items.emplace_back(json::object{
        {"id", id}, {"names", string_list(names)}, {"bytes", image["Size"].integer()}, {"built", format_time(built)}});
    for (const std::string& name : names.empty() ? Strings(1, "<none>") : names)
      rows.push_back({name, fmt::format("{:.12}", split(id, ':').back()), format_bytes(image["Size"].integer()),
                      built > Time() ? format_age(now - built) : "-"});
  }
  if (as_json) {
    print(to_indented_json(json::object{{"items", std::move(items)}}) + "\n");
  } else if (rows.empty()) {
    say_to_stderr("No node has an image.");
  } else {
    std::ranges::sort(rows);
    rows.insert(rows.begin(), {"NAME", "ID", "SIZE", "AGE"});
    print_rows(rows);
  }
  co_return exit_code::done;
}

Exit run_image_remove(Client& client, Strings names, bool is_forced) {
  bool is_all_removed = true;
  for (const std::string& name : names) {
    const Result<json::value> removals = co_await ask_about_images(
        client, {"DELETE", qualified(images_path, escape_segment(name)), {{"force", is_forced ? "1" : "0"}}});
    if (removals) tell_of_removals(Peek(*removals));
    if (!removals) print_error(removals.error());
    is_all_removed &= removals.has_value();
  }
  co_return is_all_removed ? exit_code::done : exit_code::failed;
}

Exit run_image_prune(Client& client, bool takes_named) {
  const std::string filters = takes_named ? R"({"dangling":["false"]})" : "{}";
  CO_TRY_LET(report,
             co_await ask_about_images(client, {"POST", fmt::format("{}/prune", images_path), {{"filters", filters}}}));
  tell_of_removals(Peek(report)["ImagesDeleted"]);
  say(fmt::format("Freed {}.", format_bytes(Peek(report)["SpaceReclaimed"].integer())));
  co_return exit_code::done;
}

}  // namespace drover
