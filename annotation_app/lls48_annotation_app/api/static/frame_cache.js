// An in-memory LRU cache of frames, with prefetching. Frames never enter the browser's disk cache.

const MAX_CACHED_FRAMES = 120;
const FETCH_TIMEOUT_MS = 60_000;
const MAX_CONCURRENT_PREFETCHES = 2; // Leaves connections free for the next decision.
const HTTP_NOT_FOUND = 404;

/** @type {Map<number, Promise<string | null>>} Object URLs, least recently used first. */
const objectUrls = new Map();
/** @type {number[]} */
let prefetchQueue = [];
let prefetchWorkerCount = 0;

/**
 * Resolve with the frame's object URL, or with `null` if the dataset has no such image.
 * @param {number} frameId
 */
export function getFrameUrl(frameId) {
  const url = objectUrls.get(frameId) ?? fetchFrame(frameId);
  objectUrls.delete(frameId);
  objectUrls.set(frameId, url);
  if (objectUrls.size > MAX_CACHED_FRAMES) {
    const [oldestFrameId] = objectUrls.keys();
    evictFrame(oldestFrameId);
  }
  return url;
}

/** @param {number} frameId */
export function evictFrame(frameId) {
  objectUrls
    .get(frameId)
    ?.then((url) => url && URL.revokeObjectURL(url))
    .catch(() => {});
  objectUrls.delete(frameId);
}

/**
 * Replace the prefetch queue with `frameIds`.
 * @param {number[]} frameIds
 */
export function prefetchFrames(frameIds) {
  prefetchQueue = [...frameIds];
  while (prefetchWorkerCount < MAX_CONCURRENT_PREFETCHES && prefetchQueue.length) {
    runPrefetchWorker();
  }
}

async function runPrefetchWorker() {
  prefetchWorkerCount += 1;
  while (prefetchQueue.length) {
    const [frameId] = prefetchQueue.splice(0, 1);
    await getFrameUrl(frameId).catch(() => {});
  }
  prefetchWorkerCount -= 1;
}

/** @param {number} frameId */
async function fetchFrame(frameId) {
  const signal = AbortSignal.timeout(FETCH_TIMEOUT_MS);
  const response = await fetch(`/frames/${frameId}`, { signal }).catch(() => null);
  if (response?.status === HTTP_NOT_FOUND) return null;
  const blob = response?.ok && (await response.blob().catch(() => null));
  if (blob) return URL.createObjectURL(blob);
  objectUrls.delete(frameId); // Failures are not cached.
  throw new Error(`Frame ${frameId} could not be loaded.`);
}
