#include "formats/catalog/value_tokens.hpp"

#include "formats/catalog/nds.hpp"

namespace drover::catalog {
namespace {

constexpr std::size_t index_digits = 6;

std::string with_dollars_doubled(std::string_view text) {
  std::string doubled;
  for (const char letter : text) doubled.append(letter == '$' ? 2 : 1, letter);
  return doubled;
}

/// The fields of a container in which `$(NAME)` is expanded.
std::vector<json::string*> expandable_texts(json::object& container) {
  std::vector<json::string*> texts;
  for (const char* field : {"env", "command", "args"}) {
    if (!container.contains(field) || !container[field].is_array()) continue;
    for (json::value& item : container[field].get_array()) {
      json::value* text = item.is_object() ? item.get_object().if_contains("value") : &item;
      if (text != nullptr && text->is_string()) texts.push_back(&text->get_string());
    }
  }
  return texts;
}

}  // namespace

std::string ValueTokens::hide(const std::string& text) {
  const auto is_harmless = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-' || letter == '.';
  };
  if (std::ranges::all_of(text, is_harmless) && text.find(mark_) == text.npos) return text;
  // No token stands for another, so that revealing is one step however the values build on each other.
  std::string tokens;
  for (const Piece& piece : pieces_of(text)) {
    if (!tokens.empty() && piece.key.empty() && hidden_.back().key.empty()) {
      hidden_.back().text += piece.text;
    } else {
      tokens += hide_password(piece.text, piece.key);
    }
  }
  return tokens;
}

std::string ValueTokens::hide_password(const std::string& text, const std::string& key) {
  hidden_.push_back({text, true, key});
  return fmt::format("{}{:0{}}", mark_, hidden_.size() - 1, index_digits);
}

std::vector<ValueTokens::Piece> ValueTokens::pieces_of(std::string_view text) const {
  std::vector<Piece> pieces;
  while (!text.empty()) {
    const std::size_t start = std::min(text.find(mark_), text.size());
    if (start > 0) pieces.push_back({std::string(text.substr(0, start))});
    if (start == text.size()) break;
    text.remove_prefix(start + mark_.size());
    const auto index = static_cast<std::size_t>(parse_integer(text.substr(0, index_digits)).value_or(-1));
    text.remove_prefix(std::min(index_digits, text.size()));
    // A reader may have cut a name short.
    if (index < hidden_.size()) pieces.push_back(hidden_[index]);
  }
  return pieces;
}

std::string ValueTokens::reveal(std::string_view text) const {
  std::string whole;
  for (const Piece& piece : pieces_of(text)) whole += piece.text;
  return whole;
}

bool ValueTokens::has_password(std::string_view text) const {
  return std::ranges::any_of(pieces_of(text), [](const Piece& piece) { return !piece.key.empty(); });
}

json::object ValueTokens::variable_from_secret(const std::string& name, const std::string& key) const {
  json::object variable{{"name", name}};
  slot_at(variable, "valueFrom.secretKeyRef") = string_map({{"name", secret_}, {"key", key}});
  return variable;
}

void ValueTokens::reveal_in_container(json::object& container) const {
  if (container.contains("env") && container["env"].is_array()) {
    for (json::value& variable : container["env"].get_array()) {
      const std::vector<Piece> pieces = pieces_of(Peek(variable)["value"].text());
      if (pieces.size() == 1 && !pieces.front().key.empty())
        variable = variable_from_secret(Peek(variable)["name"].text(), pieces.front().key);
    }
  }
  const std::vector<json::string*> texts = expandable_texts(container);
  const bool did_expand = Peek(container)["expand"].is_true();
  if (!did_expand && std::ranges::none_of(texts, [this](const json::string* text) { return has_password(*text); }))
    return;
  // A password inside a longer text is put in on the node, from a variable of its own.
  NameMap<std::string> variables;
  for (json::string* text : texts) {
    std::string made;
    for (const Piece& piece : pieces_of(*text)) {
      if (piece.key.empty()) {
        made += piece.is_value || !did_expand ? with_dollars_doubled(piece.text) : piece.text;
      } else {
        const std::string name = fmt::format("DROVER_{}_{}", variables.size(), variable_name(piece.key));
        made += fmt::format("$({})", variables.emplace(piece.key, name).first->second);
      }
    }
    *text = made;
  }
  container["expand"] = true;
  for (const auto& [key, name] : variables) {
    json::array& env = array_at(container, "env");
    env.emplace(env.begin(), variable_from_secret(name, key));
  }
}

void ValueTokens::reveal_below(json::value& value, const std::string& path, const Document& document,
                               Diagnostics& diagnostics) const {
  if (json::object* members = value.if_object()) {
    if (members->contains("image") &&
        (path.find(".containers[") != path.npos || path.find(".initContainers[") != path.npos))
      reveal_in_container(*members);
    for (auto& member : *members) {
      const std::string inner = fmt::format("{}{}{}", path, path.empty() ? "" : ".", std::string_view(member.key()));
      if (member.key().find(mark_) != std::string::npos)
        diagnostics.refuse(document.place_of(path) + ": a value that is not a plain word cannot become a key");
      reveal_below(member.value(), inner, document, diagnostics);
    }
  } else if (json::array* items = value.if_array()) {
    for (std::size_t i = 0; i < items->size(); ++i)
      reveal_below((*items)[i], fmt::format("{}[{}]", path, i), document, diagnostics);
  } else if (json::string* text = value.if_string()) {
    if (has_password(*text) && !path.starts_with("stringData."))
      return diagnostics.refuse(fmt::format(
          "{}: {} of {} {} would show a password; it may go only in env, command, args or a Secret's stringData",
          document.place_of(path), path, document.kind(), document.name()));
    *text = reveal(*text);
  }
}

void ValueTokens::reveal_in(Document& document, Diagnostics& diagnostics) const {
  json::value whole = document.body;
  reveal_below(whole, "", document, diagnostics);
  document.body = std::move(whole.get_object());
}

}  // namespace drover::catalog
