"""The fonts and the colour that a page’s style sheet is given."""

import base64

from markupsafe import Markup

from auditkit.resources import bundled
from auditkit.results.governance import Presentation

# Under a name of its own, so that no Inter that the machine has can stand in for it.
FONTS = (
    ("BundledInter", 400, "Inter-Regular.otf"),
    ("BundledInter", 600, "Inter-SemiBold.otf"),
    ("Newsreader", 500, "Newsreader-Medium.ttf"),
)


def font_faces(presentation: Presentation) -> list[Markup]:
    folder = bundled("templates") / "fonts"
    fonts = [
        (family, weight, base64.b64encode((folder / name).read_bytes()).decode()) for family, weight, name in FONTS
    ]
    fonts += [("Own", 400, presentation.font)] if presentation.font else []
    rule = Markup("@font-face { font-family: %s; font-weight: %d; src: url(data:font/sfnt;base64,%s); }")
    return [rule % font for font in fonts]


def legible(colour: str) -> str:
    """The colour, darkened until text in it has a contrast of 4.5 against white, as WCAG asks."""
    channels = list(bytes.fromhex(colour[1:]))

    def luminance() -> float:
        linear = (c / 3294.6 if c <= 10 else ((c / 255 + 0.055) / 1.055) ** 2.4 for c in channels)
        return float(sum(share * c for share, c in zip((0.2126, 0.7152, 0.0722), linear, strict=True)))

    while 1.05 / (luminance() + 0.05) < 4.6:
        channels = [int(c * 0.95) for c in channels]
    return f"#{bytes(channels).hex()}"
