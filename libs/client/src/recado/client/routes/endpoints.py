"""Webhook endpoints. No write here takes a key, so none is repeated once it may have arrived."""

from ...contracts.answers import Results
from ...contracts.endpoints import (
    Delivery,
    EndpointChanges,
    EndpointInput,
    EndpointRecord,
    EndpointWithSecret,
    SampleSent,
)
from ..calls import Calls, escaped

_PATH = "/webhook-endpoints"


class EndpointRoutes(Calls):
    async def create_endpoint(self, endpoint: EndpointInput) -> EndpointWithSecret:
        """After `Unavailable`, look for it in `endpoints`, and rotate its secret if it is there."""
        return await self.call("POST", _PATH, EndpointWithSecret, endpoint)

    async def endpoints(self) -> list[EndpointRecord]:
        return (await self.call("GET", _PATH, Results[EndpointRecord])).results

    async def endpoint(self, id: str) -> EndpointRecord:
        return await self.call("GET", f"{_PATH}/{escaped(id)}", EndpointRecord)

    async def change_endpoint(self, id: str, changes: EndpointChanges) -> EndpointRecord:
        return await self.call("PATCH", f"{_PATH}/{escaped(id)}", EndpointRecord, changes)

    async def delete_endpoint(self, id: str) -> EndpointRecord:
        return await self.call("DELETE", f"{_PATH}/{escaped(id)}", EndpointRecord)

    async def rotate_endpoint(self, id: str) -> EndpointWithSecret:
        """Gives a new secret. For a day, deliveries are signed with the earlier one too."""
        return await self.call("POST", f"{_PATH}/{escaped(id)}/rotate", EndpointWithSecret)

    async def test_endpoint(self, id: str) -> str:
        """Has a sample event delivered, and gives its id."""
        return (await self.call("POST", f"{_PATH}/{escaped(id)}/test", SampleSent)).event_id

    async def deliveries(
        self, id: str, *, succeeded: bool | None = None, limit: int = 100
    ) -> list[Delivery]:
        """The endpoint's latest attempts, newest first."""
        path, shape = f"{_PATH}/{escaped(id)}/deliveries", Results[Delivery]
        return (await self.call("GET", path, shape, succeeded=succeeded, limit=limit)).results
