const STATES = {
  open: "Connected",
  connecting: "Reconnecting",
  close: "Logged out",
  stale_open: "Says open, but sends fail",
  never_connected: "Never paired",
  missing: "Not loaded",
  unknown: "Unknown to the gateway",
};
const cards = new Map();
const search = document.querySelector("#search");

function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function setText(node, text) {
  if (node.textContent !== text) node.textContent = text; // Or a screen reader repeats it.
}

const short = (jid) => jid.replace("@s.whatsapp.net", "");

async function order(card, path, body) {
  const done = await fetch(`sim/${path}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  }).then((response) => response.ok, () => false);
  setText(card.querySelector(".problem"), done ? "" : "The gateway did not take that. Try again.");
  return done;
}

function createCard(instance) {
  const card = document.querySelector("#phone").content.firstElementChild.cloneNode(true);
  const form = card.querySelector("form");
  const toggle = card.querySelector("[role=switch]");
  card.querySelector("h2").textContent = instance;
  card.querySelector(".thread").ariaLabel = `Messages of ${instance}`;
  toggle.ariaLabel = `${instance} connected`;
  toggle.onchange = () => order(card, "state", { instance, state: toggle.checked ? "open" : "close" });
  card.querySelector(".scan").onclick = async () => {
    if (await order(card, "scan", { instance })) toggle.focus(); // The button is about to go.
  };
  form.elements.number.oninput = () => (form.dataset.chosen = "yes");
  form.onsubmit = async (event) => {
    event.preventDefault();
    const { number, text } = form.elements;
    if (await order(card, "inbound", { instance, number: number.value, text: text.value })) text.value = "";
  };
  document.querySelector("#phones").append(card);
  cards.set(instance, card);
  return card;
}

function reason(call) {
  if (call.error_code !== null) return `error ${call.error_code}`;
  return call.fault ?? (call.status ? `HTTP ${call.status}` : "no answer");
}

function stateOf(phone) {
  if (phone.cloud) return `Cloud API · ${phone.state === "open" ? "Connected" : "Disconnected"}`;
  return phone.pairing ? "Waiting for a scan" : STATES[phone.state];
}

function callEntry(call) {
  const media = call.media && `${call.template ? "header" : call.type}: ${call.media.file_name ?? call.media.url ?? `${call.media.size} bytes`}`;
  return {
    key: `${call.cursor}/${call.began_at}`,
    kind: call.received ? "out" : "out refused",
    who: call.number ? `To ${short(call.jid ?? call.number)}` : "Refused call",
    at: call.began_at,
    text: call.text,
    notes: [
      call.template && `Template ${call.template.name} (${call.template.language})`,
      media,
      call.quoted_id && "Quotes an earlier message",
      !call.received && `Not received (${reason(call)})`,
    ].filter(Boolean),
  };
}

function replyEntry(reply) {
  const { gateway_id: key, text, at } = reply;
  // A reply's time is in whole seconds: place it after the sends of the same second.
  return { key, kind: "in", who: `From ${short(reply.jid)}`, at: at + 0.999, text, notes: [] };
}

function bubble(entry) {
  const node = element("article", `bubble ${entry.kind}`);
  const time = new Date(entry.at * 1000).toLocaleTimeString();
  node.dataset.key = entry.key;
  node.append(element("p", "meta", `${entry.who} · ${time}`), element("p", "text", entry.text));
  node.append(...entry.notes.map((note) => element("p", "meta note", note)));
  return node;
}

// Only adds and removes, so that a selection or a scroll position survives each refresh.
function showThread(thread, entries) {
  const atEnd = thread.scrollHeight - thread.scrollTop - thread.clientHeight < 40;
  const stale = new Map([...thread.children].map((node) => [node.dataset.key, node]));
  for (const entry of entries) if (!stale.delete(entry.key)) thread.append(bubble(entry));
  for (const node of stale.values()) node.remove();
  if (atEnd) thread.scrollTop = thread.scrollHeight;
}

function showPhone(phone) {
  const card = cards.get(phone.name) ?? createCard(phone.name);
  const form = card.querySelector("form");
  const last = phone.calls.findLast((call) => call.received);
  card.dataset.state = phone.state;
  card.querySelector("[role=switch]").checked = phone.state === "open";
  card.querySelector(".scan").hidden = !phone.pairing;
  setText(card.querySelector(".summary"), `${stateOf(phone)} · ${phone.received} received`);
  const inUse = form.dataset.chosen || form.elements.text.value || document.activeElement === form.elements.number;
  if (last && !inUse) form.elements.number.value = short(last.jid);
  const entries = [...phone.calls.map(callEntry), ...phone.replies.map(replyEntry)];
  showThread(card.querySelector(".thread"), entries.sort((a, b) => a.at - b.at));
}

async function refresh() {
  const response = await fetch(`sim/phones?${new URLSearchParams({ search: search.value })}`);
  const { total, phones } = await response.json();
  for (const [name, card] of cards) {
    if (!phones.some((phone) => phone.name === name)) {
      card.remove();
      cards.delete(name);
    }
  }
  phones.forEach(showPhone);
  if (total > phones.length) return `Showing ${phones.length} of ${total} instances. Search for the others.`;
  if (total) return "";
  return search.value ? "No instance has that name." : "No instance yet. One appears when recado first uses it.";
}

for (;;) {
  const notice = await refresh().catch(() => "The gateway is not answering. Trying again.");
  setText(document.querySelector("#notice"), notice);
  await new Promise((resolve) => setTimeout(resolve, 700));
}
