"""How poselets and numbers are written."""


def poselet_name(index: int) -> str:
    return f"Poselet {index + 1}"


def signed(value: float, digits: int = 2) -> str:
    return with_minus(f"{value:+z,.{digits}f}")


def with_minus(text: str) -> str:
    """A minus sign in place of each hyphen."""
    return text.replace("-", "−")


def share(value: float) -> str:
    """A score from 0 to 1, with a third digit where it is small."""
    return f"{value:.3f}" if value < 0.0995 else f"{value:.2f}"
