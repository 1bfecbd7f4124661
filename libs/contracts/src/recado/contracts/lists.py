"""The codes of what can be wrong with a list of recipients, or with one number."""

from typing import Literal

ListReason = Literal["tooManyRecipients"]
