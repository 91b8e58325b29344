#include <yaml.h>

#include <set>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"

namespace drover {
namespace {

/// Whether a reader of YAML 1.1 or 1.2 might take the unquoted text for something other than a string.
bool reads_as_other_type(std::string_view text) {
  static const std::set<std::string, std::less<>> words{"",  "~",    "null", "true",  "false", "y",
                                                        "n", "yes",  "no",   "on",    "off",   "<<",
                                                        "=", ".inf", ".nan", "-.inf", "+.inf"};
  const std::string word = lowercase(text);
  if (words.contains(word)) return true;
  return word.find_first_of("0123456789+-.") == 0 && word.find_first_not_of("0123456789abcdefotxz+-._: ") == word.npos;
}

class YamlEmitter {
 public:
  YamlEmitter(std::string& out, YamlStyle style) : style_(style) {
    ensure(yaml_emitter_initialize(&emitter_) != 0);
    const auto append = [](void* target, unsigned char* bytes, std::size_t size) {
      static_cast<std::string*>(target)->append(reinterpret_cast<char*>(bytes), size);
      return 1;
    };
    yaml_emitter_set_output(&emitter_, append, &out);
    yaml_emitter_set_unicode(&emitter_, 1);
    yaml_emitter_set_width(&emitter_, -1);
  }
  YamlEmitter(const YamlEmitter&) = delete;
  YamlEmitter& operator=(const YamlEmitter&) = delete;
  ~YamlEmitter() { yaml_emitter_delete(&emitter_); }

  void document(const json::value& root) {
    emit(yaml_stream_start_event_initialize(&event_, YAML_UTF8_ENCODING));
    emit(yaml_document_start_event_initialize(&event_, nullptr, nullptr, nullptr, 1));
    value(root);
    emit(yaml_document_end_event_initialize(&event_, 1));
    emit(yaml_stream_end_event_initialize(&event_));
  }

 private:
  void emit(int initialized) { ensure(initialized != 0 && yaml_emitter_emit(&emitter_, &event_) != 0); }

  void scalar(std::string_view text, yaml_scalar_style_t style) {
    emit(yaml_scalar_event_initialize(&event_, nullptr, nullptr, as_unsigned(text), static_cast<int>(text.size()), 1, 1,
                                      style));
  }

  void string(std::string_view text) {
    if (reads_as_other_type(text)) return scalar(text, YAML_DOUBLE_QUOTED_SCALAR_STYLE);
    scalar(text, text.find('\n') == text.npos ? YAML_ANY_SCALAR_STYLE : YAML_LITERAL_SCALAR_STYLE);
  }

  bool fits_a_line(const json::value& any) const {
    constexpr std::size_t longest = 72;
    if (style_ == YamlStyle::block || Peek(any)["apiVersion"].exists()) return false;
    const std::string text = to_json(any);
    return text.size() <= longest && text.find("\\n") == text.npos;
  }

  void value(const json::value& any) {
    if (any.is_object()) {
      emit(yaml_mapping_start_event_initialize(&event_, nullptr, nullptr, 1,
                                               fits_a_line(any) ? YAML_FLOW_MAPPING_STYLE : YAML_BLOCK_MAPPING_STYLE));
      for (const auto& member : any.get_object()) {
        string(member.key());
        value(member.value());
      }
      emit(yaml_mapping_end_event_initialize(&event_));
    } else if (any.is_array()) {
      emit(yaml_sequence_start_event_initialize(
          &event_, nullptr, nullptr, 1, fits_a_line(any) ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE));
      for (const json::value& item : any.get_array()) value(item);
      emit(yaml_sequence_end_event_initialize(&event_));
    } else if (any.is_string()) {
      string(any.get_string());
    } else {
      scalar(to_json(any), YAML_PLAIN_SCALAR_STYLE);
    }
  }

  YamlStyle style_;
  yaml_emitter_t emitter_{};
  yaml_event_t event_{};
};

}  // namespace

std::string to_yaml(const json::value& value, YamlStyle style) {
  std::string text;
  YamlEmitter(text, style).document(value);
  return text;
}

}  // namespace drover
