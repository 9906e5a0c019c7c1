// Small behaviours that any page gets from its markup.

function closeMenus(except) {
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (!menu.contains(except)) menu.open = false;
  }
}

// <button data-copy="id"> copies the text of that element.
async function copy(button) {
  const source = document.getElementById(button.dataset.copy);
  getSelection().selectAllChildren(source);
  if (!navigator.clipboard) return; // Browsers withhold it over plain HTTP. The text is left selected.
  await navigator.clipboard.writeText(source.textContent);
  button.textContent = "Copied";
}

document.addEventListener("click", ({ target }) => {
  closeMenus(target);
  const copier = target.closest("[data-copy]");
  if (copier) copy(copier);
});

document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape") closeMenus(null);
});

// <button data-confirm="Are you sure?"> asks before it submits.
document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});
