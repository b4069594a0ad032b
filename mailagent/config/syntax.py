"""Describe a TOML syntax error without quoting a value, which may be a secret."""

import re
from tomllib import TOMLDecodeError

_ASSIGNMENT = re.compile(r"\s*([\w.-]+)\s*=")
_KEY_ERRORS = ("Expected '=' after a key", "Expected ']", "Invalid statement", "Invalid initial character for a key")
_NAME = r"\w[\w ./@+&-]*"
_UNQUOTED_NAME = re.compile(rf"[ \t]*(?:(?P<header>\[+){_NAME}\]|{_NAME}=)")


def describe_syntax_error(error: TOMLDecodeError) -> str:
    """Return the line number, the key and the probable cause of `error`."""
    if error.pos >= len(error.doc):
        return "a quote or a bracket is never closed"
    line = error.doc.split("\n")[error.lineno - 1]
    is_key_error = error.msg.startswith(_KEY_ERRORS)
    if is_key_error and (match := _UNQUOTED_NAME.match(line)):
        example = '[accounts."me@example.org"]' if match["header"] else '"Home/Garden" = "allotment"'
        return f"line {error.lineno}: a name needs quotes unless it has only A-Z a-z 0-9 _ -, as in {example}"
    if error.msg == "Unclosed array" and not line[: error.colno - 1].strip():
        return f"line {error.lineno}: the list before it lacks a comma or its closing ]"
    assignment = _ASSIGNMENT.match(line)
    location = f"line {error.lineno}" + (f", the value of {assignment[1]}" if assignment else "")
    return f"{location}: {_infer_cause(line, error.msg)}"


def _infer_cause(line: str, parser_message: str) -> str:
    if "overwrite" in parser_message or "twice" in parser_message:
        return "it is given twice"
    if re.search(r"(?:^|[=\[,])\s*[“”„‘’«]|[“”’»]\s*$", line):
        return 'use straight quotes, as in "text"'
    if re.search(r"[^\S \t]", line):
        return "it holds a no-break or other unusual space; type an ordinary one"
    if "\\" in line:
        return "write a backslash twice, or put the text in 'single quotes'"
    if line.count('"') % 2:
        return "a quote is not closed"
    if _ASSIGNMENT.match(line) and '"' not in line:
        return "text needs quotes, true and false are in lower case, and a number has no unit or comma"
    if line.lstrip().startswith((";", "//")):
        return "a comment begins with #"
    return f"not valid TOML: {parser_message}"
