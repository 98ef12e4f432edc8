// Upload a prediction file, then open its entry or show the error.

const UPLOAD_FAILED_MESSAGE = "The upload failed. Try again: the same file is never counted twice.";

const form = /** @type {HTMLFormElement} */ (document.querySelector("form"));
const tokenInput = /** @type {HTMLInputElement} */ (form.querySelector("#token"));
const fileInput = /** @type {HTMLInputElement} */ (form.querySelector("#file"));
const submitButton = /** @type {HTMLButtonElement} */ (form.querySelector("button"));
const errorElement = /** @type {HTMLElement} */ (form.querySelector("[role=alert]"));

/** @returns {Promise<{id?: string, error?: string}>} The new entry's ID, or an error message. */
async function uploadSubmission() {
  const fields = [...new FormData(form)].map(([name, value]) => [name, String(value)]);
  try {
    const response = await fetch(`submissions?${new URLSearchParams(fields)}`, {
      method: "POST",
      headers: { Authorization: `Bearer ${tokenInput.value.trim()}` },
      body: fileInput.files?.[0],
    });
    return await response.json();
  } catch {
    return { error: UPLOAD_FAILED_MESSAGE };
  }
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  submitButton.disabled = true;
  submitButton.textContent = "Uploading and scoring…";
  errorElement.textContent = "";
  const result = await uploadSubmission();
  if (result.id) location.assign(`entries/${result.id}.html`);
  submitButton.disabled = false;
  submitButton.textContent = "Submit";
  errorElement.textContent = result.error ?? "";
});
