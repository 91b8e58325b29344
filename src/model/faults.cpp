#include "model/faults.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace drover {
namespace {

constexpr std::size_t most_causes = 50;

}  // namespace

ValidationErrors::Inside::Inside(ValidationErrors& faults, std::string_view field)
    : faults_(faults), length_(faults.path_.size()) {
  if (length_ > 0 && !field.starts_with('[')) faults.path_ += '.';
  faults.path_ += field;
}

ValidationErrors::Inside::Inside(ValidationErrors& faults, std::size_t index)
    : Inside(faults, fmt::format("[{}]", index)) {}

std::string ValidationErrors::place() const {
  return path_.empty() ? subject_ : (subject_.empty() ? "" : subject_ + ".") + printable(path_);
}

void ValidationErrors::record(std::string message, CauseType type) {
  // A name is held to the rule for all kinds, and then to its own kind's, which is stricter and so the better advice.
  const auto earlier = path_ == "metadata.name" ? std::ranges::find(causes_, path_, &Cause::field) : causes_.end();
  if (earlier != causes_.end()) {
    if (earlier->type == CauseType::invalid) earlier->message = std::move(message);
    return;
  }
  if (count_++ < most_causes) causes_.push_back({path_, std::move(message), 0, type});
}

void ValidationErrors::add(std::string_view message) { record(fmt::format("{}: {}", place(), message)); }

void ValidationErrors::add(std::string_view field, std::string_view message) {
  const Inside inside(*this, field);
  add(message);
}

void ValidationErrors::add(CauseType type, std::string_view message) {
  record(fmt::format("{}: {}", place(), message), type);
}

void ValidationErrors::warn(std::string_view field, std::string_view message) {
  const Inside inside(*this, field);
  if (warnings_.size() < most_causes) warnings_.push_back({path_, fmt::format("{}: {}", place(), message)});
}

void ValidationErrors::unknown_field(std::string_view field, std::string_view hint) {
  std::string message = fmt::format("unknown field {} in {}{}", quote(field), place(), hint);
  const Inside inside(*this, field);
  record(std::move(message));
}

Result<> ValidationErrors::result() const {
  if (count_ == 0) return {};
  Error error{Code::invalid, causes_.front().message, causes_};
  if (count_ > 1) error.message += fmt::format(" (and {} more)", count_ - 1);
  return Failure(std::move(error));
}

Failure invalid_field(std::string_view subject, std::string_view field, std::string_view message) {
  ValidationErrors faults(subject, Source::user);
  faults.add(field, message);
  return Failure(faults.result().error());
}

}  // namespace drover
