// The Streamlit component's entry point. clip.py inlines it, so it has no static imports.

/** @param {{parentElement: HTMLElement}} component */
export default function loadClipScreen({ parentElement }) {
  const root = parentElement.querySelector(".clip-screen");
  const moduleUrl = new URL("/clip-screen/main.js", location.href);
  import(moduleUrl.href).then((module) => module.mountClipScreen(root));
}
