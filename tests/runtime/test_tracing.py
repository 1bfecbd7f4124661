import asyncio
import subprocess
import sys

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as LocalServer
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from recado.runtime.tracing import span, tracing

TRACE_ID = "4bf92f3577b34da6a3ce929d0e0e4736"


def test_without_a_collector_the_opentelemetry_sdk_is_never_imported():
    program = (
        "import sys, recado.runtime.service, recado.runtime.kafka\n"
        "from recado.runtime.tracing import span, tracing\n"
        "with tracing('test', None), span('send') as parent:\n"
        "    print(parent, 'opentelemetry.sdk' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "None False\n"


@pytest.mark.parametrize("standard_variable", [False, True])
async def test_spans_follow_a_valid_parent_and_quote_no_exception(monkeypatch, standard_variable):
    exports = []

    async def collect(request):
        exports.append(await request.read())
        return web.Response()

    def trace(endpoint):
        with tracing("test", endpoint):
            with span("child", f"00-{TRACE_ID}-00f067aa0ba902b7-01", absent=None) as child:
                assert TRACE_ID in child
            with pytest.raises(ValueError, match="Dear"), span("orphan", "nonsense"):
                raise ValueError("Dear customer")

    app = web.Application()
    app.router.add_post("/v1/traces", collect)
    async with LocalServer(app) as collector:
        url = str(collector.make_url(""))
        if standard_variable:
            monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", url)
        await asyncio.to_thread(trace, None if standard_variable else url)

    (export,) = exports
    child, orphan = (
        ExportTraceServiceRequest.FromString(export).resource_spans[0].scope_spans[0].spans
    )
    assert child.trace_id.hex() == TRACE_ID
    assert (orphan.parent_span_id, orphan.status.code) == (b"", orphan.status.STATUS_CODE_ERROR)
    assert b"Dear customer" not in export
