#include "api/rest/objects/table.hpp"

#include <algorithm>

#include "base/json_path.hpp"

namespace drover {
namespace {

Cells custom_row(const Object& object, const std::vector<PrinterColumn>& columns, Time now) {
  const json::value whole = object_json(object);
  Cells cells{{"Name", object.meta.name}};
  for (const PrinterColumn& column : columns) {
    const json::value* found = value_at(whole, column.path);
    Cell& cell = cells.emplace_back(Cell{column.name, "", column.priority > 0, column.type});
    if (found == nullptr || found->is_null() || !is_among(column.type, "string date")) {
      cell.value.emplace(found == nullptr ? json::value() : *found);
    } else {
      cell.text = found->is_string() ? Peek(*found).text() : to_json(*found);
    }
    if (const Result<Time> then = parse_time(cell.text); then && column.type == "date")
      cell.text = format_age(now - *then);
  }
  return cells;
}

void write_cells(const Cells& cells, const Object& object, const TableStyle& style, JsonWriter& out) {
  out.open('{');
  out.key("cells");
  out.open('[');
  for (const Cell& cell : cells) {
    if (cell.value) {
      out.value(*cell.value);
    } else {
      out.string(cell.text);
    }
  }
  out.close(']');
  out.key("object");
  if (style.has_objects) {
    write_object(object, out, style.api_version);
    return out.close('}');
  }
  out.open('{');
  out.member("apiVersion", "meta.k8s.io/v1");
  out.member("kind", "PartialObjectMetadata");
  out.key("metadata");
  type_of<Metadata>().write(&object.meta, out);
  out.close('}');
  out.close('}');
}

}  // namespace

TableWriter::TableWriter(const State& state, const Kind& kind, Loop& loop, TableStyle style)
    : state_(state),
      kind_(kind),
      strategy_(strategy_of(kind)),
      loop_(loop),
      style_(std::move(style)),
      custom_(printer_columns_of(kind, style_.api_version)) {}

Cells TableWriter::row_of(const Object& object) const {
  const Time now = loop_.now();
  if (!custom_.empty()) return custom_row(object, custom_, now);
  Cells cells = strategy_.cells(object, {state_, now, tallies_});
  if (!strategy_.traits().shows_name_and_age) return cells;
  cells.insert(std::ranges::find(cells, true, &Cell::wide), {"Age", format_age(now - object.meta.created)});
  cells.insert(cells.begin(), {"Name", object.meta.name});
  return cells;
}

void TableWriter::begin(const json::object& metadata, JsonWriter& out) const {
  json::array columns;
  for (const Cell& cell : blank_row()) {
    columns.push_back(json::object{{"name", cell.column},
                                   {"type", cell.type},
                                   {"format", cell.column == "Name" ? "name" : ""},
                                   {"description", ""},
                                   {"priority", cell.wide ? 1 : 0}});
  }

  out.open('{');
  out.member("apiVersion", "meta.k8s.io/v1");
  out.member("kind", "Table");
  out.key("metadata");
  out.value(metadata);
  out.key("columnDefinitions");
  out.value(columns);
  out.key("rows");
  out.open('[');
}

Task<> TableWriter::write_row(const Object& object, JsonWriter& out) {
  write_cells(co_await cells_of(object), object, style_, out);
}

Task<Cells> TableWriter::cells_of(const Object& object) {
  // Rows come in order of namespace, so the tallies of an earlier one are done with.
  if (tallied_namespace_ != object.meta.ns) {
    co_await strategy_.tally(state_, object.meta.ns, tallies_);
    tallied_namespace_ = object.meta.ns;
  }
  co_return row_of(object);
}

}  // namespace drover
