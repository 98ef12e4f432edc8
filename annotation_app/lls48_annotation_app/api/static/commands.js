// The commands behind every key and button, and the guards against accidental decisions.

/** @import { LabelEditor } from "./label_editor.js" */
/** @import { ClipScreen } from "./screen.js" */
/** @import { Choice, Level } from "./types.js" */

import { ACTION_TEXTS } from "./actions.js";
import { openCommentDialog, openNoticeDialog, openProposalDialog } from "./dialogs.js";
import { evictFrame } from "./frame_cache.js";
import { openShortcutsDialog } from "./keyboard.js";
import { getComparedVersions } from "./labels.js";
import { openClassPicker } from "./picker.js";
import { openVideoDialog, openZoomDialog } from "./zoom.js";

const TOO_SOON_MESSAGE = "That came too soon after the last key, so it did nothing.";

/**
 * @typedef {(editor: LabelEditor) => unknown} ClipCommand
 *   Under `#runOrNotify`, a string result is shown in a notice dialog.
 */

export class Commands {
  #screen;

  /** @param {ClipScreen} screen */
  constructor(screen) {
    this.#screen = screen;
  }

  // Decisions

  acceptClip() {
    const { editor, viewer } = this.#screen;
    if (this.#isClipFinal && editor?.hasChangedLabels && !viewer.hasMissingImages) {
      this.#decideOnFinalClip("accept", "Why does the final label change?");
      return;
    }
    this.#runIfDecisionEnabled((editor) => {
      if (!viewer.hasMissingImages) return this.#sendDecision(editor, "accept");
      const message = "This clip has missing images, so it cannot be accepted.";
      return this.#screen.setStatus(message, { isError: true });
    });
  }

  markUnsure() {
    const { pendingRequest } = this.#screen;
    if (pendingRequest === "unsure") return; // A double press needs no notice.
    // During a request, the next clip may be final, in which case a comment is typed next.
    if (pendingRequest || this.#isClipFinal) {
      this.#decideOnFinalClip("unsure", "Why reopen this final clip?");
      return;
    }
    this.#runIfDecisionEnabled((editor) => {
      if (editor.clip.accept_action) this.#sendDecision(editor, "unsure");
    });
  }

  hideClip() {
    this.#runIfDecisionEnabled((editor) => this.#sendDecision(editor, "hide"));
  }

  returnClip() {
    this.#runOrNotify((editor) => {
      if (!editor.clip.can_return) return "Only a reviewer can return a clip, once it has labels.";
      return this.#decideWithComment(editor, "return", "What should the labeller change?");
    });
  }

  async undoDecision() {
    if (await this.#loadQueueView("undo", this.#cursor)) this.#screen.setStatus("Undone.");
  }

  // Navigation

  /** @param {number | undefined} clipId Without it, the queue resumes at the saved cursor. */
  openClip(clipId) {
    this.#loadQueueView("open", { clip_id: clipId });
  }

  /** @param {string} queueName */
  openQueue(queueName) {
    this.#loadQueueView("open", { queue: queueName });
  }

  showNextClip() {
    this.#runIfIdle(() => this.#loadQueueView("move", this.#cursor));
  }

  showPreviousClip() {
    const screen = this.#screen;
    if (screen.pendingRequest) return;
    if (screen.editor) screen.navigationHistory.pop(); // The current clip.
    if (screen.editor && !screen.navigationHistory.length) {
      this.#loadQueueView("move", { ...this.#cursor, direction: "previous" });
    } else {
      this.openClip(screen.navigationHistory.pop());
    }
  }

  // Editing

  /** @param {string} levelName */
  pickClasses(levelName) {
    this.#runEdit(async (editor) => {
      const screen = this.#screen;
      const level = this.#findLevel(levelName);
      if (!level) return `This project has no ${levelName}s.`;
      const proposalText = await openClassPicker(screen.root, level, editor);
      if (proposalText === undefined) return;
      const components = screen.vocabulary.triplet_components;
      const result = await openProposalDialog(
        screen.root,
        components,
        proposalText,
        editor.clip.id,
      );
      if (!result) return;
      screen.setStatus("Proposed. Press U to leave this clip until a reviewer has added it.");
      return result.hasIgnoredKeys && "Proposed. Later keystrokes were ignored.";
    });
  }

  /**
   * @param {Level} level
   * @param {number} classIndex
   */
  removeClass(level, classIndex) {
    this.#runEdit((editor) => editor.removeClass(level, classIndex));
  }

  clearTriplets() {
    const level = this.#findLevel("triplet");
    this.#runEdit((editor) => level && editor.updateLevel(level, () => []));
  }

  copyPreviousLabels() {
    this.#runEdit((editor) => {
      const [previousClip] = editor.clip.neighbors;
      const labels = previousClip?.labels ?? {};
      if (Object.values(labels).some((frameLabels) => frameLabels.at(-1))) {
        editor.updateLabels((levelName, label) => labels[levelName].at(-1) ?? label);
      } else {
        this.#screen.setStatus("There are no labels to copy from the clip before.");
      }
    });
  }

  /** @param {number} versionIndex */
  applyVersion(versionIndex) {
    this.#runEdit((editor) => {
      const version = getComparedVersions(editor.clip).at(versionIndex);
      if (!version) return;
      editor.updateLabels((levelName, _label, frameIndex) => version.labels[levelName][frameIndex]);
    });
  }

  applySuggestion() {
    this.#runEdit((editor) => {
      const { suggestion } = editor.clip;
      if (suggestion) editor.updateLabels((levelName, label) => suggestion[levelName] ?? label);
    });
  }

  editComment() {
    this.#runOrNotify((editor) => {
      openCommentDialog(this.#screen.root, "Comment, for your decision", editor);
    });
  }

  discardDraft() {
    if (this.#screen.pendingRequest === "discard") return; // A double press needs no notice.
    this.#runOrNotify((editor) => {
      this.#loadQueueView("discard", { clip_id: editor.clip.id });
    });
  }

  // Viewer

  /** @param {number} frameIndex */
  toggleFrameSelection(frameIndex) {
    this.#runOrNotify(({ clip, selectedFrames }) => {
      if (frameIndex >= clip.frames.length) return;
      if (!selectedFrames.delete(frameIndex)) selectedFrames.add(frameIndex);
      this.#screen.viewer.refreshSelection(frameIndex);
      this.#screen.refreshPanel();
    });
  }

  clearFrameSelection() {
    this.#runIfIdle(({ selectedFrames }) => {
      selectedFrames.clear();
      this.#screen.viewer.refreshSelection();
      this.#screen.refreshPanel();
    });
  }

  togglePlayback() {
    this.#runIfIdle(() => this.#screen.viewer.togglePlayback());
  }

  zoomFrame() {
    const { root, viewer } = this.#screen;
    this.#runIfIdle(({ clip }) => openZoomDialog(root, clip, viewer.frameIndex));
  }

  playVideo() {
    this.#runIfIdle(({ clip }) => clip.has_video && openVideoDialog(this.#screen.root, clip));
  }

  showShortcuts() {
    openShortcutsDialog(this.#screen.root);
  }

  // Guards

  /**
   * Run `command` if a clip is shown and no request is in flight.
   * @param {ClipCommand} command
   */
  #runIfIdle(command) {
    const { editor, pendingRequest } = this.#screen;
    if (editor && !pendingRequest) command(editor);
  }

  /** @param {ClipCommand} command */
  #runIfDecisionEnabled(command) {
    this.#runIfIdle((editor) => {
      if (this.#screen.isDecisionEnabled) command(editor);
      else this.#screen.setStatus(TOO_SOON_MESSAGE);
    });
  }

  /**
   * Run a command that later keystrokes depend on. If it cannot run, open a modal notice, which
   * captures those keystrokes so that they do not act as shortcuts.
   * @param {ClipCommand} command
   */
  async #runOrNotify(command) {
    const { editor, pendingRequest, root } = this.#screen;
    let result;
    if (pendingRequest) result = TOO_SOON_MESSAGE;
    else if (!editor) result = "No clip is on screen.";
    else result = await command(editor);
    if (typeof result === "string") openNoticeDialog(root, result);
  }

  /** @param {ClipCommand} command */
  #runEdit(command) {
    this.#runOrNotify((editor) =>
      editor.clip.accept_action ? command(editor) : "You cannot change this clip's labels.",
    );
  }

  // Helpers

  get #isClipFinal() {
    return this.#screen.editor?.clip.accept_action === "confirm";
  }

  get #cursor() {
    return { cursor: this.#screen.editor?.clip.cursor };
  }

  /** @param {string} levelName */
  #findLevel(levelName) {
    return this.#screen.vocabulary.levels.find((level) => level.name === levelName);
  }

  /**
   * Send a request in the current queue, unless `body` names another.
   * @param {string} endpoint
   * @param {Record<string, unknown>} body
   */
  async #loadQueueView(endpoint, body) {
    const { view } = this.#screen;
    return view && this.#screen.loadView(endpoint, { queue: view.queue.name, ...body });
  }

  /**
   * @param {LabelEditor} editor
   * @param {Choice} choice
   */
  async #sendDecision(editor, choice) {
    const screen = this.#screen;
    const { clip } = editor;
    const body = { cursor: clip.cursor, choice, draft: editor.toDraft() };
    const view = await this.#loadQueueView("decide", body);
    if (!view?.completed_action) return;
    screen.setStatus(
      `${ACTION_TEXTS[view.completed_action].statusText} ${clip.name}. Z undoes it.`,
    );
    if (choice === "hide") {
      for (const frame of clip.frames) evictFrame(frame.id);
      screen.navigationHistory = screen.navigationHistory.filter((clipId) => clipId !== clip.id);
    }
  }

  /**
   * @param {LabelEditor} editor
   * @param {Choice} choice
   * @param {string} prompt
   */
  async #decideWithComment(editor, choice, prompt) {
    const { root } = this.#screen;
    const isConfirmed = await openCommentDialog(root, prompt, editor, { isRequired: true });
    if (isConfirmed) this.#sendDecision(editor, choice);
  }

  /**
   * @param {Choice} choice
   * @param {string} prompt
   */
  #decideOnFinalClip(choice, prompt) {
    this.#runOrNotify((editor) =>
      this.#screen.isDecisionEnabled
        ? this.#decideWithComment(editor, choice, prompt)
        : TOO_SOON_MESSAGE,
    );
  }
}
