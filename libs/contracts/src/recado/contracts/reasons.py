"""Which of its causes a refusal has, where its code covers several. `params` has the figures."""

from typing import Literal

from .lists import ListReason

RequestReason = Literal["unknownField"]
Reason = Literal[RequestReason, ListReason]
Params = dict[str, str | int | float | list[str]]
