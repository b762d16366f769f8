#!/usr/bin/env python3
"""Turns a terminal's screen into the README's picture.

With `omptop demo` running in a tmux pane:

    tmux capture-pane -p -e -N -t PANE | assets/picture.py > assets/demo.svg
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from html import escape
from itertools import groupby

WIDTH, HEIGHT, MARGIN = 9, 19, 14
BACKGROUND, FOREGROUND = "#16181d", "#d8dee9"
LEVELS = "▁▂▃▄▅▆▇█"


@dataclass(frozen=True)
class Pen:
    fg: str = FOREGROUND
    bg: str = BACKGROUND
    bold: bool = False
    underlined: bool = False


def colour(index: int) -> str:
    """One of xterm's colours from 16 on."""
    if index >= 232:
        return "#" + f"{8 + 10 * (index - 232):02x}" * 3
    steps = ((index - 16) // 36, (index - 16) // 6 % 6, (index - 16) % 6)
    return "#" + "".join(f"{step and 55 + 40 * step:02x}" for step in steps)


def changed(pen: Pen, codes: str) -> Pen:
    for code in re.findall(r"[34]8;5;\d+|\d+", codes):
        match [int(part) for part in code.split(";")]:
            case [0]:
                pen = Pen()
            case [1]:
                pen = replace(pen, bold=True)
            case [4]:
                pen = replace(pen, underlined=True)
            case [38, 5, index]:
                pen = replace(pen, fg=colour(index))
            case [48, 5, index]:
                pen = replace(pen, bg=colour(index))
            case [39]:
                pen = replace(pen, fg=FOREGROUND)
            case [49]:
                pen = replace(pen, bg=BACKGROUND)
    return pen


def cells(screen: str) -> Iterator[list[tuple[Pen, str]]]:
    pen = Pen()
    for line in screen.splitlines():
        row = []
        for codes, character in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
            if character:
                row.append((pen, character))
            else:
                pen = changed(pen, codes)
        yield row


def box(x: float, y: float, width: float, height: float, fill: str, opacity: float = 1) -> str:
    return f'<rect x="{x:g}" y="{y:g}" width="{width:g}" height="{height:g}" fill="{fill}" opacity="{opacity}"/>'


def shapes(pen: Pen, text: str, x: int, y: int) -> Iterator[str]:
    """Bars and rules are drawn, because fonts disagree about their size."""
    width = len(text) * WIDTH
    if pen.bg != BACKGROUND:
        yield box(x, y, width, HEIGHT, pen.bg)
    if pen.underlined:
        yield box(x, y + HEIGHT - 2, width, 1, pen.fg)
    if text[0] in LEVELS:
        height = round((HEIGHT - 3) * (LEVELS.index(text[0]) + 1) / 8)
        yield box(x, y + HEIGHT - 1 - height, width, height, pen.fg)
    elif text[0] == "░":
        yield box(x, y + 2, width, HEIGHT - 3, pen.fg, 0.35)
    elif text[0] == "─":
        yield box(x, y + HEIGHT // 2, width, 1, pen.fg)
    elif text[0] == "│":
        yield box(x + WIDTH // 2, y, 1, HEIGHT, pen.fg)
    elif text[0] != " ":
        places = " ".join(str(x + WIDTH * index) for index in range(len(text)))
        weight = ' font-weight="bold"' if pen.bold else ""
        yield f'<text x="{places}" y="{y + HEIGHT - 5}" fill="{pen.fg}"{weight}>{escape(text)}</text>'


def main() -> None:
    rows = list(cells(sys.stdin.read()))
    width, height = max(map(len, rows)) * WIDTH + 2 * MARGIN, len(rows) * HEIGHT + 2 * MARGIN
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"')
    print(' font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="15" shape-rendering="crispEdges">')
    print(f'<rect width="{width}" height="{height}" rx="8" fill="{BACKGROUND}"/>')
    for index, row in enumerate(rows):
        x = MARGIN
        for (pen, _), run in groupby(row, lambda cell: (cell[0], cell[1] in LEVELS + "░─│ " and cell[1])):
            text = "".join(character for _, character in run)
            print(*shapes(pen, text, x, MARGIN + index * HEIGHT), sep="", end="")
            x += len(text) * WIDTH
        print()
    print("</svg>")


if __name__ == "__main__":
    main()
