// The review of proposed cases: one key accepts, rejects or starts to rewrite the instruction.

const form = document.querySelector("form.proposal");

function press(key) {
  [...form.querySelectorAll("button[data-key]")].find((button) => button.dataset.key === key)?.click();
}

function handleKey(event) {
  // A held key must not decide one case after another, and Enter may only be finishing a Chinese word.
  if (event.repeat || event.isComposing || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) {
    return;
  }

  if (event.target.matches("textarea")) {
    if (event.key === "Enter") {
      event.preventDefault();
      press("a");
    } else if (event.key === "Escape") {
      event.target.blur();
    }
  } else if (!event.target.matches("input, select")) {
    if (event.key === "e") {
      event.preventDefault();
      form.querySelector("textarea")?.select();
    } else {
      press(event.key);
    }
  }
}

document.addEventListener("keydown", handleKey);
