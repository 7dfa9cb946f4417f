"""Units as people write them, rewritten as Pint reads them."""


def normalise(text: str) -> str:
    return text.strip()
