// Draft autosave. Each edit is kept in sessionStorage until the server has acknowledged it.

/** @import { Draft } from "./types.js" */

import { postRequest, RetryableError } from "./api.js";

const RETRY_DELAY_MS = 2000;

/** @typedef {(error: unknown) => void} ResultCallback Receives `null` after a successful save. */

/** @type {number | undefined} */
let retryTimer;
/** @type {Promise<void> | null} */
let activeFlush = null;

/**
 * The key must not change: a tab can hold a draft from before a server upgrade. That draft is sent
 * as it is, and the server upgrades it (`upgrade_draft` in storage/migrations.py).
 * @param {number} userId
 */
function getStorageKey(userId) {
  return `unsent draft of ${userId}`;
}

/**
 * Return the JSON of the draft that the server has not acknowledged, if there is one.
 * @param {number} userId
 */
export function getPendingDraft(userId) {
  return sessionStorage.getItem(getStorageKey(userId));
}

/**
 * @param {number} userId
 * @param {Draft} draft
 * @param {ResultCallback} onResult
 */
export function saveDraft(userId, draft, onResult) {
  sessionStorage.setItem(getStorageKey(userId), JSON.stringify(draft));
  return flushDraft(userId, onResult);
}

/**
 * Send the pending draft. Edits made during a request are coalesced into the next one.
 * @param {number} userId
 * @param {ResultCallback} onResult
 */
export function flushDraft(userId, onResult) {
  activeFlush ??= sendPendingDrafts(userId, onResult).finally(() => {
    activeFlush = null;
  });
  return activeFlush;
}

/**
 * @param {number} userId
 * @param {ResultCallback} onResult
 */
async function sendPendingDrafts(userId, onResult) {
  clearTimeout(retryTimer);
  for (let json = getPendingDraft(userId); json; json = getPendingDraft(userId)) {
    try {
      await postRequest("draft", JSON.parse(json));
      onResult(null);
    } catch (error) {
      onResult(error);
      if (error instanceof RetryableError) {
        retryTimer = setTimeout(() => flushDraft(userId, onResult), RETRY_DELAY_MS);
        return;
      }
    }
    if (getPendingDraft(userId) === json) sessionStorage.removeItem(getStorageKey(userId));
  }
}
