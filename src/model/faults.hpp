#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace drover {

/// What we wrote ourselves is not held to the rules again, so that a stricter release still opens older data.
enum class Source : std::uint8_t { user, ourselves };

/// Collects what is wrong with a document, each with the path of the field that is being read.
class ValidationErrors {
 public:
  /// Extends the path while it lives.
  class Inside {
   public:
    Inside(ValidationErrors& faults, std::string_view field);
    Inside(ValidationErrors& faults, std::size_t index);
    Inside(const Inside&) = delete;
    Inside& operator=(const Inside&) = delete;
    ~Inside() { faults_.path_.resize(length_); }

   private:
    ValidationErrors& faults_;
    std::size_t length_;
  };

  /// `subject` is what messages call the whole document, such as "Workload".
  ValidationErrors(std::string_view subject, Source source) : subject_(subject), source_(source) {}

  void add(std::string_view message);
  void add(std::string_view field, std::string_view message);
  void add(CauseType type, std::string_view message);
  void warn(std::string_view field, std::string_view message);
  void unknown_field(std::string_view field, std::string_view hint);

  bool checks_rules() const { return source_ == Source::user; }
  std::size_t count() const { return count_; }
  const std::vector<Cause>& warnings() const { return warnings_; }
  /// An `invalid` error with the causes, if there are any.
  Result<> result() const;

 private:
  std::string place() const;
  void record(std::string message, CauseType type = CauseType::invalid);

  std::string subject_;
  Source source_;
  std::string path_;
  std::size_t count_ = 0;
  std::vector<Cause> causes_;
  std::vector<Cause> warnings_;
};

/// An `invalid` error with one cause.
Failure invalid_field(std::string_view subject, std::string_view field, std::string_view message);

}  // namespace drover
