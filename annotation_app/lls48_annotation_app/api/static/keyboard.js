// Keyboard shortcuts, and the dialog that lists them.

/** @import { Commands } from "./commands.js" */
/** @import { ClipScreen } from "./screen.js" */

import { createDiv, createElement, openDialog } from "./dom.js";

/** @type {Record<string, string>} */
export const LEVEL_KEYS = { step: "S", task: "K", triplet: "T", phase: "P" };
export const VERSION_KEYS = ["Q", "W", "E"];
const FRAME_KEYS = [..."123456789"];

/**
 * @typedef {object} Shortcut
 * @property {string[]} keys
 * @property {string[]} [displayedKeys] Replaces `keys` in the dialog.
 * @property {string} description
 * @property {(commands: Commands, keyIndex: number) => unknown} run
 */

/** @type {Shortcut[]} */
const SHORTCUTS = [
  {
    keys: ["A"],
    description: "Accept the labels as they are shown, and go on",
    run: (commands) => commands.acceptClip(),
  },
  {
    keys: ["U"],
    description: "Unsure: leave the clip to a reviewer",
    run: (commands) => commands.markUnsure(),
  },
  {
    keys: ["B"],
    description: "Return it to its labeller, with a comment",
    run: (commands) => commands.returnClip(),
  },
  {
    keys: ["O"],
    description: "Out of body: hide it from everyone, and from exports",
    run: (commands) => commands.hideClip(),
  },
  {
    keys: ["Z"],
    description: "Undo your last decision",
    run: (commands) => commands.undoDecision(),
  },
  { keys: ["→"], description: "Skip to the next clip", run: (commands) => commands.showNextClip() },
  {
    keys: ["←"],
    description: "Back to the last clip",
    run: (commands) => commands.showPreviousClip(),
  },
  {
    keys: Object.values(LEVEL_KEYS),
    description: "Choose the step, task, triplets or phase",
    run: (commands, keyIndex) => commands.pickClasses(Object.keys(LEVEL_KEYS)[keyIndex]),
  },
  { keys: ["N"], description: "No action", run: (commands) => commands.clearTriplets() },
  {
    keys: ["V"],
    description: "Copy the labels of the clip before",
    run: (commands) => commands.copyPreviousLabels(),
  },
  {
    keys: VERSION_KEYS,
    description: "Take one of the versions shown side by side",
    run: (commands, keyIndex) => commands.applyVersion(keyIndex),
  },
  {
    keys: ["G"],
    description: "Take the model's suggestion",
    run: (commands) => commands.applySuggestion(),
  },
  { keys: ["M"], description: "Write a comment", run: (commands) => commands.editComment() },
  { keys: ["X"], description: "Discard your edits", run: (commands) => commands.discardDraft() },
  {
    keys: FRAME_KEYS,
    displayedKeys: ["1…9"],
    description: "Change single frames only",
    run: (commands, keyIndex) => commands.toggleFrameSelection(keyIndex),
  },
  {
    keys: ["0"],
    description: "Change all frames again",
    run: (commands) => commands.clearFrameSelection(),
  },
  { keys: ["Space"], description: "Pause or play", run: (commands) => commands.togglePlayback() },
  { keys: ["F"], description: "Zoom to full resolution", run: (commands) => commands.zoomFrame() },
  {
    keys: ["L"],
    description: "Play the video itself, where there is one",
    run: (commands) => commands.playVideo(),
  },
  { keys: ["?"], description: "This list", run: (commands) => commands.showShortcuts() },
];

/** @type {Record<string, string | undefined>} */
const SPECIAL_KEY_NAMES = { ArrowRight: "→", ArrowLeft: "←", " ": "Space" };

/**
 * Return the key's character or, on a non-Latin layout, the name of the physical key.
 * @param {KeyboardEvent} event
 */
function getKeyName({ key, code }) {
  if (/^[a-z0-9?]$/i.test(key)) return key.toUpperCase();
  return SPECIAL_KEY_NAMES[key] ?? code.match(/^(?:Key|Digit)(.)$/)?.[1];
}

/**
 * @param {KeyboardEvent} event
 * @param {ClipScreen} screen
 */
export function handleKeyDown(event, { root, commands }) {
  if (!root.isConnected || root.querySelector("dialog")) return;
  const keyName = getKeyName(event);
  if (!keyName || event.ctrlKey || event.metaKey || event.altKey) return;
  const isControlFocused = event.target instanceof Element && event.target.closest("a, button");
  if (keyName === "Space" && isControlFocused) return;
  // Unassigned letters are consumed too, since Streamlit reruns on R.
  event.stopPropagation();
  event.preventDefault();
  if (event.repeat) return;
  const shortcut = SHORTCUTS.find(({ keys }) => keys.includes(keyName));
  shortcut?.run(commands, shortcut.keys.indexOf(keyName));
}

/** @param {HTMLElement} root */
export function openShortcutsDialog(root) {
  const rows = SHORTCUTS.map(({ keys, displayedKeys = keys, description }) => {
    const keyElements = displayedKeys.map((key) => createElement("kbd", {}, key));
    return [createElement("dt", {}, keyElements), createElement("dd", {}, description)];
  });
  return openDialog(root, "shortcuts", () =>
    createDiv("", createElement("dl", {}, rows), createElement("small", {}, "Esc closes.")),
  );
}
