"""The colours of every picture, and how long text is cut to fit one."""

# From Okabe and Ito's palette, whose colours stay distinct under colour blindness.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
SERIES = (BLUE, ORANGE, GREEN, RED, "#cc79a7", "#56b4e9", "#000000")
INK, MUTED, FAINT = "#1f2933", "#66707a", "#e4e7eb"
PALE_BLUE, PALE_ORANGE, PALE_GREY = "#e1f0f9", "#fdf1d8", "#f4f5f7"


def shortened(text: object, limit: int) -> str:
    """One printable line of at most `limit` characters. The ends of a name say the most."""
    line = "".join(letter if letter.isprintable() else " " for letter in str(text))
    if len(line) <= limit:
        return line
    return f"{line[: limit // 2]}…{line[len(line) - (limit - 1) // 2 :]}"
