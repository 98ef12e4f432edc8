// The user's uncommitted edits of one clip.

/** @import { Clip, Draft, FrameLabel, Level } from "./types.js" */

import { deepEqual, sortNumbers } from "./labels.js";

/** Edits apply to the selected frames, or to all frames if none is selected. */
export class LabelEditor {
  /** @type {Set<number>} */
  selectedFrames = new Set();
  #onChange;

  /**
   * @param {Clip} clip
   * @param {() => void} onChange Called after each edit of the labels or the comment.
   */
  constructor(clip, onChange) {
    this.clip = clip;
    this.labels = clip.draft?.labels ?? clip.labels;
    this.comment = clip.draft?.comment ?? "";
    this.#onChange = onChange;
  }

  get hasChangedLabels() {
    return !deepEqual(this.labels, this.clip.labels);
  }

  /** @returns {Draft} */
  toDraft() {
    const { id, revision } = this.clip;
    return { clip_id: id, revision, labels: this.labels, comment: this.comment };
  }

  /** @param {string} comment */
  setComment(comment) {
    this.comment = comment;
    this.#onChange();
  }

  /**
   * Return whether every frame in scope has the class.
   * @param {Level} level
   * @param {number} classIndex
   */
  hasClass(level, classIndex) {
    return this.labels[level.name].every(
      (label, frameIndex) => !this.#isInScope(frameIndex) || label?.includes(classIndex),
    );
  }

  /**
   * Replace the label of every frame in scope, at every level.
   * @param {(levelName: string, label: FrameLabel, frameIndex: number) => FrameLabel} transform
   */
  updateLabels(transform) {
    const entries = Object.entries(this.labels).map(([levelName, frameLabels]) => [
      levelName,
      frameLabels.map((label, frameIndex) =>
        this.#isInScope(frameIndex) ? transform(levelName, label, frameIndex) : label,
      ),
    ]);
    this.labels = Object.fromEntries(entries);
    this.#onChange();
  }

  /**
   * @param {Level} level
   * @param {(label: FrameLabel) => FrameLabel} transform
   */
  updateLevel(level, transform) {
    this.updateLabels((levelName, label) => (levelName === level.name ? transform(label) : label));
  }

  /**
   * @param {Level} level
   * @param {number} classIndex
   */
  removeClass(level, classIndex) {
    this.updateLevel(level, (label) => label?.filter((index) => index !== classIndex) ?? null);
  }

  /**
   * Set the class of a single-label level, or toggle it in a multi-label level.
   * @param {Level} level
   * @param {number} classIndex
   */
  selectClass(level, classIndex) {
    if (!level.is_multi_label) this.updateLevel(level, () => [classIndex]);
    else if (this.hasClass(level, classIndex)) this.removeClass(level, classIndex);
    else this.updateLevel(level, (label) => sortNumbers(new Set(label).add(classIndex)));
  }

  /** @param {number} frameIndex */
  #isInScope(frameIndex) {
    return !this.selectedFrames.size || this.selectedFrames.has(frameIndex);
  }
}
