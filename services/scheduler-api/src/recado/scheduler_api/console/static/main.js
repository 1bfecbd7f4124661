import { App } from "./app.js";
import { html, render } from "./core/preact.js";
import { locale } from "./core/words.js";

document.documentElement.lang = locale;
render(html`<${App} />`, document.querySelector("#app"));
