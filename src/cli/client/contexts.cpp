#include "cli/client/contexts.hpp"

#include "io/files.hpp"
#include "io/process.hpp"
#include "model/token.hpp"

namespace drover {
namespace {

std::string contexts_path() { return settings_folder() + "/contexts.json"; }

}  // namespace

std::string settings_folder() {
  if (const auto config = environment_variable("XDG_CONFIG_HOME")) return *config + "/drover";
  const auto home = environment_variable("HOME");
  return home ? *home + "/.config/drover" : "";
}

void Context::describe(Fields<Context>& fields) {
  fields.add("servers", &Context::servers);
  fields.add("token", &Context::token);
  fields.add("role", &Context::role);
  fields.add("namespace", &Context::ns);
  fields.add("learned", &Context::learned);
}

void Context::learn(const ClusterNews& news) {
  servers = without_departed(servers, learned, news.servers);
  learned = servers_to_keep(learned, news.servers);
  if (servers.empty()) servers = join(learned, ",");
  Result<TokenText> text = TokenText::parse(token);
  if (!text || news.pin.empty()) return;
  text->pin = news.pin;
  if (TokenText::parse(text->text())) token = text->text();
}

void Contexts::describe(Fields<Contexts>& fields) {
  fields.add("current", &Contexts::current);
  fields.add("contexts", &Contexts::all);
}

Result<Contexts> Contexts::load() {
  if (settings_folder().empty() || !exists(contexts_path())) return Contexts();
  TRY_LET(text, read_file(contexts_path(), 1U << 20U));
  Result<Contexts> contexts = decode<Contexts>(text, "contexts");
  if (contexts && !contexts->current.empty() && !contexts->all.contains(contexts->current))
    contexts = fail(Code::invalid, "the current context {} is not among them", quote(contexts->current));
  if (!contexts)
    return fail(Code::bad_request, "{}: {}; mend or remove that file", contexts_path(), contexts.error().message);
  return contexts;
}

Result<> Contexts::save() const {
  if (settings_folder().empty())
    return fail(Code::failed, "there is nowhere to keep the context; set HOME or XDG_CONFIG_HOME");
  TRY(make_private_folder(settings_folder()));
  return write_private_file(contexts_path(), to_indented_json(parse_json(encode(*this)).value()));
}

}  // namespace drover
