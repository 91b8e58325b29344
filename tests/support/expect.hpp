#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <stdexcept>

#include "base/yaml.hpp"

namespace drover {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::Pair;
using testing::SizeIs;
using testing::UnorderedElementsAre;

/// The value of what has to succeed. Otherwise the test fails with the error.
template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

template <class T>
T must(std::optional<T> held) {
  if (!held) throw std::runtime_error("there is no value");
  return std::move(*held);
}

template <class T>
std::string error_of(const Result<T>& result) {
  return result ? "(no error)" : result.error().message;
}

/// YAML is the shorter way to write a document in a test.
inline json::value yaml(std::string_view text) { return yaml_to_json(*must(parse_yaml(text, "test")).at(0)); }

}  // namespace drover
