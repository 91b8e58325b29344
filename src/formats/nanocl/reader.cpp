#include "formats/nanocl/reader.hpp"

#include "formats/nanocl/parts.hpp"
#include "model/config.hpp"

namespace drover::nanocl {
namespace {

constexpr std::size_t most_files = 200;

class Gatherer {
 public:
  explicit Gatherer(Conversion& conversion) : conversion_(conversion) {}

  void add(const SourceDocument& written, const NameMap<std::string>& given) {
    json::object arguments;
    for (const YamlNode::Ptr& declared : written.text.declared_arguments(conversion_, budget_)) {
      for (const Given& argument : Given(conversion_.diagnostics, declared, "Args").items())
        take_argument(argument, given, arguments);
    }
    for (const YamlNode::Ptr& document : written.text.documents(conversion_, arguments, budget_)) {
      const Given whole(conversion_.diagnostics, document, "");
      // These only describe the file.
      whole.pass_over("ApiVersion Args Metadata Group");
      whole["VirtualMachines"].forbid("virtual machines are not supported");
      for (const Given& entry : whole["SubStates"].items()) add_sub_state(written, entry);
      files.push_back({whole, written.text.folder(), whole["Namespace"].text(global_namespace), written.source});
    }
  }

  std::vector<Statefile> files;

 private:
  static json::value typed_argument(const Given& argument, const std::string& kind, std::string_view text) {
    const std::string name = printable(argument["Name"].text());
    if (kind == "Boolean") {
      if (!is_among(text, "true false")) argument.refuse(fmt::format("{} must be true or false", name));
      return text == "true";
    }
    if (kind != "Number") return json::string(text);
    json::value number = parse_json(text).value_or(nullptr);
    if (!number.is_number()) argument.refuse(fmt::format("{} must be a number", name));
    // A version such as 1.10 must come out as it was typed.
    return liquid::text_of(number) == text ? number : json::string(text);
  }

  void take_argument(const Given& argument, const NameMap<std::string>& given, json::object& values) {
    const std::string name = argument["Name"].text();
    const std::string kind = argument["Kind"].choice("String Number Boolean");
    const Given usual = argument["Default"];
    const bool is_list = argument["Multiple"].is_true();
    argument.pass_over("Description Example");
    if (&given == &conversion_.options.arguments) conversion_.used_arguments.insert(name);
    const std::string* value = lookup(given, name);
    if (argument["Required"].is_true() && value == nullptr && !usual)
      argument.refuse(fmt::format("it is required; give --set {}=VALUE", printable(name)));

    const std::string usual_text = is_list && usual.is_list()
                                       ? join(usual.texts(), ",")
                                       : usual.text(kind == "Boolean" && !is_list ? "false" : "");
    if (value == nullptr && !usual && usual_text.empty()) return;
    const std::string text = value == nullptr ? usual_text : *value;
    if (!is_list) {
      values[name] = typed_argument(argument, kind, text);
      return;
    }
    json::array& items = array_at(values, name);
    for (const std::string_view item : text.empty() ? std::vector<std::string_view>() : split(text, ','))
      items.push_back(typed_argument(argument, kind, trim(item)));
  }

  void add_sub_state(const SourceDocument& parent, const Given& entry) {
    const Given path = entry.is_mapping() ? entry["Path"] : entry;
    NameMap<std::string> arguments;
    for (const Given& argument : entry.is_mapping() ? entry["Args"].items() : std::vector<Given>())
      arguments[argument["Name"].text()] = argument["Value"].text();
    if (path.text().find("://") != std::string::npos)
      return path.refuse("nothing is fetched; save the file, and name that");
    const std::string whole_path = conversion_.environment.resolve(parent.text.folder(), path.text());
    if (std::ranges::count(chain_, whole_path) > 0) return path.refuse("it leads back to itself");
    if (++files_read_ > most_files)
      return path.refuse(fmt::format("more than the limit of {} files are read", most_files));
    const std::optional<std::string> bytes = conversion_.read(whole_path, path);
    Result<std::vector<Template>> texts =
        Template::all_in(bytes.value_or(""), conversion_.environment.shown(whole_path), folder_of(whole_path));
    if (!texts) return conversion_.diagnostics.refuse(texts.error().message);
    chain_.push_back(whole_path);
    for (Template& text : *texts) add({std::move(text), parent.source}, arguments);
    chain_.pop_back();
  }

  Conversion& conversion_;
  Strings chain_;
  liquid::Budget budget_;
  std::size_t files_read_ = 0;
};

}  // namespace

Document& emit(Conversion& conversion, const Statefile& file, const Kind& kind, const std::string& name,
               const Given& object) {
  conversion.need_namespace(namespace_for(file.ns), file.whole["Namespace"]);
  if (!object["Name"]) object["Name"].refuse("this field is required");
  Document& document = conversion.emit(kind, name, namespace_for(file.ns), object);
  for (const auto& [key, value] : object["Metadata"].members()) {
    const std::string text = value.is_list() || value.is_mapping() ? to_json(value.json()) : value.text();
    if (check_label_key(key)) {
      value.drop("its key cannot be an annotation's");
    } else {
      object_in(document.body, "metadata.annotations")[key] = text;
    }
  }
  return document;
}

void read_secret(Conversion& conversion, const Statefile& file, const Given& secret) {
  Document& made = emit(conversion, file, Secret::info(), object_name(secret["Name"].text()), secret);
  const std::string kind = secret["Kind"].text();
  const Given data = secret["Data"];
  const auto copy = [&](std::string_view theirs, const std::string& ours) {
    if (data[theirs]) put_value(made, ours, data[theirs].text());
  };
  secret["Immutable"].drop("it can be changed");
  if (kind == "nanocl.io/env") {
    for (const Given& line : data.items()) {
      const std::string text = line.text();
      const auto halves = cut(text, '=');
      if (halves) {
        put_value(made, std::string(halves->first), halves->second);
      } else {
        line.refuse("write KEY=VALUE");
      }
    }
  } else if (kind == "nanocl.io/tls") {
    copy("Certificate", "tls.crt");
    copy("CertificateKey", "tls.key");
    copy("CertificateClient", "ca.crt");
    data["VerifyClient"].forbid(
        "the proxy cannot ask clients for certificates, and leaving that out would let anyone in");
    data.drop_each("Dhparam DhParam", "the proxy has its own");
  } else if (kind == "nanocl.io/container-registry") {
    put_value(made, "server", default_registry);
    for (const auto& [key, value] : data.members()) {
      const std::string field = lowercase(key);
      if (is_among(field, "username password serveraddress")) {
        copy(key, field == "serveraddress" ? "server" : field);
      } else {
        value.drop("a login is a server, a user name and a password");
      }
    }
  } else {
    secret["Kind"].warn("nothing here reads such a secret, so it is kept as JSON under the key data");
    put_value(made, "data", to_json(data.json()));
  }
}

void convert(Conversion& conversion, const std::vector<SourceDocument>& all) {
  Gatherer gatherer(conversion);
  for (const SourceDocument& written : all) gatherer.add(written, conversion.options.arguments);
  // What is missing would only be told again, as something else.
  if (!conversion.diagnostics.result()) {
    for (const Statefile& file : gatherer.files) file.whole.pass_over("Secrets Cargoes Jobs Resources");
    return;
  }
  Cargoes cargoes;
  for (const Statefile& file : gatherer.files) {
    conversion.source = file.source;
    for (const Given& secret : file.whole["Secrets"].items()) read_secret(conversion, file, secret);
    for (const Given& cargo : file.whole["Cargoes"].items()) read_cargo(conversion, file, cargo, cargoes);
    for (const Given& job : file.whole["Jobs"].items()) read_job(conversion, file, job);
    mount_binds(conversion, *file.binds);
  }
  for (const Statefile& file : gatherer.files) {
    conversion.source = file.source;
    for (const Given& resource : file.whole["Resources"].items()) read_resource(conversion, file, resource, cargoes);
  }
}

}  // namespace drover::nanocl
