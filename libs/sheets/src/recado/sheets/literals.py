"""The parts of a number format that do not depend on the cell's value."""


def literal(token: str) -> str:
    if len(token) == 1:
        return token
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]  # The token is a currency sign and its locale.
    if token[0] in "[*":
        return ""  # A colour, a condition or a filler adds no text.
    if token[0] == "_":
        return " " if token[1] == " " else ""  # This padding only lines up a column.
    if token[0] == "\\":
        return token[1]
    return token.strip('"')
