"""Reads each format with a real parser, as its consumer would."""

import html.parser
import json
import os
import pathlib
import subprocess

import jsonschema

import support

# The official SARIF schema and the usual JUnit XSD are not ours to ship.
OUTSIDE_SCHEMAS = pathlib.Path(os.environ.get("HOLDPROOF_OUTSIDE_SCHEMAS",
                                              support.ROOT.parent / "shared/schemas"))

HOSTILE = ('<script>alert(1)</script><img src=x onerror=alert(2)>"\'&amp; ]]> --> `x` **b** | '
           "[link](http://evil.test) www.evil.test a@evil.test {0} %s%n \x1b[2J\x1b]0;title\x07"
           "\x9b31m\x7f\u202e\n# heading\r::error::x")
# What is left of it once it is printable, up to where the control characters start.
HOSTILE_AS_TEXT = HOSTILE[:HOSTILE.index(" \x1b")]
UNPRINTABLE = "[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]"


def schema_errors(name, value):
    schema = json.loads((support.ROOT / f"schemas/{name}.schema.json").read_text())
    jsonschema.Draft202012Validator.check_schema(schema)
    return [f"{error.json_path}: {error.message[:200]}"
            for error in jsonschema.Draft202012Validator(schema).iter_errors(value)]


def validate_outside(sarif, junit):
    jsonschema.validate(json.loads(sarif),
                        json.loads((OUTSIDE_SCHEMAS / "sarif-schema-2.1.0.json").read_text()))
    subprocess.run(["xmllint", "--noout", "--schema", OUTSIDE_SCHEMAS / "junit-10.xsd", "-"],
                   input=junit.encode(), check=True, capture_output=True)


class Page(html.parser.HTMLParser):
    """The elements of a page, as (tag, attribute names), and its text."""

    def __init__(self, source):
        super().__init__()
        self.elements = []
        self.pieces = []
        self.feed(source)
        self.text = "".join(self.pieces)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, [name for name, _ in attrs]))

    def handle_data(self, data):
        self.pieces.append(data)


def markdown_page(source):
    """As GitHub's own parser reads it, with raw HTML let through."""
    return Page(subprocess.run(["cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", "-e",
                                "strikethrough"], input=source, encoding="utf-8", check=True,
                               capture_output=True).stdout)
