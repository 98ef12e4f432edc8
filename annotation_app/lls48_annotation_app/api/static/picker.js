// The type-ahead class picker. It offers the vocabulary's classes, and proposing a new triplet.

/** @import { LabelEditor } from "./label_editor.js" */
/** @import { Level } from "./types.js" */

import { createDiv, createElement, isEnterKey, openDialog, setChildren } from "./dom.js";
import { getClassIndices } from "./labels.js";

const MAX_OPTION_COUNT = 300;
const MAX_QUERY_LENGTH = 300;
const PROPOSE_OPTION = "propose";
const NO_ACTIVE_OPTION = -1;

/** @typedef {number | typeof PROPOSE_OPTION} PickerOption A class index, or the proposal. */

/**
 * @param {string} text
 * @returns {string[]}
 */
function splitWords(text) {
  return (
    text
      .normalize("NFKC")
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu) ?? []
  );
}

/**
 * Return the indices of the classes in which each query word is a prefix of a different word.
 * Classes with more exact words come first, and then those with fewer unmatched words.
 * @param {string[]} classNames
 * @param {string} query
 */
function searchClasses(classNames, query) {
  const queryWords = splitWords(query).sort((first, second) => second.length - first.length);
  if (!queryWords.length) return [...classNames.keys()];
  const matches = classNames.flatMap((className, classIndex) => {
    const unmatchedWords = splitWords(className);
    let prefixMatchCount = 0;
    for (const queryWord of queryWords) {
      let wordIndex = unmatchedWords.indexOf(queryWord);
      if (wordIndex < 0) {
        wordIndex = unmatchedWords.findIndex((word) => word.startsWith(queryWord));
        prefixMatchCount += 1;
      }
      if (wordIndex < 0) return [];
      unmatchedWords.splice(wordIndex, 1);
    }
    return [{ classIndex, prefixMatchCount, unmatchedCount: unmatchedWords.length }];
  });
  matches.sort(
    (first, second) =>
      first.prefixMatchCount - second.prefixMatchCount ||
      first.unmatchedCount - second.unmatchedCount,
  );
  return matches.map(({ classIndex }) => classIndex);
}

/**
 * Let the user select classes of `level`. Each selection is applied to `editor` immediately.
 * @param {HTMLElement} root
 * @param {Level} level
 * @param {LabelEditor} editor
 * @returns {Promise<string | undefined>} The query, if the user chose to propose it.
 */
export function openClassPicker(root, level, editor) {
  const input = createElement("input", {
    autofocus: true,
    maxLength: MAX_QUERY_LENGTH,
    spellcheck: false,
    placeholder: level.name === "triplet" ? "Instrument, verb, target" : `Find a ${level.name}`,
  });
  const listbox = createElement("ul", { role: "listbox" });
  // Classes that are or were in the clip, listed first while the query is empty.
  const pinnedClasses = new Set(getClassIndices(editor.labels[level.name]));
  /** @type {PickerOption[]} */
  let options = [];
  let activeIndex = NO_ACTIVE_OPTION;

  return openDialog(root, "picker", (close) => {
    function updateOptions() {
      let classIndices = searchClasses(level.class_names, input.value);
      if (level.is_multi_label && !input.value) {
        classIndices = [...new Set([...pinnedClasses, ...classIndices])];
      }
      options = classIndices.slice(0, MAX_OPTION_COUNT);
      if (level.name === "triplet") options.push(PROPOSE_OPTION);
      // With an empty query no option is active, so Enter closes the picker.
      setActiveOption(input.value.trim() ? 0 : NO_ACTIVE_OPTION);
    }

    /** @param {number} index */
    function setActiveOption(index) {
      activeIndex = Math.max(NO_ACTIVE_OPTION, Math.min(options.length - 1, index));
      const items = options.map(renderOption);
      setChildren(listbox, items.length ? items : createElement("small", {}, "Nothing matches."));
      items[activeIndex]?.scrollIntoView({ block: "nearest" });
    }

    /**
     * @param {PickerOption} option
     * @param {number} index
     */
    function renderOption(option, index) {
      const isProposal = option === PROPOSE_OPTION;
      const properties = {
        role: "option",
        className: !isProposal && editor.hasClass(level, option) ? "checked" : "",
        ariaSelected: String(index === activeIndex),
        onclick: () => selectOption(option),
      };
      const text = isProposal ? "Propose a new triplet…" : level.class_names[option];
      return createElement("li", properties, text);
    }

    /** @param {PickerOption} option */
    function selectOption(option) {
      if (option === PROPOSE_OPTION) return close(input.value);
      editor.selectClass(level, option);
      if (!level.is_multi_label) return close();
      pinnedClasses.add(option);
      input.value = "";
      updateOptions();
    }

    input.oninput = updateOptions;
    input.onkeydown = (event) => {
      if (event.key === "ArrowDown") setActiveOption(activeIndex + 1);
      else if (event.key === "ArrowUp") setActiveOption(activeIndex - 1);
      else if (!isEnterKey(event)) return;
      else if (activeIndex !== NO_ACTIVE_OPTION) selectOption(options[activeIndex]);
      else if (!input.value.trim()) close();
      event.preventDefault();
    };
    listbox.onmousedown = (event) => event.preventDefault(); // Keeps the focus in the input.
    updateOptions();
    const hint = level.is_multi_label
      ? "Type the first letters of any words. Enter adds or removes; Enter again closes."
      : "Type the first letters, then Enter. Esc closes.";
    return createDiv("", input, listbox, createElement("small", {}, hint));
  });
}
