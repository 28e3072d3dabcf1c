"""The rules in the page of supported operators, from the same table that yields the error messages.

python -m convert.read.manual
"""

from pathlib import Path

from convert.read import limits
from convert.read.rules import Rule, Support, one_output, quantised, wording
from convert.read.supported import SUPPORTED
from kibinet.model.file import MAX_FILE_BYTES

HEADING = "## Rules"  # the page is written by hand up to here
COMMON = (one_output, quantised)


def manual() -> str:
    kinds: dict[Support, list[str]] = {}
    for kind, support in SUPPORTED.items():
        kinds.setdefault(support, []).append(kind)
    parts = [HEADING, "Unless an operator says otherwise:", _bullets(COMMON)]
    for support, names in kinds.items():
        rules = tuple(rule for rule in support.form + support.rules if rule not in COMMON)
        parts += [f"### {', '.join(names)}", support.note, _bullets(rules)]
    rows = [f"| bytes in the file | {MAX_FILE_BYTES:,} |"]
    bounds = (each for each in vars(limits).values() if isinstance(each, limits.Limit))
    rows += [f"| {limit.what} | {limit.most:,} |" for limit in bounds]
    parts += ["## Size limits", "\n".join(["| What | At most |", "|---|--:|", *rows])]
    parts.append("The scheduler has [limits of its own](compiler.md) on the rows of tensors.")
    return "\n\n".join(filter(None, parts)) + "\n"


def _bullets(rules: tuple[Rule, ...]) -> str:
    return "\n".join(f"- {wording(rule)}" for rule in rules)


if __name__ == "__main__":
    page = Path("docs/operators.md")
    introduction = page.read_text("utf-8").partition(HEADING)[0]
    page.write_text(introduction + manual(), "utf-8", newline="\n")
