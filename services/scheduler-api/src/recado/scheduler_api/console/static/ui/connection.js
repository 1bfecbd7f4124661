import { html } from "../core/preact.js";
import { t } from "../core/words.js";
import { Badge } from "./page.js";

const TONES = { open: "good", closed: "bad", unreachable: "bad" };

export const ConnectionBadge = ({ state }) => html`<${Badge} tone=${TONES[state]}>${t(`connection.${state}`)}<//>`;
