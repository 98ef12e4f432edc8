// DOM helpers. Strings always become text nodes, so user input is never parsed as HTML.

/** @typedef {Node | string | false | 0 | null | undefined | Children[]} Children Falsy is skipped. */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {Children[]} children
 */
export function createElement(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  setChildren(element, children);
  return element;
}

/**
 * @param {string} className
 * @param {Children[]} children
 */
export function createDiv(className, ...children) {
  return createElement("div", { className }, children);
}

/**
 * @param {Element} element
 * @param {Children[]} children
 */
export function setChildren(element, ...children) {
  element.replaceChildren(...flattenChildren(children));
}

/**
 * @param {Children} children
 * @returns {(Node | string)[]}
 */
function flattenChildren(children) {
  if (Array.isArray(children)) return children.flatMap(flattenChildren);
  return children ? [children] : [];
}

/**
 * Create a button that does not take focus on click, so that Space or Enter cannot repeat it.
 * @param {Children} content
 * @param {() => unknown} onClick
 * @param {{shortcut?: string, className?: string, title?: string}} options
 */
export function createButton(content, onClick, { shortcut, ...properties } = {}) {
  const button = createElement(
    "button",
    { type: "button", ...properties },
    shortcut && createElement("kbd", {}, shortcut),
    content,
  );
  button.onclick = () => void onClick();
  button.onmousedown = (event) => event.preventDefault();
  return button;
}

/**
 * Open a modal dialog.
 * @template Result
 * @param {HTMLElement} root
 * @param {string} className
 * @param {(close: (result?: Result) => void) => Children} renderContent
 * @returns {Promise<Result | undefined>} The argument of `close`, or `undefined` if dismissed.
 */
export function openDialog(root, className, renderContent) {
  return new Promise((resolve) => {
    const dialog = createElement("dialog", { className });
    /** @param {Result} [result] */
    const close = (result) => {
      dialog.remove();
      resolve(result);
    };
    setChildren(dialog, renderContent(close));
    // "close" fires one animation frame after Escape, and keys pressed until then would be lost.
    dialog.oncancel = () => close();
    dialog.onclose = () => close();
    dialog.onmousedown = (event) => {
      if (event.target === dialog) close();
    };
    dialog.onkeydown = (event) => event.stopPropagation(); // Blocks Streamlit's shortcuts.
    root.append(dialog);
    dialog.showModal();
  });
}

/** @param {KeyboardEvent} event */
export function isEnterKey(event) {
  return event.key === "Enter" && !event.isComposing && !event.repeat;
}

/** @param {string} text */
export function capitalize(text) {
  return text[0].toUpperCase() + text.slice(1);
}
