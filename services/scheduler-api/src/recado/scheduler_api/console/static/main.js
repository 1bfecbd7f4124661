import { App } from "./app.js";
import { loadDrafts } from "./core/drafts.js";
import { html, render } from "./core/preact.js";
import { locale } from "./core/words.js";
import { keepFocus } from "./ui/focus.js";
import { Guard } from "./ui/guard.js";
import { Doorstep } from "./ui/shell.js";

document.documentElement.lang = locale;
await loadDrafts().catch(console.error);
keepFocus();
document.querySelector(".stalled").remove();
render(html`<${Guard} frame=${(notice) => html`<${Doorstep}>${notice}<//>`}><${App} /><//>`, document.querySelector("#app"));
