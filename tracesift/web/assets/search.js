
// Enter searches. A query too long for an address is a log, and goes to the form by way of the tab's storage.
(() => {
  const form = document.querySelector("form.search");
  if (!form) return;
  const LONGEST_QUERY = 6000; // once encoded; proxies commonly refuse a request line of 8 KB
  const { q } = form.elements;

  q.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  });

  form.addEventListener("submit", (event) => {
    if (new URLSearchParams({ q: q.value }).toString().length <= LONGEST_QUERY) return;
    const visit = { id: tabStorage.newId(), files: [], note: "That is too long for a search. Analyze it as a log." };
    visit.text = { key: tabStorage.keep(visit, q.value), start: q.value.trim().slice(0, 80), sample: "", returns: "" };
    if (!visit.text.key || !tabStorage.save(visit)) return;
    event.preventDefault();
    location.assign(`${document.querySelector("a.wordmark").href}?tab=${visit.id}`);
  });
})();
