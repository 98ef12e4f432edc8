// The comment, proposal and notice dialogs.

/** @import { LabelEditor } from "./label_editor.js" */

import { getErrorMessage, postRequest } from "./api.js";
import {
  capitalize,
  createButton,
  createDiv,
  createElement,
  isEnterKey,
  openDialog,
} from "./dom.js";

// The server enforces the same limits, in domain/drafts.py and review/proposals.py.
const MAX_COMMENT_LENGTH = 2000;
const MAX_COMPONENT_NAME_LENGTH = 100;
const COMPONENT_NAME_PATTERN = /^[^,|;]+$/;

const TRIPLET_COMPONENTS = ["instrument", "verb", "target"];

/**
 * Edit the comment. It is saved to the draft on every keystroke, so Escape loses nothing.
 * @param {HTMLElement} root
 * @param {string} prompt
 * @param {LabelEditor} editor
 * @returns {Promise<boolean | undefined>} `true` if the user confirmed.
 */
export function openCommentDialog(root, prompt, editor, { isRequired = false } = {}) {
  return openDialog(root, "form", (close) => {
    const textarea = createElement("textarea", {
      value: editor.comment,
      maxLength: MAX_COMMENT_LENGTH,
      autofocus: true,
      rows: 3,
    });
    const submit = () => (textarea.value.trim() || !isRequired ? close(true) : textarea.focus());
    textarea.oninput = () => editor.setComment(textarea.value);
    textarea.onkeydown = (event) => {
      if (!isEnterKey(event) || event.shiftKey) return;
      event.preventDefault();
      submit();
    };
    const label = createElement("label", {}, prompt, textarea);
    return createDiv("", label, renderButtons("Done", submit, close));
  });
}

/**
 * Propose a triplet that is not in the vocabulary.
 * @param {HTMLElement} root
 * @param {Record<string, string[]>} componentNames Existing names, offered for autocompletion.
 * @param {string} initialText Split into the instrument, verb and target fields.
 * @param {number} clipId
 * @returns {Promise<{hasIgnoredKeys: boolean} | undefined>} A result once the proposal is stored.
 *   `hasIgnoredKeys` is set if the user typed while the request was in flight.
 */
export function openProposalDialog(root, componentNames, initialText, clipId) {
  const initialValues = initialText.trim().split(initialText.includes(",") ? /\s*,\s*/ : /\s+/);
  const componentInputs = TRIPLET_COMPONENTS.map((name, index) =>
    createElement("input", {
      name,
      value: initialValues[index] ?? "",
      maxLength: MAX_COMPONENT_NAME_LENGTH,
    }),
  );
  const commentInput = createElement("input", { name: "comment", maxLength: MAX_COMMENT_LENGTH });
  const errorLine = createElement("p", { className: "error", role: "alert" });
  let isSending = false;
  let hasIgnoredKeys = false;

  return openDialog(root, "form", (close) => {
    async function submit() {
      if (isSending) return;
      const invalidInput = componentInputs.find(
        ({ value }) => !COMPONENT_NAME_PATTERN.test(value.trim()),
      );
      if (invalidInput) {
        errorLine.textContent = `Name the ${invalidInput.name}, without commas, semicolons or bars.`;
        return;
      }
      const fields = [...componentInputs, commentInput].map(({ name, value }) => [name, value]);
      isSending = true;
      hasIgnoredKeys = false;
      try {
        await postRequest("propose", { ...Object.fromEntries(fields), clip_id: clipId });
        close({ hasIgnoredKeys });
      } catch (error) {
        errorLine.textContent = getErrorMessage(error);
      }
      isSending = false;
    }

    /** @param {KeyboardEvent} event */
    function handleKeyDown(event) {
      if (isSending) {
        hasIgnoredKeys ||= event.key.length === 1;
      } else if (isEnterKey(event) && event.target instanceof HTMLInputElement) {
        // Only the last field submits: a typo in the class picker also ends in Enter, Enter.
        if (event.target === commentInput) submit();
        else commentInput.focus();
      }
    }

    return createElement(
      "div",
      { onkeydown: handleKeyDown },
      createElement("b", {}, "Propose a triplet. It can be chosen once a reviewer has added it."),
      componentInputs.map((input) => renderAutocompleteField(input, componentNames[input.name])),
      createElement("label", {}, "Why it is needed", commentInput),
      errorLine,
      renderButtons("Propose", submit, close),
    );
  });
}

/**
 * @param {HTMLElement} root
 * @param {string} message
 */
export function openNoticeDialog(root, message) {
  const content = [createElement("p", {}, message), createElement("small", {}, "Esc closes.")];
  return openDialog(root, "form", () => createElement("div", { tabIndex: 0 }, content));
}

/**
 * @param {HTMLInputElement} input
 * @param {string[]} values
 */
function renderAutocompleteField(input, values) {
  const options = values.map((value) => createElement("option", { value }));
  const datalist = createElement("datalist", { id: `${input.name}-options` }, options);
  input.setAttribute("list", datalist.id);
  return createElement("label", {}, capitalize(input.name), input, datalist);
}

/**
 * @param {string} submitText
 * @param {() => void} submit
 * @param {() => void} close
 */
function renderButtons(submitText, submit, close) {
  return createDiv(
    "toolbar",
    createButton(submitText, submit, { shortcut: "Enter", className: "primary" }),
    createButton("Close", close, { shortcut: "Esc" }),
  );
}
