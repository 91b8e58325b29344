#include "formats/catalog/parts.hpp"

namespace drover::catalog {
namespace {

std::string field_of(const Part& part, std::string_view name) {
  return part.key.empty() ? std::string(name) : fmt::format("{}.{}", part.key, name);
}

std::string in_words(const OptionCondition& condition) {
  Strings terms;
  for (const auto& [name, values] : condition) terms.push_back(fmt::format("{}={}", name, join(values, " or ")));
  return join(terms, " and ");
}

std::string made_up_value(const EntryOption& option) {
  if (!option.choices.empty()) return option.choices.front();
  if (option.type == OptionType::boolean) return "yes";
  return option.type == OptionType::integer || option.type == OptionType::number
             ? std::to_string(option.least.value_or(1))
             : "example";
}

bool provides(const Part& part, std::string_view key) {
  const YamlNode* own = part.entry.root->find("provides");
  return is_among(key, "name host port") || (own != nullptr && own->find(key) != nullptr);
}

}  // namespace

Values::Values(const std::deque<Part>& parts, const InstallRequest& install_request, const RenderLookups& lookups,
               Rendering& result)
    : value_tokens(lookups.new_password(), passwords_of(install_request.stack)),
      passwords(install_request.passwords),
      parts_(parts),
      install_request_(install_request),
      lookups_(lookups),
      result_(result),
      stack_{"stack"} {
  stack_.entry.spec.options = {{"domain", OptionType::string, "The domain that its routes are under", "localhost"},
                               {"email", OptionType::string, "The address of whoever runs it", ""}};
}

void Values::fault(const std::string& field, std::string_view message, std::string_view flag_advice) {
  if (std::ranges::count(faults_, field, &Cause::field) == 0)
    faults_.push_back({field, fmt::format("{}: {}{}{}", field, message, flag_advice.empty() ? "" : "; ", flag_advice)});
  if (Question* question = lookup(questions_, field); question != nullptr && question->problem.empty())
    question->problem = message;
}

bool Values::enter(const std::string& field) {
  constexpr std::size_t longest_chain = 100;
  const bool is_circle = std::ranges::count(under_way_, field) > 0 || under_way_.size() == longest_chain;
  if (is_circle) {
    fault(field, fmt::format("it depends on itself: {} -> {}", join(under_way_, " -> "), field));
  } else {
    under_way_.push_back(field);
  }
  return !is_circle;
}

Filler Values::filler_for(const Part& part) {
  return [this, &part](const std::string& reference) -> Result<std::optional<Filling>> {
    constexpr std::size_t budget = 8U << 20U;
    if (bytes_filled_ > budget)
      return fail(Code::invalid, "its placeholders add more than the limit of {} MiB", budget >> 20U);
    TRY_LET(value, look_up(part, reference));
    bytes_filled_ += value ? value->text.size() + value_tokens.reveal(value->text).size() : 0;
    return std::move(value);
  };
}

Result<std::optional<Filling>> Values::look_up_in(const Part& other, const std::string& key) {
  if (provides(other, key)) {
    const std::optional<std::string> value = provided(other, key);
    return value ? std::optional(Filling{*value, key == "port"}) : std::nullopt;
  }
  if (const EntryOption* option = other.entry.spec.option(key)) return of_option(other, *option);
  return fail(Code::invalid, "{} has no option {}, and provides no such thing", other.entry.spec.id(), quote(key));
}

Result<std::optional<Filling>> Values::look_up(const Part& part, const std::string& reference) {
  const auto [head, key] = cut(reference, '.').value_or(std::pair<std::string_view, std::string_view>(reference, ""));
  const EntrySpec& spec = part.entry.spec;
  if (const EntryOption* option = spec.option(reference)) return of_option(part, *option);
  if (head == "self") return look_up_in(part, std::string(key));
  if (head == "stack") {
    if (const EntryOption* option = stack_.entry.spec.option(key)) return of_option(stack_, *option);
    if (is_among(key, "name namespace")) return Filling{key == "name" ? install_request_.stack : install_request_.ns};
    return fail(Code::invalid, "a stack has a name, a namespace, a domain and an email, and no {}", quote(key));
  }
  if (std::ranges::count(spec.dependencies, head, &EntryDependency::name) == 0)
    return fail(Code::invalid, "{} stands for nothing", quote(reference));
  Part* const* other = lookup(part.needs, head);
  if (key.empty()) return Filling{other == nullptr ? "false" : "true", true};
  if (other == nullptr) return std::nullopt;
  return look_up_in(**other, std::string(key));
}

bool Values::holds(const Part& part, const OptionCondition& condition) {
  return std::ranges::all_of(condition, [&](const auto& term) {
    const std::optional<Filling> value = look_up(part, term.first).value_or(std::nullopt);
    const std::string text = value ? value_tokens.reveal(value->text) : "";
    const std::optional<bool> truth = !value ? false : value->is_typed ? truth_of(text) : std::nullopt;
    return std::ranges::any_of(term.second, [&](const std::string& wanted) {
      return (value && wanted == text) || (truth && truth_of(wanted) == truth);
    });
  });
}

YamlNode::Ptr Values::filled(const Part& part, const YamlNode::Ptr& node, Diagnostics& diagnostics) {
  return fill_node(
      node, filler_for(part), [&](const OptionCondition& condition) { return holds(part, condition); }, diagnostics);
}

std::optional<std::string> Values::text_for(const Part& part, const std::string& text, const std::string& field) {
  const Result<std::optional<Filling>> filled = fill_text(text, filler_for(part));
  if (!filled) fault(field, filled.error().message);
  const std::optional<Filling> filling = filled.value_or(std::nullopt);
  return filling ? std::optional(filling->text) : std::nullopt;
}

YamlNode::Ptr Values::member(const Part& part, std::initializer_list<std::string_view> keys) {
  const std::string field = fmt::format("{} of {}", *std::rbegin(keys), part.name);
  if (const YamlNode::Ptr* known = lookup(members_, field)) return *known;
  // What is wrong in it is told when the whole entry is filled.
  Diagnostics unheard;
  Given given(unheard, part.entry.root, "");
  for (const std::string_view key : keys) given = given[key];
  if (!given || !enter(field)) return nullptr;
  YamlNode::Ptr node = filled(part, given.node(), unheard);
  under_way_.pop_back();
  return members_[field] = std::move(node);
}

std::string Values::image_of(const Part& part) {
  const YamlNode::Ptr image = member(part, {"image"});
  return image ? image->text : part.entry.root->find("image") == nullptr ? part.entry.spec.image : "";
}

json::object Values::image_config_of(const Part& part) {
  const std::string image = value_tokens.reveal(image_of(part));
  if (image.empty() || (part.entry.root->find("ports") != nullptr && part.entry.root->find("volumes") != nullptr))
    return {};
  return lookups_.image_config(part.name, image);
}

Strings Values::ports_of(const Part& part) {
  Strings ports;
  if (part.entry.root->find("ports") != nullptr) {
    Diagnostics unheard;
    if (const YamlNode::Ptr given = member(part, {"ports"})) ports = Given(unheard, given, "").texts();
    return ports;
  }
  const json::object config = image_config_of(part);
  for (const auto& port : Peek(config)["ExposedPorts"].members()) {
    const std::string_view text = port.key();
    ports.emplace_back(text.substr(0, text.find("/tcp")));
  }
  std::ranges::sort(ports, {}, [](const std::string& port) { return std::pair(port.size(), port); });
  return ports;
}

std::optional<std::string> Values::provided(const Part& part, const std::string& key) {
  const YamlNode* own = part.entry.root->find("provides");
  if (own != nullptr && own->find(key) != nullptr) {
    const YamlNode::Ptr value = member(part, {"provides", key});
    return value ? std::optional(value->text) : std::nullopt;
  }
  if (key != "port") return part.name;
  const Strings ports = ports_of(part);
  return ports.empty() ? std::nullopt : std::optional(std::string(split(ports.front(), '/').front()));
}

NameMap<std::string> Values::all_provided_by(const Part& part) {
  NameMap<std::string> all;
  Strings keys{"host", "port"};
  if (const YamlNode* own = part.entry.root->find("provides")) {
    std::ranges::transform(own->members, std::back_inserter(keys), &YamlNode::Member::key);
  } else {
    for (const EntryOption& option : part.entry.spec.options) {
      if (const std::optional<Filling> value = of_option(part, option); value && option.type == OptionType::password)
        all[option.name] = value->text;
    }
  }
  for (const std::string& key : keys) {
    if (const std::optional<std::string> value = provided(part, key)) all[key] = *value;
  }
  return all;
}

std::optional<std::string> Values::set_by_dependents(const Part& part, const EntryOption& option,
                                                     const std::string& field) {
  std::optional<std::string> value;
  for (const Part& other : parts_) {
    const auto edge = std::ranges::find(other.entry.spec.dependencies, part.key, &EntryDependency::name);
    const std::string* text = other.needs.contains(part.key) ? lookup(edge->settings, option.name) : nullptr;
    const std::optional<std::string> set = text == nullptr ? std::nullopt : text_for(other, *text, field);
    if (!set) continue;
    if (value && value_tokens.reveal(*value) != value_tokens.reveal(*set))
      fault(field, fmt::format("{} and another entry set it to different values", other.entry.spec.id()));
    if (install_request_.answers.contains(field)) fault(field, fmt::format("{} sets it", other.entry.spec.id()));
    value = set;
  }
  return value;
}

std::optional<std::string> Values::answer_to(const EntryOption& option, const std::string& field,
                                             const std::optional<std::string>& usual) {
  const bool is_password = option.type == OptionType::password;
  const std::string* given = lookup(install_request_.answers, field);
  const std::string* earlier = is_password || option.is_set_once ? lookup(install_request_.passwords, field) : nullptr;
  if (earlier == nullptr) earlier = lookup(install_request_.recorded, field);
  if (given != nullptr && option.is_fixed) fault(field, "the entry does not let it be set");
  const bool is_unset = install_request_.unset.contains(field);
  if (is_unset) passwords.erase(field);
  const std::string* answer = given != nullptr || is_unset ? given : earlier;
  if (!is_password) return answer == nullptr ? usual : std::optional(result_.answers[field] = *answer);
  if (answer == nullptr && (usual ? value_tokens.has_password(*usual) : option.is_required)) return usual;
  return value_tokens.hide_password(passwords[field] = answer != nullptr ? *answer
                                                       : usual           ? value_tokens.reveal(*usual)
                                                                         : lookups_.new_password(),
                                    field);
}

void Values::hold_to_first(const EntryOption& option, const std::string& field,
                           const std::optional<std::string>& value) {
  if (!option.is_set_once || !value) return;
  const std::string* first = lookup(install_request_.passwords, field);
  if (first != nullptr && *first != value_tokens.reveal(*value))
    return fault(field, fmt::format("it cannot be changed, since the data was made with the value that secret/{} keeps",
                                    passwords_of(install_request_.stack)));
  passwords[field] = value_tokens.reveal(*value);
}

void Values::vet(const EntryOption& option, const std::string& field, const std::optional<std::string>& value) {
  if (!value) {
    if (option.is_required) fault(field, "it is required", fmt::format("give it with --set {}=VALUE", field));
    return;
  }
  constexpr std::size_t longest_value = 256U << 10U;
  const std::string text = value_tokens.reveal(*value);
  if (text.size() > longest_value)
    return fault(field, fmt::format("it is longer than the limit of {} KiB", longest_value >> 10U));
  if (const FieldError objection = option.object_to(text))
    return fault(field, value_tokens.has_password(*value) && option.type != OptionType::password
                            ? "a password does not suit it"
                            : *objection);
  if (option.kind() != nullptr && option.type != OptionType::volume &&
      lookups_.holder(*option.kind(), text) == Ownership::nobody)
    fault(field,
          fmt::format("there is no {} {} in the namespace {}", option.kind()->name, quote(text), install_request_.ns));
}

std::optional<std::string> Values::work_out(const Part& part, const EntryOption& option, const std::string& field) {
  if (!holds(part, option.when)) {
    if (install_request_.answers.contains(field)) fault(field, "it exists only when " + in_words(option.when));
    return std::nullopt;
  }
  if (std::optional<std::string> set = set_by_dependents(part, option, field)) {
    vet(option, field, set);
    hold_to_first(option, field, set);
    return set;
  }
  std::optional<std::string> usual = option.usual ? text_for(part, *option.usual, field) : std::nullopt;
  if (!option.usual && option.type == OptionType::volume)
    usual = tidy_name(fmt::format("{}-{}", part.name, option.name), 100);
  const auto shown = [this](const std::optional<std::string>& text) {
    return text && !value_tokens.has_password(*text) ? std::optional(value_tokens.reveal(*text)) : std::nullopt;
  };
  Question unasked;
  Question& question = (option.is_fixed ? unasked : questions_[field]) = {option};
  question.option.name = field;
  question.option.usual = shown(usual);
  std::optional<std::string> value = answer_to(option, field, usual);
  if (!value && option.is_required && install_request_.makes_up_answers) {
    result_.has_made_up_answers = true;
    return made_up_value(option);
  }
  question.value = shown(value);
  hold_to_first(option, field, value);
  vet(option, field, value);
  return value;
}

std::optional<Filling> Values::of_option(const Part& part, const EntryOption& option) {
  const std::string field = field_of(part, option.name);
  if (const std::optional<Filling>* known = lookup(known_, field)) return *known;
  if (!enter(field)) return std::nullopt;
  std::optional<std::string> value = work_out(part, option, field);
  // Nothing is built on a value that is at fault.
  if (std::ranges::count(faults_, field, &Cause::field) > 0) value.reset();
  under_way_.pop_back();
  const bool is_typed =
      option.type == OptionType::integer || option.type == OptionType::number || option.type == OptionType::boolean;
  return known_[field] = value ? std::optional(Filling{value_tokens.hide(*value), is_typed}) : std::nullopt;
}

std::vector<Cause> Values::finish() {
  std::vector<const Part*> all{&stack_};
  for (const Part& part : parts_) all.push_back(&part);
  std::vector<std::string_view> names;
  for (const auto& [field, value] : known_) names.emplace_back(field);
  for (const auto& [field, answer] : install_request_.answers) {
    if (!known_.contains(field)) fault(field, "there is no such option" + suggestion(field, names));
  }
  for (const auto& [field, answer] : install_request_.recorded) {
    if (!result_.answers.contains(field) && !passwords.contains(field) && !install_request_.unset.contains(field))
      result_.warnings.push_back(fmt::format("{}: warning: it no longer applies, so its answer is forgotten", field));
  }
  std::ranges::reverse(all);
  for (const Part* part : all) {
    for (const EntryOption& option : part->entry.spec.options) {
      if (const Question* question = lookup(questions_, field_of(*part, option.name)))
        result_.questions.push_back(*question);
    }
  }
  return faults_;
}

}  // namespace drover::catalog
