#include "formats/conversion.hpp"

#include "base/encoding.hpp"
#include "model/config.hpp"

namespace drover {

Document& Conversion::emit(const Kind& kind, const std::string& name, const std::string& ns, const Given& origin) {
  Document& document = documents.emplace_back();
  document.body = {{"apiVersion", kind.api_version()}, {"kind", kind.name}};
  document.origins[""] = origin.node();
  document.source = source;
  slot_at(document.body, "metadata.name") = name;
  if (!ns.empty()) slot_at(document.body, "metadata.namespace") = ns;
  return document;
}

Document& Conversion::amend(const Kind& kind, const std::string& name, const std::string& ns, const Given& origin) {
  for (Document& known : documents) {
    if (known.kind() == kind.name && known.name() == name && Peek(known.body)["metadata"]["namespace"].text() == ns)
      return known;
  }
  Document& document = emit(kind, name, ns, origin);
  object_in(document.body, "metadata.annotations")[merge_annotation] = "true";
  return document;
}

void Conversion::need_namespace(const std::string& ns, const Given& origin) {
  if (!ns.empty() && ns != default_namespace && !environment.is_confined() &&
      !environment.object(Namespace::info(), "", ns).exists())
    amend(Namespace::info(), ns, "", origin);
}

std::optional<std::string> Conversion::read(const std::string& path, const Given& naming, std::size_t limit) {
  Result<std::string> bytes = environment.read(path, limit);
  if (bytes && bytes->size() <= limit) return std::move(*bytes);
  naming.refuse(bytes ? fmt::format("{} is larger than the limit of {} KiB", path, limit >> 10U)
                      : bytes.error().message);
  return std::nullopt;
}

std::string tidy_name(std::string_view text, std::size_t longest) {
  std::string name;
  for (const char letter : lowercase(text)) {
    const bool is_fit = (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9');
    if (is_fit || !name.empty()) name += is_fit ? letter : '-';
  }
  name.erase(name.find_last_not_of('-') + 1);
  if (name.empty()) return short_hash(text, 6);
  return name.size() <= longest ? name : fmt::format("{}-{}", name.substr(0, longest - 7), short_hash(text, 6));
}

const std::string& UniqueNames::operator()(const std::string& text) {
  const auto [entry, fresh] = given_.try_emplace(text, tidy_name(text, longest_));
  if (fresh && !taken_.insert(entry->second).second) {
    entry->second = fmt::format("{}-{}", entry->second.substr(0, longest_ - 7), short_hash(text, 6));
    taken_.insert(entry->second);
  }
  return entry->second;
}

json::object& container_in(Document& owner, std::string_view name) {
  json::object& pod = object_in(owner.body, "spec.template");
  const auto is_named = [name](Peek container) { return container["name"].text() == name; };
  const bool is_init = std::ranges::any_of(Peek(pod)["initContainers"].items(), is_named);
  json::array& list = array_at(pod, is_init ? "initContainers" : "containers");
  auto* const found = std::ranges::find_if(list, [&](const json::value& one) { return is_named(Peek(one)); });
  ensure(found != list.end());
  return found->as_object();
}

bool is_placeholder_file(const std::string& path) {
  return is_among(last_part_of(path), ".gitkeep .gitignore .keep .placeholder");
}

std::string rule_for(std::string_view key, std::string_view sign, const Strings& values) {
  if (values.size() == 1 && !check_label_value(values.front())) return fmt::format("{}{}{}", key, sign, values.front());
  Strings patterns;
  for (const std::string& value : values) {
    std::string& pattern = patterns.emplace_back();
    for (const char letter : value)
      pattern += cut(R"(\.+*?()|[]{}^$)", letter) ? std::string{'\\', letter} : std::string(1, letter);
  }
  return fmt::format("{}{}/^({})$/", key, sign, join(patterns, "|"));
}

std::string engine_architecture(const std::string& name) {
  static const NameMap<std::string> names{
      {"amd64", "x86_64"}, {"arm64", "aarch64"}, {"arm", "armv7l"}, {"386", "i686"}};
  const std::string* known = lookup(names, name);
  return known == nullptr ? name : *known;
}

void put_value(Document& target, const std::string& key, std::string_view bytes) {
  const bool is_secret = target.kind() == Secret::info().name;
  if (is_utf8(bytes) && !cut(bytes, '\0')) {
    object_at(target.body, is_secret ? "stringData" : "data")[key] = bytes;
  } else {
    object_at(target.body, is_secret ? "data" : "binaryData")[key] = to_base64(bytes);
  }
}

void put_labels(const NameMap<std::string>& all, json::object& target, std::string_view labels_path,
                json::object& other_target, std::string_view others_path) {
  const Labels valid = valid_labels_in(all);
  for (const auto& [key, value] : all)
    if (valid.contains(key)) {
      object_in(target, labels_path)[key] = value;
    } else {
      object_in(other_target, others_path)[key] = value;
    }
}

std::optional<Quantity> docker_size(std::string_view text) {
  std::string size = lowercase(text);
  std::erase(size, ' ');
  for (const char ending : {'b', 'i'}) {
    if (size.ends_with(ending)) size.pop_back();
  }
  if (const std::size_t unit = size.empty() ? size.npos : std::string_view("kmgt").find(size.back()); unit != size.npos)
    size.replace(size.size() - 1, 1, {"KMGT"[unit], 'i'});
  const Result<Quantity> amount = Quantity::parse(size);
  return amount ? std::optional(*amount) : std::nullopt;
}

}  // namespace drover
