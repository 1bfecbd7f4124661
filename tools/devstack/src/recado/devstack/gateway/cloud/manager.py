"""What an owner does in Meta's own pages, and what Meta's reviewers decide."""

from recado.devstack.gateway.cloud import orders
from recado.devstack.gateway.cloud.businesses import (
    Business,
    Businesses,
    CloudNumber,
    new_object_id,
)
from recado.devstack.gateway.cloud.first_templates import first_templates
from recado.devstack.gateway.cloud.templates import Template
from recado.devstack.gateway.cloud.webhooks import CloudWebhooks
from recado.devstack.gateway.world import World


class Manager:
    def __init__(self, world: World, businesses: Businesses, webhooks: CloudWebhooks) -> None:
        self._world = world
        self._businesses = businesses
        self._webhooks = webhooks

    async def change(self, order: orders.BusinessChange) -> orders.BusinessView:
        if order.webhook_url:
            await self._webhooks.verify(order.webhook_url, order.verify_token or "")
        business = self._businesses.accounts.get(order.business_account_id) or self._create(order)
        business.access_token = order.access_token or business.access_token
        business.app_secret = order.app_secret or business.app_secret
        if order.webhook_url:
            business.webhook_url, business.subscribed = order.webhook_url, True
        if order.subscribed is not None:
            business.subscribed = order.subscribed
        for number_id in order.numbers:
            self._add_number(business, number_id)
        numbers = {number.id: number.digits for number in self._businesses.numbers_of(business)}
        return orders.BusinessView(
            business.id, numbers, business.subscribed, business.webhook_url, business.override_url
        )

    def add_template(self, order: orders.NewTemplate) -> None:
        templates = self._business(order.business_account_id).templates
        templates[order.name, order.language] = Template(
            new_object_id(),
            order.name,
            order.language,
            order.category,
            order.status,
            order.components,
        )

    def review(self, order: orders.Review) -> None:
        business = self._business(order.business_account_id)
        templates = [
            template
            for template in business.templates.values()
            if template.name == order.name and order.language in (None, template.language)
        ]
        if not templates:
            raise ValueError("This business account has no such template.")
        separator = "-" if order.hyphenated else "_"
        for template in templates:
            if order.status not in ("FLAGGED", "LOCKED"):
                template.status = "APPROVED" if order.status == "REINSTATED" else order.status
            value = {
                "event": order.status,
                "message_template_id": int(template.id),
                "message_template_name": template.name,
                "message_template_language": template.language.replace("_", separator),
                "message_template_category": template.category,
                "reason": order.reason,
            }
            if order.webhook:
                self._webhooks.emit(business, "message_template_status_update", value)

    def announce(self, order: orders.AccountUpdate) -> None:
        business = self._business(order.business_account_id)
        self._webhooks.emit(business, "account_update", {"event": order.event, **order.details})

    def _create(self, order: orders.BusinessChange) -> Business:
        if not (order.access_token and order.app_secret):
            raise ValueError("A new business account needs `access_token` and `app_secret`.")
        business = Business(order.business_account_id, order.access_token, order.app_secret)
        self._businesses.accounts[business.id] = business
        for template in first_templates(business.id):
            self.add_template(template)
        return business

    def _add_number(self, business: Business, number_id: str) -> None:
        instance = self._world.instance(number_id)
        # A send that came before the number existed has left it unknown.
        if instance.business_account_id is None and instance.state == "unknown":
            instance.state = "open"
        instance.business_account_id = business.id
        number = self._businesses.numbers.setdefault(number_id, CloudNumber(instance, business))
        number.business = business

    def _business(self, business_id: str) -> Business:
        if business_id not in self._businesses.accounts:
            raise ValueError("No business account has that id.")
        return self._businesses.accounts[business_id]
