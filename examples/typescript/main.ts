// Schedules a chat on ticket 1, and waits for the signed webhook that says it was sent.
// Usage: RECADO_API_URL=... RECADO_TOKEN=... npm start

import { randomUUID } from "node:crypto";
import { on, once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import createClient from "openapi-fetch";
import { Webhook } from "standardwebhooks";
import type { components, paths } from "./recado.js";

type CloudEvent = components["schemas"]["CloudEvent"];

const recado = createClient<paths>({
  baseUrl: process.env.RECADO_API_URL,
  headers: { Authorization: `Bearer ${process.env.RECADO_TOKEN}` },
});

const server = createServer().listen(0, "127.0.0.1");
const deliveries = on(server, "request");
await once(server, "listening");
const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

const endpoint = await recado.POST("/api/v1/webhook-endpoints", {
  body: { url, events: ["MessageSent", "SendFailed", "MessageCancelled"] },
});
if (endpoint.error) throw new Error(endpoint.error.detail);
const { id, secret } = endpoint.data.data;
console.log(`Listening on ${url}`);

try {
  const reference = randomUUID();
  const { data, error } = await recado.POST("/api/v1/scheduled-messages/create", {
    params: { header: { "Idempotency-Key": reference } },
    body: {
      ticketId: "1",
      body: "Hello from TypeScript",
      scheduledAt: new Date(Date.now() + 3000).toISOString(),
      reference,
    },
  });
  if (error) throw new Error(error.detail);
  console.log(`Scheduled ${data.data._id}`);

  for await (const [request, response] of deliveries) {
    let event: CloudEvent;
    try {
      // The signature is of the body's own bytes, so nothing may parse them first.
      event = new Webhook(secret).verify(await buffer(request), request.headers) as CloudEvent;
    } catch {
      response.writeHead(401).end();
      continue;
    }
    response.writeHead(204).end();
    if (event.data.reference === reference) {
      console.log(`Verified ${event.type}`);
      break;
    }
  }
} finally {
  await recado.DELETE("/api/v1/webhook-endpoints/{id}", { params: { path: { id } } });
  server.close().closeAllConnections();
}
