#include "model/type.hpp"

#include "base/encoding.hpp"

namespace drover {
namespace {

struct StringType final : ScalarType<std::string, StringType> {
  void read(const json::value& given, void* value, ValidationErrors& faults) const override {
    if (!expect(given.is_string(), "a string", given, faults)) return;
    in(value) = given.get_string();
    if (faults.checks_rules() && in(value).find('\0') != std::string::npos) faults.add("text cannot hold a NUL byte");
  }
  void write(const void* value, JsonWriter& out) const override { out.string(in(value)); }
  json::object schema() const override { return {{"type", "string"}}; }
};

struct IntegerType final : ScalarType<std::int64_t, IntegerType> {
  void read(const json::value& given, void* value, ValidationErrors& faults) const override {
    if (given.is_uint64()) return faults.add("the number is too large");
    if (expect(given.is_int64(), "a whole number", given, faults)) in(value) = given.get_int64();
  }
  void write(const void* value, JsonWriter& out) const override { out.integer(in(value)); }
  json::object schema() const override { return {{"type", "integer"}}; }
};

struct BooleanType final : ScalarType<bool, BooleanType> {
  void read(const json::value& given, void* value, ValidationErrors& faults) const override {
    if (expect(given.is_bool(), "true or false", given, faults)) in(value) = given.get_bool();
  }
  void write(const void* value, JsonWriter& out) const override { out.boolean(in(value)); }
  json::object schema() const override { return {{"type", "boolean"}}; }
};

struct DocumentType final : ScalarType<json::object, DocumentType> {
  void read(const json::value& given, void* value, ValidationErrors& faults) const override {
    if (expect(given.is_object(), "a mapping", given, faults)) in(value) = given.get_object();
  }
  void write(const void* value, JsonWriter& out) const override { out.value(in(value)); }
  json::object schema() const override { return {{"type", "object"}, {"x-kubernetes-preserve-unknown-fields", true}}; }
};

/// A value that is written as a string in a notation of its own.
template <class T, class Self>
struct NotationType : ScalarType<T, Self> {
  void read(const json::value& given, void* value, ValidationErrors& faults) const override {
    if (!expect(given.is_string() || given.is_number(), "a string", given, faults)) return;
    Result<T> parsed = Self::parse(given.is_string() ? std::string(given.get_string()) : to_json(given));
    if (!parsed) return faults.add(parsed.error().message);
    this->in(value) = std::move(*parsed);
  }
  void write(const void* value, JsonWriter& out) const override { out.string(Self::print(this->in(value))); }
};

struct DurationType final : NotationType<Duration, DurationType> {
  static constexpr auto parse = parse_duration;
  static constexpr auto print = format_duration;
  json::object schema() const override { return {{"type", "string"}, {"format", "duration"}}; }
};

struct TimeType final : NotationType<Time, TimeType> {
  static constexpr auto parse = parse_time;
  static constexpr auto print = format_time;
  json::object schema() const override { return {{"type", "string"}, {"format", "date-time"}}; }
};

struct QuantityType final : NotationType<Quantity, QuantityType> {
  static constexpr auto parse = Quantity::parse;
  static const std::string& print(const Quantity& quantity) { return quantity.text(); }
  json::object schema() const override { return {{"x-kubernetes-int-or-string", true}, {"format", "quantity"}}; }
};

struct BytesType final : NotationType<Bytes, BytesType> {
  static Result<Bytes> parse(std::string_view text) {
    std::optional<std::string> raw = from_base64(text);
    if (!raw) return fail(Code::invalid, "the value is not base64");
    return Bytes{std::move(*raw)};
  }
  static std::string print(const Bytes& bytes) { return to_base64(bytes.raw); }
  json::object schema() const override { return {{"type", "string"}, {"format", "byte"}}; }
};

}  // namespace

const Type& TypeOf<std::string>::get() { return StringType::get(); }
const Type& TypeOf<std::int64_t>::get() { return IntegerType::get(); }
const Type& TypeOf<bool>::get() { return BooleanType::get(); }
const Type& TypeOf<Duration>::get() { return DurationType::get(); }
const Type& TypeOf<Time>::get() { return TimeType::get(); }
const Type& TypeOf<Quantity>::get() { return QuantityType::get(); }
const Type& TypeOf<json::object>::get() { return DocumentType::get(); }
const Type& TypeOf<Bytes>::get() { return BytesType::get(); }

bool expect(bool matches, std::string_view expected, const json::value& given, ValidationErrors& faults) {
  if (!matches) faults.add(CauseType::wrong_type, fmt::format("expected {}, not {}", expected, type_in_words(given)));
  return matches;
}

std::optional<std::size_t> read_choice(const json::value& given, std::span<const std::string_view> names,
                                       ValidationErrors& faults) {
  if (!expect(given.is_string(), "a string", given, faults)) return std::nullopt;
  const std::string_view word = given.get_string();
  if (const auto found = std::ranges::find(names, word); found != names.end()) return found - names.begin();
  faults.add(fmt::format("{} is not one of {}{}", quote(word), join({names.begin(), names.end()}, ", "),
                         suggestion(word, names)));
  return std::nullopt;
}

json::object choice_schema(std::span<const std::string_view> names) {
  return {{"type", "string"}, {"enum", json::array(names.begin(), names.end())}};
}

}  // namespace drover
