// Without this script, or where the clipboard is refused, the link leads to the text itself.
for (const link of document.querySelectorAll("[data-copy]")) {
  const field = document.getElementById(link.dataset.copy);
  const label = link.textContent;
  link.setAttribute("aria-live", "polite");
  link.addEventListener("click", async (event) => {
    event.preventDefault();
    try {
      await navigator.clipboard.writeText(field.value);
    } catch {
      // Pages served over plain HTTP have no navigator.clipboard.
      field.closest("details").open = true;
      field.focus();
      field.select();
      if (!document.execCommand("copy")) return;
    }
    link.textContent = "Copied";
    setTimeout(() => (link.textContent = label), 2000);
  });
}
