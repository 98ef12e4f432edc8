// Mount the clip screen in the element that Streamlit provides.

import { createElement } from "./dom.js";
import { handleKeyDown } from "./keyboard.js";
import { ClipScreen } from "./screen.js";

const stylesheetLoaded = new Promise((resolve) => {
  const href = new URL("screen.css", import.meta.url).href;
  document.head.append(createElement("link", { rel: "stylesheet", href, onload: resolve }));
});

/** @type {ClipScreen | undefined} */
let screen;

addEventListener("keydown", (event) => screen && handleKeyDown(event, screen), { capture: true });

/**
 * Mount the screen once per element. Streamlit calls this at every rerun.
 * @param {HTMLElement} root
 */
export async function mountClipScreen(root) {
  if (screen?.root === root) return;
  screen = new ClipScreen(root);
  const query = new URLSearchParams(location.search);
  // Remove the query string, so that a reload resumes at the cursor that the server has saved.
  history.replaceState(history.state, "", location.pathname);
  await stylesheetLoaded;
  screen.start(query.get("queue"), Number(query.get("clip")) || null);
}
