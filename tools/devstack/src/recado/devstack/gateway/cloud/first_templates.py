"""The templates that each business account starts with."""

from recado.devstack.gateway.cloud.orders import NewTemplate
from recado.devstack.gateway.world import Json


def first_templates(business: str) -> list[NewTemplate]:
    track = {
        "type": "URL",
        "text": "Acompanhar",
        "url": "https://shop.example/pedidos/{{1}}",
        "example": ["https://shop.example/pedidos/A17"],
    }
    order_header = {
        "type": "HEADER",
        "format": "TEXT",
        "text": "Pedido {{1}}",
        "example": {"header_text": ["A17"]},
    }
    return [
        NewTemplate(business, "hello_world", [_body("Hello from our shop.")], "en_US"),
        NewTemplate(
            business, "follow_up", [_body("Olá! Temos uma mensagem para você. Podemos conversar?")]
        ),
        NewTemplate(
            business,
            "order_update",
            [_body("Olá {{1}}, seu pedido {{2}} foi enviado.", "Ana", "A17")],
        ),
        NewTemplate(
            business,
            "order_update",
            [_body("Hello {{1}}, your order {{2}} has shipped.", "Ana", "A17")],
            "en_US",
        ),
        NewTemplate(
            business,
            "appointment_reminder",
            [
                _body(
                    "Olá {{first_name}}, seu horário é {{time}}. Confirma?",
                    first_name="Ana",
                    time="14:30",
                ),
                _buttons(_quick_reply("Confirmar"), _quick_reply("Remarcar")),
            ],
        ),
        NewTemplate(
            business,
            "order_tracking",
            [
                order_header,
                _body("Olá {{1}}, seu pedido está a caminho.", "Ana"),
                {"type": "FOOTER", "text": "Obrigado pela compra"},
                _buttons(_quick_reply("Falar com a loja"), track),
            ],
        ),
        NewTemplate(
            business,
            "invoice",
            [_media_header("DOCUMENT"), _body("Sua fatura de {{1}} está em anexo.", "maio")],
        ),
        NewTemplate(
            business,
            "promotion",
            [
                _body("Olá {{1}}, temos novidades para você.", "Ana"),
                _buttons(_quick_reply("Parar promoções")),
            ],
            category="MARKETING",
        ),
        NewTemplate(
            business,
            "photo_offer",
            [_media_header("IMAGE"), _body("Olá {{1}}, veja a oferta da semana.", "Ana")],
            category="MARKETING",
        ),
        NewTemplate(
            business,
            "coupon",
            [
                _body("Ganhe {{1}} de desconto com este cupom.", "10%"),
                _buttons({"type": "COPY_CODE", "text": "Copiar código", "example": ["DEZ"]}),
            ],
            category="MARKETING",
        ),
        NewTemplate(
            business,
            "new_collection",
            [_body("Olá {{1}}, a nova coleção chegou.", "Ana")],
            category="MARKETING",
            status="PENDING",
        ),
    ]


def _body(text: str, *positional: str, **named: str) -> Json:
    body: Json = {"type": "BODY", "text": text}
    if positional:
        body["example"] = {"body_text": [list(positional)]}
    if named:
        examples = [{"param_name": name, "example": value} for name, value in named.items()]
        body["example"] = {"body_text_named_params": examples}
    return body


def _media_header(kind: str) -> Json:
    example = {"header_handle": ["https://shop.example/sample"]}
    return {"type": "HEADER", "format": kind, "example": example}


def _buttons(*buttons: Json) -> Json:
    return {"type": "BUTTONS", "buttons": list(buttons)}


def _quick_reply(text: str) -> Json:
    return {"type": "QUICK_REPLY", "text": text}
