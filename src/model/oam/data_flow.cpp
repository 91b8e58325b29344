#include "model/oam/data_flow.hpp"

#include "base/json_path.hpp"

namespace drover::oam {

FieldError check_field_path(const std::string& path) {
  const Result<JsonPath> parsed = JsonPath::parse(path);
  return parsed ? std::nullopt : FieldError(parsed.error().message);
}

void FieldOfApplication::describe(Fields<FieldOfApplication>& fields) {
  fields.add("fieldPath", &FieldOfApplication::path, "In the application, such as `metadata.labels[state]`.")
      .required()
      .check(check_field_path);
}

void DataCondition::describe(Fields<DataCondition>& fields) {
  fields.add("op", &DataCondition::comparison, "How the field is compared.").required();
  fields.add("value", &DataCondition::value, "What it is compared with.");
  fields.add("valueFrom", &DataCondition::value_from, "In place of that, a field of the application.");
  fields.add("fieldPath", &DataCondition::path, "Default: the output's own.").check(check_field_path);
  fields.rule([](const DataCondition& condition, ValidationErrors& faults) {
    if (!condition.value.empty() && condition.value_from) faults.add("valueFrom", "give either this or value");
    if (condition.comparison == Comparison::not_empty && (!condition.value.empty() || condition.value_from))
      faults.add("op", "notEmpty compares with no value");
  });
}

void DataOutput::describe(Fields<DataOutput>& fields) {
  fields.add("name", &DataOutput::name, "Unique in the application.").required();
  fields.add("fieldPath", &DataOutput::path, "The field that has the value.").required().check(check_field_path);
  fields.add("conditions", &DataOutput::conditions,
             "The value is passed on while all hold. Default: while it is not empty.");
}

void DataSource::describe(Fields<DataSource>& fields) {
  fields.add("dataOutputName", &DataSource::output, "An output of another component or trait.").required();
}

void DataInput::describe(Fields<DataInput>& fields) {
  fields.add("valueFrom", &DataInput::source, "Where the value comes from.").required();
  fields
      .add("toFieldPaths", &DataInput::paths,
           "Where it goes. A list there is added to. With none, the input only waits.")
      .check([](const Strings& all, ValidationErrors& faults) {
        for (const std::string& path : all) {
          if (const FieldError objection = check_field_path(path)) faults.add(*objection);
        }
      });
}

void DataFlow::describe(Fields<DataFlow>& fields) {
  fields.add("dataInputs", &DataFlow::inputs, "It is made once all of these have a value.");
  fields.add("dataOutputs", &DataFlow::outputs, "Its fields that others may take in.");
}

void DataEnd::describe(Fields<DataEnd>& fields) {
  fields.embed(&DataEnd::object, "uid");
  fields.add("fieldPath", &DataEnd::path, "The output's field.");
  fields.add("fieldPaths", &DataEnd::paths, "The input's fields.");
}

void UnsatisfiedInput::describe(Fields<UnsatisfiedInput>& fields) {
  fields.add("reason", &UnsatisfiedInput::reason, "What it waits for.");
  fields.add("from", &UnsatisfiedInput::from, "The output.");
  fields.add("to", &UnsatisfiedInput::to, "The input.");
}

void DataStatus::describe(Fields<DataStatus>& fields) {
  fields.add("unsatisfied", &DataStatus::unsatisfied, "The inputs that have no value.");
}

}  // namespace drover::oam
