// Without this script, or where the clipboard is refused, the link leads to the text itself.
async function copy(link) {
  const field = document.getElementById(link.dataset.copy);
  try {
    await navigator.clipboard.writeText(field.value);
  } catch {
    // Pages served over plain HTTP have no navigator.clipboard.
    field.closest("details").open = true;
    field.focus();
    field.select();
    if (!document.execCommand("copy")) return;
  }
  link.dataset.label ??= link.textContent;
  link.setAttribute("aria-live", "polite");
  link.textContent = "Copied";
  setTimeout(() => (link.textContent = link.dataset.label), 2000);
}

// Not every browser unfolds what a link points into, and the lines around a piece of evidence must be readable too.
function reveal(target) {
  for (let fold = target; (fold = fold.parentElement.closest("details")); ) fold.open = true;
  target.closest(".log")?.querySelector(".picker input")?.click();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  const target = link && document.getElementById(link.hash.slice(1));
  if (link?.dataset.copy) {
    event.preventDefault();
    copy(link);
  } else if (target) {
    reveal(target);
  }
});
