"""Draws token ratios as bars, in groups."""

from html import escape

WIDTH, LEFT, TOP, ROW, GAP = 720, 200, 58, 21, 16


def drawn(groups: dict[str, dict[str, float]]) -> str:
    """The first bar of each group is ours."""
    scale = (WIDTH - LEFT - 60) / max(1.0, *(ratio for bars in groups.values() for ratio in bars.values()))
    shapes, y = [], TOP
    for label, bars in groups.items():
        shapes.append(f'<text x="16" y="{y + 14}" font-weight="600">{escape(label)}</text>')
        for place, (name, ratio) in enumerate(bars.items()):
            width, colour = round(ratio * scale), "#aab6bc" if place else "#0f766e"
            shapes += [
                f'<text x="{LEFT - 8}" y="{y + 14}" text-anchor="end">{escape(name)}</text>',
                f'<rect x="{LEFT}" y="{y + 2}" width="{width}" height="{ROW - 4}" rx="2" fill="{colour}"/>',
                f'<text x="{LEFT + width - 6}" y="{y + 15}" text-anchor="end" fill="{"#182024" if place else "#fff"}">{ratio:.2f}</text>',
            ]
            y += ROW
        y += GAP
    whole = LEFT + round(scale)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" viewBox="0 0 {WIDTH} {y}" font-family="system-ui, sans-serif" font-size="13" fill="#182024">',
            f'<rect width="{WIDTH}" height="{y}" rx="8" fill="#fff"/>',
            '<text x="16" y="26" font-size="15" font-weight="600">Tokens over those of minified JSON (o200k); fewer is better</text>',
            f'<path d="M{whole} {TOP - 6}V{y - GAP + 4}" stroke="#56646b" stroke-dasharray="3 3"/>',
            f'<text x="{whole}" y="{TOP - 10}" text-anchor="middle" fill="#56646b">JSON</text>',
            *shapes,
            "</svg>\n",
        ]
    )
