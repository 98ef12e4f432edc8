// The clip screen's state: the current view, the request in flight, and the decision delay.

/** @import { Choice, View, Vocabulary } from "./types.js" */

import { getErrorMessage, postRequest } from "./api.js";
import { Commands } from "./commands.js";
import { createDiv, createElement, setChildren } from "./dom.js";
import { flushDraft, getPendingDraft, saveDraft } from "./drafts.js";
import { prefetchFrames } from "./frame_cache.js";
import { LabelEditor } from "./label_editor.js";
import { renderPanel, renderQueueEnd } from "./panel.js";
import { renderTimeline } from "./timeline.js";
import { loadImages, Viewer } from "./viewer.js";

// Longer than a double key press, and shorter than it takes to inspect five frames.
const DECISION_DELAY_MS = 500;

function waitForPaint() {
  return new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
}

export class ClipScreen {
  /** @type {View | null} */
  view = null;
  /** @type {Vocabulary} Versions start at 1, so the first view loads the real vocabulary. */
  vocabulary = { version: 0, levels: [], triplet_components: {} };
  /** @type {LabelEditor | null} `null` while no clip is shown. */
  editor = null;
  /** @type {string | null} The choice or the endpoint of the request in flight. */
  pendingRequest = null;
  /** @type {number[]} IDs of the clips shown, oldest first. */
  navigationHistory = [];

  // Dialogs are siblings of this element, so they stay open when the clip changes.
  #content = createDiv("content");
  #sidebar = createElement("aside");
  #statusLine = createElement("p", { className: "status", role: "status" });
  /** @type {number | undefined} */
  #decisionTimer;

  /** @param {HTMLElement} root */
  constructor(root) {
    this.root = root;
    /** @type {Commands} */
    this.commands = new Commands(this);
    /** @type {Viewer} */
    this.viewer = new Viewer(this.commands);
  }

  /** Whether the clip has been visible for `DECISION_DELAY_MS`. */
  get isDecisionEnabled() {
    return "decisionEnabled" in this.root.dataset;
  }

  /** @param {string} text */
  setStatus(text, { isError = false } = {}) {
    this.#statusLine.textContent = text;
    this.#statusLine.classList.toggle("error", isError);
  }

  /**
   * Load the first view. Without a queue or a clip, the server resumes at the saved cursor.
   * @param {string | null} queueName
   * @param {number | null} clipId
   */
  async start(queueName, clipId) {
    setChildren(this.root, this.#content);
    setChildren(this.#content, this.#statusLine);
    const view = await this.loadView("open", { queue: queueName, clip_id: clipId });
    // A draft from before the page was reloaded is pending. Loading again sends it first.
    if (view && getPendingDraft(view.user_id)) await this.loadView("open", {});
  }

  /**
   * Send a request and render the view that it returns.
   * @param {string} endpoint
   * @param {Record<string, unknown> & {choice?: Choice}} body
   * @returns {Promise<View | null>} `null` if the request failed or was not sent.
   */
  async loadView(endpoint, body) {
    if (this.pendingRequest) return null;
    this.pendingRequest = body.choice ?? endpoint;
    try {
      if (this.view) {
        await flushDraft(this.view.user_id, this.#reportDraftResult);
        // The tab stores one draft, which an edit of the next clip would overwrite.
        if (getPendingDraft(this.view.user_id)) return null;
      }
      /** @type {View} */
      const view = await postRequest(endpoint, body);
      await this.#showView(view);
      return view;
    } catch (error) {
      this.setStatus(getErrorMessage(error), { isError: true });
      return null;
    } finally {
      this.pendingRequest = null;
    }
  }

  /** Render the sidebar again, keeping its scroll position. */
  refreshPanel() {
    const scrollTop = this.#sidebar.querySelector(".panel-body")?.scrollTop;
    this.#renderPanel();
    this.#sidebar.querySelector(".panel-body")?.scrollTo({ top: scrollTop });
  }

  #renderPanel() {
    const { view, editor, vocabulary, commands } = this;
    if (!view || !editor) return;
    setChildren(this.#sidebar, renderPanel(view.queue, vocabulary.levels, editor, commands));
  }

  /** @param {View} view */
  async #showView(view) {
    if (view.vocabulary_version !== this.vocabulary.version) {
      this.vocabulary = await postRequest("vocabulary");
    }
    clearTimeout(this.#decisionTimer);
    delete this.root.dataset.decisionEnabled;
    const { clip } = view;
    const images = clip ? await loadImages(clip) : [];
    this.view = view;
    this.editor = clip && new LabelEditor(clip, () => this.#handleEdit());
    this.setStatus("");
    if (this.editor) {
      this.#showClip(this.editor, images);
    } else {
      const queueEnd = renderQueueEnd(view, this.commands);
      setChildren(this.#content, createElement("main", {}, queueEnd, this.#statusLine));
    }
    await waitForPaint();
    this.root.dataset.clip = clip?.name ?? "";
    this.#decisionTimer = setTimeout(() => {
      this.root.dataset.decisionEnabled = "";
    }, DECISION_DELAY_MS);
  }

  /**
   * @param {LabelEditor} editor
   * @param {HTMLElement[]} images
   */
  #showClip({ clip, selectedFrames }, images) {
    const { levels } = this.vocabulary;
    this.viewer.showClip(clip, images, levels, selectedFrames);
    const timeline = renderTimeline(clip, levels, (clipId) => this.commands.openClip(clipId));
    const main = createElement("main", {}, this.viewer.element, timeline, this.#statusLine);
    setChildren(this.#content, main, this.#sidebar);
    this.#renderPanel();
    if (this.navigationHistory.at(-1) !== clip.id) this.navigationHistory.push(clip.id);
    prefetchFrames(clip.prefetch_frame_ids);
  }

  #handleEdit() {
    if (!this.view || !this.editor) return;
    this.refreshPanel();
    saveDraft(this.view.user_id, this.editor.toDraft(), this.#reportDraftResult);
  }

  /** @param {unknown} error */
  #reportDraftResult = (error) => {
    if (error) this.setStatus(getErrorMessage(error), { isError: true });
    else if (this.#statusLine.classList.contains("error")) this.setStatus("");
  };
}
