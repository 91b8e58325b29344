#pragma once

#include "model/object.hpp"

namespace drover {

/// Whether `labels` has every one of `wanted`.
bool has_labels(const Labels& labels, const Labels& wanted);
/// Whether some set of labels has all of both.
bool could_overlap(const Labels& one, const Labels& other);
/// `a=1,b=2`.
std::string format_labels(const Labels& labels);

/// Picks objects by labels and fields, in the syntax of Kubernetes' `labelSelector` and `fieldSelector`.
class Selector {
 public:
  static Result<Selector> parse(const Kind& kind, std::string_view labels, std::string_view fields);
  bool empty() const { return labels_.empty() && fields_.empty(); }
  bool matches(const Object& object) const;

 private:
  struct Term {
    std::string key;
    /// Any value at all, if there are none.
    Strings values;
    bool negated = false;

    bool accepts(const std::string* value) const;
  };

  static Result<Term> parse_term(std::string_view text);

  std::vector<Term> labels_;
  std::vector<Term> fields_;
};

}  // namespace drover
