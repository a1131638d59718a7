
// Hands over the files that are picked or dropped, each as { name, file }. A folder's files keep their paths.
function onFilesChosen(picker, take) {
  const carriesFiles = (event) => event.dataTransfer.types.includes("Files");
  const highlight = (on) => document.body.classList.toggle("dropping", on);

  async function filesBelow(entry) {
    if (entry.isFile) {
      const file = await new Promise((done) => entry.file(done, () => done(null)));
      return [{ name: entry.fullPath.slice(1), file }];
    }
    const reader = entry.createReader();
    const found = [];
    for (let batch; (batch = await new Promise((done) => reader.readEntries(done, () => done([])))).length; ) {
      for (const child of batch) if (!child.name.startsWith(".")) found.push(...(await filesBelow(child)));
    }
    return found.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  }

  picker.addEventListener("change", () => {
    take([...picker.files].map((file) => ({ name: file.name, file })));
    picker.value = "";
  });
  document.addEventListener("dragover", (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    highlight(true);
  });
  document.addEventListener("dragleave", (event) => event.relatedTarget || highlight(false));
  document.addEventListener("drop", async (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    highlight(false);
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const dropped = items.map((item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      return entry?.isDirectory ? filesBelow(entry) : [{ name: file.name, file }];
    });
    take((await Promise.all(dropped)).flat());
  });
}
