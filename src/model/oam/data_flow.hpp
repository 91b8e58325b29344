#pragma once

#include "model/oam/common.hpp"

namespace drover::oam {

FieldError check_field_path(const std::string& path);

enum class Comparison : std::uint8_t { equal, not_equal, not_empty };
constexpr std::array<std::string_view, 3> names_of(Comparison /*unused*/) { return {"eq", "notEq", "notEmpty"}; }

struct FieldOfApplication {
  std::string path;

  static void describe(Fields<FieldOfApplication>& fields);
};

struct DataCondition {
  Comparison comparison = Comparison::not_empty;
  std::string value;
  std::optional<FieldOfApplication> value_from;
  std::string path;

  static void describe(Fields<DataCondition>& fields);
};

/// A field of a workload or a trait that others may take in.
struct DataOutput {
  std::string name;
  std::string path;
  std::vector<DataCondition> conditions;

  static void describe(Fields<DataOutput>& fields);
};

struct DataSource {
  std::string output;

  static void describe(Fields<DataSource>& fields);
};

struct DataInput {
  DataSource source;
  Strings paths;

  static void describe(Fields<DataInput>& fields);
};

/// What one component or trait gives to others, and takes from them.
struct DataFlow {
  std::vector<DataInput> inputs;
  std::vector<DataOutput> outputs;

  static void describe(Fields<DataFlow>& fields);
};

/// One end of an input that has no value yet.
struct DataEnd {
  Reference object;
  std::string path;
  Strings paths;

  static void describe(Fields<DataEnd>& fields);
};

struct UnsatisfiedInput {
  std::string reason;
  DataEnd from;
  DataEnd to;

  static void describe(Fields<UnsatisfiedInput>& fields);
};

struct DataStatus {
  std::vector<UnsatisfiedInput> unsatisfied;

  static void describe(Fields<DataStatus>& fields);
};

}  // namespace drover::oam
