// Pure functions on labels.

/** @import { Clip, FrameLabel, LabelVersion, Level } from "./types.js" */

/**
 * @typedef {object} LabelEntry One line of a level's summary.
 * @property {"class" | "empty" | "missing"} kind
 * @property {number} [classIndex] Set if `kind` is "class".
 * @property {string} text
 * @property {string} frameRange The frames that it applies to, or "" for all frames.
 */

/**
 * Compare two JSON values.
 * @param {unknown} first
 * @param {unknown} second
 */
export function deepEqual(first, second) {
  return JSON.stringify(first) === JSON.stringify(second);
}

/** @param {Iterable<number>} numbers */
export function sortNumbers(numbers) {
  return [...numbers].sort((first, second) => first - second);
}

/**
 * Return the distinct class indices of all frames, in order of first occurrence.
 * @param {FrameLabel[]} frameLabels
 */
export function getClassIndices(frameLabels) {
  return [...new Set(frameLabels.flatMap((label) => label ?? []))];
}

/**
 * Format sorted frame indices, counting from 1: `frame 3` or `frames 1–2, 5`.
 * @param {number[]} frameIndices
 */
export function formatFrameRange(frameIndices) {
  /** @type {{first: number, last: number}[]} */
  const ranges = [];
  for (const frameNumber of frameIndices.map((index) => index + 1)) {
    const lastRange = ranges.at(-1);
    if (lastRange?.last === frameNumber - 1) lastRange.last = frameNumber;
    else ranges.push({ first: frameNumber, last: frameNumber });
  }
  const texts = ranges.map(({ first, last }) => (first === last ? first : `${first}–${last}`));
  return `${frameIndices.length === 1 ? "frame" : "frames"} ${texts.join(", ")}`;
}

/**
 * Summarize one level: an entry for each class, one for empty labels and one for missing labels.
 * @param {Level} level
 * @param {FrameLabel[]} frameLabels
 */
export function summarizeLevel(level, frameLabels) {
  /** @type {LabelEntry[]} */
  const entries = [];
  /**
   * @param {Omit<LabelEntry, "frameRange">} entry
   * @param {(label: FrameLabel) => unknown} matchesFrame
   */
  const addEntry = (entry, matchesFrame) => {
    const frameIndices = [...frameLabels.keys()].filter((index) =>
      matchesFrame(frameLabels[index]),
    );
    if (!frameIndices.length) return;
    const hasAllFrames = frameIndices.length === frameLabels.length;
    entries.push({ ...entry, frameRange: hasAllFrames ? "" : formatFrameRange(frameIndices) });
  };
  for (const classIndex of sortNumbers(getClassIndices(frameLabels))) {
    const text = level.class_names[classIndex];
    addEntry({ kind: "class", classIndex, text }, (label) => label?.includes(classIndex));
  }
  const emptyText = level.name === "triplet" ? "No action" : "None";
  addEntry({ kind: "empty", text: emptyText }, (label) => label?.length === 0);
  addEntry({ kind: "missing", text: "Not labelled" }, (label) => label === null);
  return entries;
}

/**
 * Return the versions to show side by side: both sides of a conflict, or else those that differ.
 * @param {Clip} clip
 * @returns {LabelVersion[]}
 */
export function getComparedVersions({ draft, labels, versions }) {
  if (draft?.is_stale) {
    return [
      { title: "Saved meanwhile", labels },
      { title: "Yours", labels: draft.labels },
    ];
  }
  const areEqual = versions.every((version) => deepEqual(version.labels, versions[0].labels));
  return areEqual ? [] : versions;
}
