"""Prints docs/reference/kinds.md from the schemas that a server serves: ./dev docs."""

from typing import Any, Iterator

from lab.drover import Drover

Schema = dict[str, Any]

INTRODUCTION = """\
# Kinds and fields

`./dev docs` writes this page from the schemas at `/openapi/v3`. To change it, change the `describe` functions in
`src/model`.

Every object has `apiVersion`, `kind` and `metadata`. A field at its default value is left out when an object is
printed. A duration is written like `500ms`, `10s`, `1h30m` or `2d`, and a quantity like `2`, `250m`, `64Mi` or `1G`.
"""


def type_in_words(schema: Schema) -> str:
    if "enum" in schema:
        return ", ".join(f"`{choice}`" for choice in schema["enum"])
    if schema.get("type") == "array":
        return f"list of {type_in_words(schema['items'])}"
    if "additionalProperties" in schema:
        return f"map of {type_in_words(schema['additionalProperties'])}"
    if "maximum" in schema:
        return f"{schema['minimum']} to {schema['maximum']}"
    words = str(schema.get("format") or schema["type"])
    return {"byte": "base64", "date-time": "time", "engine-body": "object"}.get(words, words)


def rows(schema: Schema, prefix: str, shown: dict[str, str], kind: str) -> Iterator[str]:
    """`shown` has the place of each group of fields that is on the page already."""
    # A container's fields are looked for under `containers`, so the init containers refer to those.
    for name, field in sorted(schema["properties"].items(), key=lambda entry: str(entry[0]) == "initContainers"):
        if not prefix and name in ("apiVersion", "kind", "metadata"):
            continue
        inner = field.get("items", field)
        path = prefix + name + ("[]" if "items" in field and "properties" in inner else "")
        text = ("Required. " if name in schema.get("required", []) else "") + field["description"]
        expands = "properties" in inner and inner.get("format") != "engine-body"
        if expands:
            place = shown.setdefault(repr(inner["properties"]), f"{kind}.{path}")
            expands = place == f"{kind}.{path}"
            text += "" if expands else f" Fields as in `{place}`."
        yield f"| `{path}` | {type_in_words(field)} | {text} |"
        if expands:
            yield from rows(inner, path + ".", shown, kind)


def section(title: str, lead: str, table: list[str]) -> str:
    heading = ["", "| Field | Type | Meaning |", "| --- | --- | --- |"] if table else []
    return "\n".join(["", f"## {title}", "", lead, *heading, *table, ""])


def render() -> str:
    with Drover() as drover:
        paths = drover.api("GET", "/openapi/v3").json()["paths"]
        found = {
            # A kind may be served under several versions, of which the last is its own.
            name: (path.split("/", 1)[1], name, schema)
            for path in sorted(
                paths, key=lambda path: (path.endswith("alpha2"), "oam" in path, "drover" not in path, path)
            )
            for name, schema in drover.api("GET", paths[path]["serverRelativeURL"])
            .json()["components"]["schemas"]
            .items()
        }
    kinds = list(found.values())
    shown: dict[str, str] = {}
    metadata = rows(kinds[0][2]["properties"]["metadata"], "metadata.", shown, "")
    return (
        INTRODUCTION
        + section("Metadata", "The same for every kind.", list(metadata))
        + "".join(
            section(name, f"`{version}`. {schema['description']}", list(rows(schema, "", shown, name)))
            for version, name, schema in kinds
        )
    )


if __name__ == "__main__":
    print(render(), end="")
