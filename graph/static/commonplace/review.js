// Reviewing by keyboard. Focus marks the current change, and survives the reload after a decision.

const POSITION = "review-position";
const cards = [...document.querySelectorAll(".proposal")];
const current = () => document.activeElement.closest(".proposal");

function focusCard(position) {
  const card = cards[Math.max(0, Math.min(position, cards.length - 1))];
  card?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: "nearest" });
}

function reword(card, open) {
  const fields = card.querySelector(".rewording");
  fields.hidden = fields.disabled = !open; // Disabled fields are not sent, so closing drops the edits.
  card.querySelector("[data-reword]").ariaExpanded = open;
  (open ? fields.querySelector("textarea, input") : card).focus();
}

function decide(action) {
  const anyTicked = document.querySelector("input[form=ticked]:checked");
  const within = anyTicked ? document.getElementById("ticked") : current();
  within?.querySelector(`button[value=${action}]`).click();
}

const KEYS = {
  j: () => focusCard(cards.indexOf(current()) + 1),
  k: () => focusCard(cards.indexOf(current()) - 1),
  x: () => current()?.querySelector("input[form=ticked]")?.click(),
  e: () => current() && reword(current(), true),
  a: () => decide("approve"),
  r: () => decide("reject"),
};

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("textarea, input:not([type=checkbox])");
  if (typing && event.key === "Escape" && current()) reword(current(), false);
  // Enter in the note would otherwise press the first button, which approves.
  if (event.key === "Enter" && event.target.name === "reason") {
    event.preventDefault();
    current().querySelector("button[value=reject]").click();
  }
  if (typing || event.ctrlKey || event.metaKey || event.altKey || !KEYS[event.key]) return;
  event.preventDefault();
  if (!event.repeat || "jk".includes(event.key)) KEYS[event.key]();
});

for (const [position, card] of cards.entries()) {
  const toggle = card.querySelector("[data-reword]");
  toggle.addEventListener("click", () => reword(card, toggle.ariaExpanded !== "true"));
  card.addEventListener("submit", () => sessionStorage.setItem(POSITION, position));
}

addEventListener("load", () => {
  focusCard(Number(sessionStorage.getItem(POSITION)));
  sessionStorage.removeItem(POSITION);
});
