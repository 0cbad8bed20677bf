"""Names in the cells of a CSV file, which a spreadsheet must not run as formulas."""

import re

_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def escaped(name: str) -> str:
    return f"'{name}" if _FORMULA.match(name) else name


def unescaped(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
