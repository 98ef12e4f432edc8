// The display text of each action in domain/state_machine.py.

/** @type {Record<import("./types.js").Action, {buttonText: string, statusText: string}>} */
export const ACTION_TEXTS = {
  submit: { buttonText: "Submit", statusText: "Submitted" },
  finalise: { buttonText: "Accept", statusText: "Accepted" },
  adjudicate: { buttonText: "Adjudicate", statusText: "Adjudicated" },
  confirm: { buttonText: "Confirm", statusText: "Confirmed" },
  amend: { buttonText: "Change final label", statusText: "Changed" },
  unsure: { buttonText: "Unsure", statusText: "Marked unsure" },
  return: { buttonText: "Return", statusText: "Returned" },
  reopen: { buttonText: "Reopen", statusText: "Reopened" },
  hide: { buttonText: "Out of body", statusText: "Hid" },
};
