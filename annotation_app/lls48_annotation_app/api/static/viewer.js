// The looping frame player, and the thumbnail strip below it.

/** @import { Commands } from "./commands.js" */
/** @import { Clip, Level, NeighborClip } from "./types.js" */

import { createButton, createDiv, createElement, setChildren } from "./dom.js";
import { getFrameUrl } from "./frame_cache.js";
import { summarizeLevel } from "./labels.js";

const FRAME_DURATION_MS = 500;

/** @param {number} frameId */
async function loadImage(frameId) {
  const src = await getFrameUrl(frameId);
  if (!src) return createDiv("missing-image", "This image is missing from the dataset.");
  const image = createElement("img", { src, alt: "", draggable: false });
  await image.decode();
  return image;
}

/**
 * Load and decode every frame of `clip`, so that the screen updates in one paint.
 * @param {Clip} clip
 * @returns {Promise<HTMLElement[]>} An image, or a placeholder, for each frame.
 */
export function loadImages(clip) {
  const createPlaceholder = () =>
    createDiv("missing-image", "This image could not be loaded. Reload the page.");
  return Promise.all(clip.frames.map((frame) => loadImage(frame.id).catch(createPlaceholder)));
}

/**
 * Format `seconds` as HH:MM:SS.
 * @param {number} seconds
 */
function formatTimestamp(seconds) {
  return new Date(1000 * seconds).toISOString().slice(11, 19);
}

export class Viewer {
  element = createDiv("viewer");
  frameIndex = 0;

  #commands;
  #isPlaying = true;
  #caption = createElement("span", { className: "caption" });
  #playButtonText = createElement("span");
  /** @type {Clip["frames"]} */
  #frames = [];
  /** @type {HTMLElement[]} */
  #images = [];
  /** @type {HTMLElement[]} */
  #thumbnails = [];
  /** @type {ReadonlySet<number>} */
  #selectedFrames = new Set();
  /** @type {number | undefined} */
  #playbackTimer;

  /** @param {Commands} commands */
  constructor(commands) {
    this.#commands = commands;
  }

  get hasMissingImages() {
    return this.#images.some((image) => image.matches(".missing-image"));
  }

  /**
   * @param {Clip} clip
   * @param {HTMLElement[]} images The result of `loadImages(clip)`.
   * @param {Level[]} levels
   * @param {ReadonlySet<number>} selectedFrames Call `refreshSelection` after changing this set.
   */
  showClip(clip, images, levels, selectedFrames) {
    const commands = this.#commands;
    this.#frames = clip.frames;
    this.#images = images;
    this.#selectedFrames = selectedFrames;
    this.#thumbnails = images.map((image, frameIndex) => {
      const content = [image.cloneNode(true), createElement("kbd", {}, String(frameIndex + 1))];
      return createButton(content, () => commands.toggleFrameSelection(frameIndex), {
        className: "thumbnail",
      });
    });
    const controls = createDiv(
      "controls",
      this.#caption,
      createButton(this.#playButtonText, () => commands.togglePlayback(), { shortcut: "Space" }),
      clip.has_video && createButton("Video", () => commands.playVideo(), { shortcut: "L" }),
      createButton("Zoom", () => commands.zoomFrame(), { shortcut: "F" }),
    );
    const player = createDiv("player", images, controls);
    player.ondblclick = () => commands.zoomFrame();
    const [previousClip, nextClip] = clip.neighbors;
    const strip = createDiv(
      "thumbnail-strip",
      this.#renderNeighbor("Clip before", previousClip, levels),
      this.#thumbnails,
      this.#renderNeighbor("Clip after", nextClip, levels),
    );
    setChildren(this.element, player, strip);
    this.#showFrame(0);
  }

  togglePlayback() {
    this.#isPlaying = !this.#isPlaying;
    this.#showFrame(this.frameIndex);
  }

  /** Highlight the selected frames and show `frameIndex`. Any selection pauses playback. */
  refreshSelection(frameIndex = this.frameIndex) {
    for (const [index, thumbnail] of this.#thumbnails.entries()) {
      thumbnail.ariaPressed = String(this.#selectedFrames.has(index));
    }
    this.#showFrame(frameIndex);
  }

  /**
   * @param {string} caption
   * @param {NeighborClip | null} clip
   * @param {Level[]} levels
   */
  #renderNeighbor(caption, clip, levels) {
    if (!clip) return createDiv("neighbor");
    const entries = levels.flatMap((level) => summarizeLevel(level, clip.labels[level.name]));
    const title = [clip.name, ...entries.map(({ text }) => text)].join("\n");
    const button = createButton(
      createElement("small", {}, caption),
      () => this.#commands.openClip(clip.id),
      { className: "neighbor", title },
    );
    loadImage(clip.thumbnail_frame_id)
      .then((image) => button.prepend(image))
      .catch(() => {}); // The button works without its thumbnail.
    return button;
  }

  /** @param {number} frameIndex */
  #showFrame(frameIndex) {
    this.frameIndex = frameIndex;
    for (const [index, image] of this.#images.entries()) {
      image.classList.toggle("current", index === frameIndex);
      this.#thumbnails[index].classList.toggle("current", index === frameIndex);
    }
    const timestamp = formatTimestamp(this.#frames[frameIndex].time);
    this.#caption.textContent = `Frame ${frameIndex + 1} · ${timestamp}`;
    this.#playButtonText.textContent = this.#isPlaying ? "Pause" : "Play";
    clearTimeout(this.#playbackTimer);
    if (!this.#isPlaying || this.#selectedFrames.size) return;
    this.#playbackTimer = setTimeout(() => {
      if (this.element.isConnected) this.#showFrame((frameIndex + 1) % this.#images.length);
    }, FRAME_DURATION_MS);
  }
}
