#include "formats/nanocl/templating.hpp"

#include <algorithm>

#include "base/unicode.hpp"
#include "formats/liquid/renderer.hpp"

namespace drover::nanocl {
namespace {

Result<std::string> plain_text_of(std::string_view bytes, const std::string& file) {
  if (bytes.size() > largest_yaml_file)
    return fail(Code::too_large, "{}: it is larger than the limit of {} MiB", file, largest_yaml_file >> 20U);
  const Result<std::string> decoded = decode_text(bytes);
  if (!decoded) return fail(Code::bad_request, "{}:{}", file, decoded.error().message);
  return with_plain_line_ends(*decoded);
}

bool has_tags(std::string_view text) { return text.find("{%") != std::string_view::npos; }

/// The text with every line blank but those of `Args`. Before its tags are expanded, the rest may not be YAML at all.
std::string only_argument_lines(std::string_view text) {
  std::string kept;
  bool is_inside = false;
  for (const std::string_view line : split(text, '\n')) {
    const bool starts_member = !line.empty() && (line.find_first_of(" -#") != 0 || line.starts_with("---"));
    if (starts_member && !line.starts_with("{%")) is_inside = line.starts_with("Args:");
    if ((is_inside && !has_tags(line)) || line.starts_with("---")) kept += line;
    kept += '\n';
  }
  return kept;
}

/// A message of the YAML parser, which starts with `:LINE:`, as one about the line that the user wrote.
std::string at_origin(std::string_view message, const liquid::Rendering& rendering) {
  const auto [number, rest] = cut(message.substr(1), ':').value_or(std::pair("", message));
  const std::int64_t line = parse_integer(number).value_or(0);
  const liquid::Place& origin = rendering.origin_of(std::max<std::int64_t>(line, 1));
  return line > 0 ? fmt::format("{}:{}:{}", *origin.file, origin.line, rest) : *origin.file + std::string(message);
}

YamlNode::Ptr with_values(const YamlNode& node, const liquid::Rendering& rendering, Diagnostics& diagnostics,
                          liquid::Budget& budget) {
  const auto copy = std::make_shared<YamlNode>(node);
  copy->file = rendering.origin_of(node.position.line).file;
  copy->position.line = rendering.origin_of(node.position.line).line;
  const auto fill = [&](std::string& text) {
    const Result<std::string> whole = rendering.filled(text, budget);
    if (!whole) Given(diagnostics, copy, "").refuse(whole.error().message);
    text = whole.value_or("");
  };
  fill(copy->text);
  copy->plain = node.is_null() || (node.plain && !copy->is_null());
  for (YamlNode::Ptr& item : copy->items) item = with_values(*item, rendering, diagnostics, budget);
  std::set<std::string_view> keys;
  for (YamlNode::Member& member : copy->members) {
    fill(member.key);
    member.position.line = rendering.origin_of(member.position.line).line;
    if (!keys.insert(member.key).second)
      diagnostics.refuse(fmt::format("{}: the key {} is there twice", copy->place(member.position), quote(member.key)));
    member.value = with_values(*member.value, rendering, diagnostics, budget);
  }
  return copy;
}

}  // namespace
bool is_statefile(std::string_view bytes) {
  const std::string text = with_plain_line_ends(decode_text(bytes).value_or(""));
  if (trim(text).starts_with('{') && !trim(text).starts_with("{%"))
    return Peek(parse_json(text).value_or(nullptr))["ApiVersion"].exists();
  return std::ranges::any_of(split(text, '\n'), [](std::string_view line) {
    return line.starts_with("ApiVersion:") || line.starts_with("\"ApiVersion\":");
  });
}

Result<std::vector<Template>> Template::all_in(std::string_view bytes, const std::string& file,
                                               const std::string& folder) {
  TRY_LET(text, plain_text_of(bytes, file));
  liquid::Place start{std::make_shared<const std::string>(file)};
  if (has_tags(text) || text.starts_with('%')) return std::vector{Template(text, start, folder)};
  std::vector<Template> all;
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t next = rest.find("\n---");
    const std::string_view own = rest.substr(0, next == std::string_view::npos ? next : next + 1);
    all.push_back({std::string(own), start, folder});
    start.line += std::ranges::count(own, '\n');
    rest.remove_prefix(own.size());
  }
  return all;
}

std::vector<YamlNode::Ptr> Template::expand(std::string_view text, Conversion& conversion,
                                            const json::object& arguments, std::string_view only,
                                            liquid::Budget& budget) const {
  ReaderEnvironment& environment = conversion.environment;
  const auto read_partial = [&](const std::string& name) -> Result<std::pair<std::string, std::string>> {
    if (name.find("://") != std::string::npos)
      return fail(Code::invalid, "nothing is fetched; save the file, and name that");
    const std::string path = environment.resolve(folder_, name);
    TRY_LET(bytes, environment.read(path, largest_yaml_file));
    TRY_LET(partial, plain_text_of(bytes, environment.shown(path)));
    return std::pair(environment.shown(path), std::move(partial));
  };
  liquid::Variables variables{{{"Args", arguments}, {"StateRoot", folder_}, {"Os", "linux"}, {"OsFamily", "unix"}},
                              [&](const std::string& name) { return environment.variable(name); }};
  const Result<liquid::Rendering> rendering =
      liquid::Renderer(std::move(variables), read_partial, budget).render(text, start_);
  const Result<std::vector<YamlNode::Ptr>> parsed =
      rendering ? parse_yaml(rendering->text(), "") : Failure(rendering.error());
  if (!parsed) {
    // The same fault is met again when the whole is expanded.
    if (only.empty())
      conversion.diagnostics.refuse(rendering ? at_origin(parsed.error().message, *rendering) : parsed.error().message);
    return {};
  }
  std::vector<YamlNode::Ptr> all;
  for (const YamlNode::Ptr& document : *parsed) {
    if (const YamlNode* wanted = only.empty() ? document.get() : document->find(only))
      all.push_back(with_values(*wanted, *rendering, conversion.diagnostics, budget));
  }
  return all;
}

std::vector<YamlNode::Ptr> Template::declared_arguments(Conversion& conversion, liquid::Budget& budget) const {
  return expand(has_tags(text_) ? only_argument_lines(text_) : text_, conversion, {}, "Args", budget);
}

std::vector<YamlNode::Ptr> Template::documents(Conversion& conversion, const json::object& arguments,
                                               liquid::Budget& budget) const {
  return expand(text_, conversion, arguments, "", budget);
}

}  // namespace drover::nanocl
