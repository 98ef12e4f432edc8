// The timeline of the clip's video: one track for each workflow level, with a position marker.

/** @import { Clip, Level, TimelineSegment } from "./types.js" */

import { capitalize, createDiv, createElement } from "./dom.js";

const FIRST_HUE = 205;
const GOLDEN_ANGLE = 137.5; // Keeps consecutive class indices far apart in hue.

/** @param {number} classIndex */
function getClassColor(classIndex) {
  return `hsl(${(FIRST_HUE + GOLDEN_ANGLE * classIndex) % 360} 42% 38%)`;
}

/**
 * @param {Clip} clip
 * @param {Level[]} levels
 * @param {(clipId: number) => void} onSelectClip
 */
export function renderTimeline(clip, levels, onSelectClip) {
  const { timeline } = clip;
  const rows = levels
    .filter((level) => level.name in timeline.levels)
    .map((level) => [
      createElement("small", {}, capitalize(level.name)),
      renderTrack(clip, timeline.levels[level.name], level.class_names, onSelectClip),
    ]);
  if (!rows.length) {
    const emptyTrack = renderTrack(clip, [[null, timeline.clip_count]], [], onSelectClip);
    rows.push([createElement("small", {}, "Video"), emptyTrack]);
  }
  return createDiv("timeline", rows);
}

/**
 * @param {Clip} clip
 * @param {TimelineSegment[]} segments
 * @param {string[]} texts
 * @param {(clipId: number) => void} onSelectClip
 */
function renderTrack(clip, segments, texts, onSelectClip) {
  const { first_clip_id: firstClipId, clip_count: totalClipCount } = clip.timeline;
  /** @param {number} clipCount */
  const toPercentage = (clipCount) => `${(100 * clipCount) / totalClipCount}%`;

  const spans = segments.map(([classIndex, clipCount]) => {
    const text = classIndex === null ? "" : texts[classIndex];
    const span = createElement("span", { title: text || "Not labelled" }, text);
    span.style.width = toPercentage(clipCount);
    if (classIndex !== null) span.style.background = getClassColor(classIndex);
    return span;
  });
  const marker = createDiv("marker");
  marker.style.left = toPercentage(clip.id - firstClipId);
  marker.style.width = toPercentage(1);

  const track = createDiv("track", spans, marker);
  track.onclick = (event) => {
    const { left, width } = track.getBoundingClientRect();
    const clipOffset = Math.floor(((event.clientX - left) / width) * totalClipCount);
    onSelectClip(firstClipId + Math.max(0, Math.min(totalClipCount - 1, clipOffset)));
  };
  return track;
}
