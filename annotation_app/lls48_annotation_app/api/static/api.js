// The client of api/review_routes.py. Requests are serialized, so that a draft never arrives
// after its decision.

const REQUEST_TIMEOUT_MS = 20_000;
const HTTP_UNAUTHORIZED = 401;
const HTTP_INSUFFICIENT_STORAGE = 507;

/** The request was not processed, and may succeed if it is retried. */
export class RetryableError extends Error {}

/** @type {Promise<unknown>} */
let previousRequest = Promise.resolve();

/**
 * POST `body` to `/review/<endpoint>` once all earlier requests have settled.
 * @template Result
 * @param {string} endpoint
 * @param {object} body
 * @returns {Promise<Result>} The response's JSON.
 * @throws {RetryableError} If the server is unreachable or its disk is full.
 */
export function postRequest(endpoint, body = {}) {
  const request = previousRequest.then(() => fetchJson(endpoint, body));
  previousRequest = request.catch(() => {});
  return request;
}

/**
 * @param {string} endpoint
 * @param {object} body
 */
async function fetchJson(endpoint, body) {
  const response = await fetch(`/review/${endpoint}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
  }).catch(() => null);
  if (response?.status === HTTP_UNAUTHORIZED) location.assign("/sign-in");
  const result = await response?.json().catch(() => null);
  if (!response || !result || response.status === HTTP_UNAUTHORIZED) {
    throw new RetryableError("The server is not responding. Your edits are kept; try again.");
  }
  if (response.status === HTTP_INSUFFICIENT_STORAGE) throw new RetryableError(result.error);
  if (!response.ok) throw new Error(result.error);
  return result;
}

/** @param {unknown} error */
export function getErrorMessage(error) {
  return error instanceof Error ? error.message : String(error);
}
