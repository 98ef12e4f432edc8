// The sidebar: why the clip is queued, its labels, its recent history and the decision buttons.

/** @import { Commands } from "./commands.js" */
/** @import { Children } from "./dom.js" */
/** @import { LabelEditor } from "./label_editor.js" */
/** @import { LabelEntry } from "./labels.js" */
/** @import { AuditEvent, LabelVersion, Level, QueueSummary, View } from "./types.js" */

import { ACTION_TEXTS } from "./actions.js";
import { capitalize, createButton, createDiv, createElement } from "./dom.js";
import { LEVEL_KEYS, VERSION_KEYS } from "./keyboard.js";
import {
  deepEqual,
  formatFrameRange,
  getComparedVersions,
  sortNumbers,
  summarizeLevel,
} from "./labels.js";

const CONFLICT_MESSAGE =
  "Somebody saved this clip while you were working on it. Compare, then decide.";
const READ_ONLY_MESSAGE = "Only a reviewer who did not label this clip can change it.";

/**
 * @param {QueueSummary} queue
 * @param {Level[]} levels
 * @param {LabelEditor} editor
 * @param {Commands} commands
 */
export function renderPanel(queue, levels, editor, commands) {
  const { clip } = editor;
  const reasons = clip.draft?.is_stale ? [CONFLICT_MESSAGE, ...clip.reasons] : clip.reasons;
  const header = createElement(
    "header",
    {},
    createElement("b", { className: "clip-name", title: clip.name }, clip.name),
    createElement("span", { className: `badge ${clip.status}` }, clip.status_title),
    createElement("small", {}, formatQueue(queue)),
  );
  const body = createDiv(
    "panel-body",
    reasons.map((reason) => createElement("p", { className: "reason" }, reason)),
    renderVersionTable(getComparedVersions(clip), levels, commands),
    editor.selectedFrames.size > 0 && renderSelectionNotice(editor, commands),
    levels.map((level) => renderLevelField(level, editor, commands)),
    clip.accept_action && renderToolbar(levels, editor, commands),
    renderSuggestion(levels, editor, commands),
    editor.comment &&
      createElement("p", { className: "comment" }, `Your comment: ${editor.comment}`),
    clip.events.map(renderEvent),
  );
  return [header, body, renderDecisionButtons(editor, commands)];
}

/**
 * Render the page that replaces the clip at the end of a queue.
 * @param {View} view
 * @param {Commands} commands
 */
export function renderQueueEnd({ queue, other_queues: otherQueues }, commands) {
  const heading = queue.clip_count ? "You are at the end of" : "Nothing is left in";
  const queueButtons = [queue, ...otherQueues]
    .filter((summary) => summary.clip_count > 0)
    .map((summary) => createButton(formatQueue(summary), () => commands.openQueue(summary.name)));
  return createDiv(
    "queue-end",
    createElement("h3", {}, `${heading} “${queue.title}”`),
    createDiv("toolbar", queueButtons),
    createButton("Undo your last decision", () => commands.undoDecision(), { shortcut: "Z" }),
  );
}

/** @param {QueueSummary} queue */
function formatQueue(queue) {
  return `${queue.title}: ${queue.clip_count.toLocaleString("en")}`;
}

/**
 * @param {LabelEditor} editor
 * @param {Commands} commands
 */
function renderSelectionNotice(editor, commands) {
  return createElement(
    "p",
    { className: "selection-notice" },
    `Changes apply to ${formatFrameRange(sortNumbers(editor.selectedFrames))} only.`,
    createButton("All frames", () => commands.clearFrameSelection(), { shortcut: "0" }),
  );
}

/**
 * @param {LabelEntry} entry
 * @param {Children} [button]
 */
function renderChip({ kind, text, frameRange }, button) {
  const content = createElement(
    "span",
    {},
    text,
    frameRange && createElement("small", {}, frameRange),
  );
  return createElement("span", { className: `chip ${kind}` }, content, button);
}

/**
 * @param {Level} level
 * @param {LabelEditor} editor
 * @param {Commands} commands
 */
function renderLevelField(level, editor, commands) {
  const frameLabels = editor.labels[level.name];
  const canRemove = level.is_multi_label && editor.clip.accept_action !== null;
  const chips = summarizeLevel(level, frameLabels).map((entry) => {
    const { classIndex, text } = entry;
    if (!canRemove || classIndex === undefined) return renderChip(entry);
    const removeClass = () => commands.removeClass(level, classIndex);
    return renderChip(entry, createButton("×", removeClass, { title: `Remove ${text}` }));
  });
  const title = level.is_multi_label ? `${capitalize(level.name)}s` : capitalize(level.name);
  const shortcut = LEVEL_KEYS[level.name];
  const field = createDiv(
    `field ${level.name}`,
    createButton(title, () => commands.pickClasses(level.name), { shortcut }),
    createDiv("chips", chips),
  );
  field.classList.toggle("changed", !deepEqual(frameLabels, editor.clip.labels[level.name]));
  return field;
}

/**
 * @param {Level[]} levels
 * @param {LabelEditor} editor
 * @param {Commands} commands
 */
function renderToolbar(levels, editor, commands) {
  const [previousClip] = editor.clip.neighbors;
  const hasTriplets = levels.some((level) => level.name === "triplet");
  const canDiscard = editor.hasChangedLabels || editor.clip.draft?.is_stale;
  return createDiv(
    "toolbar",
    hasTriplets && createButton("No action", () => commands.clearTriplets(), { shortcut: "N" }),
    previousClip &&
      createButton("Copy clip before", () => commands.copyPreviousLabels(), { shortcut: "V" }),
    createButton("Comment", () => commands.editComment(), { shortcut: "M" }),
    canDiscard &&
      createButton("Discard my edits", () => commands.discardDraft(), { shortcut: "X" }),
  );
}

/**
 * @param {LabelVersion[]} versions
 * @param {Level[]} levels
 * @param {Commands} commands
 */
function renderVersionTable(versions, levels, commands) {
  if (!versions.length) return null;
  const headers = versions.map(({ title }, versionIndex) => {
    const applyVersion = () => commands.applyVersion(versionIndex);
    const shortcut = VERSION_KEYS[versionIndex];
    return createElement("th", {}, createButton(title, applyVersion, { shortcut }));
  });
  const headerRow = createElement("tr", {}, createElement("th"), headers);
  const rows = levels.map((level) => renderVersionRow(level, versions));
  return createElement("table", { className: "versions" }, headerRow, rows);
}

/**
 * Render one level of each version, or nothing if all versions agree on it.
 * @param {Level} level
 * @param {LabelVersion[]} versions
 */
function renderVersionRow(level, versions) {
  const summaries = versions.map(({ labels }) => summarizeLevel(level, labels[level.name]));
  if (summaries.every((summary) => deepEqual(summary, summaries[0]))) return null;
  // A third version is the imported one, which must not hide what the two raters agree on.
  const raterSummaries = summaries.slice(0, 2);
  /** @param {LabelEntry} entry */
  const renderEntry = (entry) => {
    const isAgreed = raterSummaries.every((summary) =>
      summary.some((raterEntry) => deepEqual(raterEntry, entry)),
    );
    return createDiv(isAgreed ? "" : "difference", renderChip(entry));
  };
  const levelCell = createElement("td", {}, createElement("small", {}, capitalize(level.name)));
  const cells = summaries.map((summary) => createElement("td", {}, summary.map(renderEntry)));
  return createElement("tr", {}, levelCell, cells);
}

/**
 * Render the model's suggestion for the levels at which it differs from the edited labels.
 * @param {Level[]} levels
 * @param {LabelEditor} editor
 * @param {Commands} commands
 */
function renderSuggestion(levels, editor, commands) {
  const { suggestion } = editor.clip;
  if (!suggestion) return null;
  const entries = levels.flatMap((level) => {
    const suggestedLabel = suggestion[level.name];
    const isEqual = editor.labels[level.name].every((label) => deepEqual(label, suggestedLabel));
    return suggestedLabel && !isEqual ? summarizeLevel(level, [suggestedLabel]) : [];
  });
  if (!entries.length)
    return createElement("p", {}, createElement("small", {}, "The model agrees."));
  const chips = entries.map((entry) => renderChip(entry));
  return createDiv(
    "field suggestion",
    createButton("Model", () => commands.applySuggestion(), { shortcut: "G" }),
    createDiv("chips", chips),
  );
}

/** @param {AuditEvent} event */
function renderEvent(event) {
  const timestamp = event.created_at.slice(0, "YYYY-MM-DD HH:MM".length);
  const description = event.comment ? `${event.action}: ${event.comment}` : event.action;
  return createElement("small", {}, `${timestamp} UTC · ${event.user_name} · ${description}`);
}

/**
 * @param {LabelEditor} editor
 * @param {Commands} commands
 */
function renderDecisionButtons({ clip, hasChangedLabels }, commands) {
  const action =
    clip.accept_action === "confirm" && hasChangedLabels ? "amend" : clip.accept_action;
  const acceptButton = action
    ? createButton(ACTION_TEXTS[action].buttonText, () => commands.acceptClip(), {
        shortcut: "A",
        className: "primary",
      })
    : createElement("small", { className: "primary" }, READ_ONLY_MESSAGE);
  return createElement(
    "footer",
    {},
    acceptButton,
    action && createButton("Unsure", () => commands.markUnsure(), { shortcut: "U" }),
    clip.can_return && createButton("Return", () => commands.returnClip(), { shortcut: "B" }),
    createButton("Out of body", () => commands.hideClip(), { shortcut: "O" }),
    createDiv("row-break"),
    createButton("Back", () => commands.showPreviousClip(), { shortcut: "←" }),
    createButton("Skip", () => commands.showNextClip(), { shortcut: "→" }),
    createButton("Undo", () => commands.undoDecision(), { shortcut: "Z" }),
    createButton("Keys", () => commands.showShortcuts(), { shortcut: "?" }),
  );
}
