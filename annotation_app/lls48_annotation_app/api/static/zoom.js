// Full-screen dialogs: a frame at full resolution, and the clip's video.

/** @import { Clip } from "./types.js" */

import { createButton, createElement, openDialog } from "./dom.js";

/**
 * Show the original image at no less than its own size. The pointer position pans the viewport.
 * @param {HTMLElement} root
 * @param {Clip} clip
 * @param {number} initialFrameIndex
 */
export function openZoomDialog(root, { frames }, initialFrameIndex) {
  const image = createElement("img", { alt: "" });
  const hint = createElement("p");
  const viewport = createElement(
    "div",
    { className: "viewport", tabIndex: 0, autofocus: true },
    image,
  );
  let frameIndex = initialFrameIndex;
  let panFraction = { x: 0.5, y: 0.5 };

  /** @param {number} offset */
  function moveFrame(offset) {
    frameIndex = (frameIndex + offset + frames.length) % frames.length;
    image.src = `/frames/${frames[frameIndex].id}?full`;
    hint.textContent = `Frame ${frameIndex + 1} · pointer: look around · ← →: frames · Esc: close`;
  }

  function panViewport() {
    viewport.scrollTo(
      panFraction.x * (viewport.scrollWidth - viewport.clientWidth),
      panFraction.y * (viewport.scrollHeight - viewport.clientHeight),
    );
  }

  return openDialog(root, "fullscreen", (close) => {
    image.onload = panViewport;
    viewport.onclick = () => close();
    viewport.onmousemove = (event) => {
      panFraction = { x: event.clientX / innerWidth, y: event.clientY / innerHeight };
      panViewport();
    };
    viewport.onkeydown = (event) => {
      if (event.key === "ArrowLeft" || event.key === "ArrowRight") {
        event.preventDefault();
        moveFrame(event.key === "ArrowLeft" ? -1 : 1);
      } else if (event.code === "KeyF" && !event.repeat) {
        close();
      }
    };
    moveFrame(0);
    return [viewport, hint];
  });
}

/**
 * @param {HTMLElement} root
 * @param {Clip} clip
 */
export function openVideoDialog(root, clip) {
  const src = `/videos/${clip.id}`;
  return openDialog(root, "fullscreen", (close) => [
    createElement("video", { src, autoplay: true, loop: true, muted: true, controls: true }),
    createButton(`Close ${clip.name}`, close, { shortcut: "Esc", className: "close" }),
  ]);
}
