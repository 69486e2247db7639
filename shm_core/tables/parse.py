"""The numbers in a table's rows."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from shm_core.errors import Unrecognised
from shm_core.records.arrays import Array
from shm_core.tables.layout import GROUPING, MISSING, NUMBERS, Layout, cells_of, is_comment, is_number, is_row

_TO_PLAIN = {mark: str.maketrans(f"−{mark}", "-.", group) for mark, group in GROUPING.items()}


def parse_rows(
    path: Path, lines: Sequence[str], start: int, layout: Layout
) -> tuple[Array, dict[int, tuple[str, ...]]]:
    """The numeric columns from line `start` on, and the others by their place."""
    clean = _clean_body(lines[start:], layout)
    values, texts = _rough_body(path, lines, start, layout) if clean is None else (clean, {})
    values[np.isinf(values)] = np.nan
    return values, texts


def _clean_body(lines: Sequence[str], layout: Layout) -> Array | None:
    """The quick way, for rows that hold nothing but plain numbers."""
    if len(layout.numeric) < layout.width:
        return None
    if layout.decimal == ",":
        if layout.separator == "," or any("." in line for line in lines):
            return None
        lines = [line.replace(",", ".") for line in lines]
    if layout.separator != " " and lines[0].endswith(layout.separator):
        lines = [line + "nan" if line.endswith(layout.separator) else line for line in lines]
    delimiter = None if layout.separator == " " else layout.separator
    # An odd quote would make NumPy join lines.
    quote = '"' if '"' in lines[0] and not any(line.count('"') % 2 for line in lines) else None
    try:
        values = np.loadtxt(lines, delimiter=delimiter, comments=None, quotechar=quote, ndmin=2)
    except ValueError:
        return None
    return values if values.shape[1] == layout.width else None


def _rough_body(
    path: Path, lines: Sequence[str], start: int, layout: Layout
) -> tuple[Array, dict[int, tuple[str, ...]]]:
    last = next(index for index in reversed(range(len(lines))) if is_row(lines[index], layout))
    numbers = []
    texts = {k: list[str]() for k in range(layout.width) if k not in layout.numeric}
    for index in range(start, last + 1):
        cells = cells_of(lines[index], layout.separator)
        if not any(cells) or is_comment(lines[index]):
            continue
        if len(cells) < layout.width or any(cells[layout.width :]):
            cause = "; the file is cut short" if index == last and len(cells) < layout.width else ""
            raise Unrecognised(path, f"line {index + 1} has {len(cells)} cells, not {layout.width}{cause}")
        numbers.append([_number(cells[k], layout.decimal, path, index + 1) for k in layout.numeric])
        for k, column in texts.items():
            column.append(cells[k])
    return np.array(numbers, dtype=float), {k: tuple(column) for k, column in texts.items()}


def _number(cell: str, decimal: str, path: Path, line: int) -> float:
    if NUMBERS[decimal].fullmatch(cell):
        return float(cell.translate(_TO_PLAIN[decimal]))
    if MISSING.fullmatch(cell):
        return math.nan
    hint = f" (the decimal mark elsewhere is '{decimal}')" if is_number(cell) else ""
    raise Unrecognised(path, f"line {line} has {cell[:40]!r} where a number belongs{hint}")
