
// The form works without this script, which adds the list of inputs, and brings back a page after Back or a reload.
(() => {
  if (!document.querySelector("form.paste")) return;
  const RETURN_MARK = "␍"; // see submission.py
  const LONG_TEXT = 200_000; // longer text is compressed, and so is stored a moment later
  const address = new URL(location);
  const posted = document.querySelector("form.paste").dataset.method === "POST";
  const stored = tabStorage.find(address.searchParams.get("tab"));
  const visit = stored ?? { id: tabStorage.newId(), files: [] };

  const parts = () => [document.querySelector(".masthead"), document.querySelector("main")];
  if (!posted && tabStorage.read(visit.report)) {
    const [masthead, main] = parts();
    [document.title, masthead.innerHTML, main.innerHTML] = JSON.parse(tabStorage.read(visit.report));
  }

  const form = document.querySelector("form.paste");
  const { log, file: picker, sample, returns } = form.elements;
  const part = (name) => form.querySelector(`[data-${name}]`);
  const [maxBytes, maxFiles] = [Number(form.dataset.maxBytes), Number(form.dataset.maxFiles)];
  const contents = new Map(); // for each of visit.files, its Blob; none if it was too large to keep
  let pending = Promise.resolve();
  let textTimer;

  const later = (work) => (pending = pending.then(work).catch(console.error));
  const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
  const inputsOf = ({ text, files }) => [text?.key, ...files.map(({ key }) => key)].join();
  const say = (text) => (part("status").textContent = text);
  const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

  function sizeInWords(bytes) {
    if (bytes < 1024) return count(bytes, "byte");
    return bytes < 2 ** 20 ? `${Math.round(bytes / 1024)} KB` : `${(bytes / 2 ** 20).toFixed(1)} MB`;
  }

  function row(name, detail, action, act) {
    const button = element("button", { type: "button", className: "button", textContent: action, onclick: act });
    button.setAttribute("aria-label", `${action} ${name.textContent}`);
    const item = element("li");
    item.append(name, element("span", { className: "muted", textContent: detail }), button);
    return item;
  }

  // The list of inputs

  function listInputs() {
    const removable = (name, detail, remove) =>
      row(element("span", { textContent: name }), detail, "Remove", () => {
        remove();
        say("");
        listInputs();
        picker.focus({ preventScroll: true });
      });
    const rows = visit.files.map((entry) => {
      const detail = contents.has(entry) ? sizeInWords(entry.size) : "not kept: add it again";
      const item = removable(entry.name, detail, () => removeFile(entry));
      item.classList.toggle("lost", !contents.has(entry));
      return item;
    });
    const text = log.value;
    if (/\S/.test(text)) {
      let lines = text.endsWith("\n") ? 0 : 1;
      for (let at = -1; (at = text.indexOf("\n", at + 1)) >= 0; ) lines++;
      rows.unshift(removable(sample.value ? `The sample ${sample.value}` : "Pasted text", count(lines, "line"), clearText));
    }
    part("inputs").hidden = !rows.length;
    part("inputs").querySelector("p").textContent = rows.length > 1 ? `To analyze together, as one job (${rows.length})` : "To analyze";
    part("inputs").querySelector("ul").replaceChildren(...rows);
    part("refusal").hidden = true;
  }

  function clearText() {
    log.value = sample.value = "";
    storeText();
  }

  function removeFile(entry) {
    visit.files = visit.files.filter((other) => other !== entry);
    contents.delete(entry);
    save();
  }

  function addFiles(chosen) {
    if (!chosen.length) return say("There are no files in that folder.");
    say(sample.value ? "The sample is no part of your job, and was taken off the list." : "");
    if (sample.value) clearText();
    for (const { name, file } of chosen) {
      const entry = { name, size: file?.size ?? 0, modified: file?.lastModified };
      const namesakes = visit.files.filter((other) => other.name === name);
      visit.files = visit.files.filter((other) => !namesakes.includes(other) || contents.has(other));
      visit.files.push(entry);
      if (!file) continue;
      contents.set(entry, file);
      if (file.size <= maxBytes && visit.files.length <= maxFiles) later(() => storeFile(entry, namesakes));
    }
    save();
    listInputs();
    part("inputs").scrollIntoView({ block: "center" });
    form.querySelector(".primary").focus({ preventScroll: true });
  }

  function refusal() {
    const lost = visit.files.find((entry) => !contents.has(entry));
    if (lost) return `${lost.name} was not kept. Add it again, or remove it from the list.`;
    if (!visit.files.length && !/\S/.test(log.value)) return "There is no log to analyze. Paste one, or add a file.";
    const ways = "Remove some, upload a zip or tar.gz archive, or run tracesift analyze, which has no such limit.";
    if (visit.files.length > maxFiles) return `That is more than ${count(maxFiles, "file")}. ${ways}`;
    const size = new Blob([log.value, ...visit.files.map((entry) => contents.get(entry))]).size;
    return size > maxBytes ? `That is more than ${maxBytes / 2 ** 20} MB. ${ways}` : "";
  }

  // What the tab keeps

  function save() {
    tabStorage.save(visit);
    const here = new URL(location);
    here.searchParams.set("tab", visit.id);
    here.searchParams.delete("q");
    if (here.href !== location.href) history.replaceState(null, "", here);
  }

  function storeText() {
    clearTimeout(textTimer);
    textTimer = null;
    const [text, about] = [log.value, { sample: sample.value, returns: returns.value }];
    const put = (value, packed) => {
      if (text !== log.value) return; // a newer edit has its own turn
      visit.text = undefined;
      save(); // frees the room that the old text took
      visit.text = { key: tabStorage.keep(visit, value), packed, start: text.trim().slice(0, 80), ...about };
      save();
      if (!visit.text.key) say("This browser has no room to keep the text for Back or a reload.");
    };
    if (text.length <= LONG_TEXT) put(text, false);
    else later(async () => put(await tabStorage.pack(new Blob([text])), true));
  }

  // Takes a copy, too: a browser refuses to send a file that has grown since it was chosen.
  async function storeFile(entry, namesakes) {
    const bytes = await contents.get(entry)?.arrayBuffer().catch(() => null);
    if (!contents.has(entry)) return;
    if (!bytes) {
      contents.delete(entry);
      return listInputs();
    }
    contents.set(entry, new Blob([bytes]));
    const packed = await tabStorage.pack(contents.get(entry));
    const isSame = (other) => other.size === entry.size && other.modified === entry.modified && contents.has(other);
    if (namesakes.some((other) => isSame(other) && (!other.key || tabStorage.read(other.key) === packed))) {
      removeFile(entry);
      listInputs();
      return say(`${entry.name} is already on the list.`);
    }
    if (contents.has(entry)) entry.key = tabStorage.keep(visit, packed);
    save();
  }

  function storeReport() {
    const text = log.value;
    log.textContent = ""; // it is stored by itself
    visit.report = tabStorage.keep(visit, JSON.stringify([document.title, ...parts().map((one) => one.innerHTML)]));
    visit.title = document.querySelector("h1").textContent.trim();
    log.value = text;
    if (!visit.report) say("This browser has no room to keep the report for Back or a reload. Save it to keep it.");
  }

  function restoreInputs() {
    const text = tabStorage.read(visit.text?.key);
    const show = (value) => {
      [log.value, sample.value, returns.value] = [value, visit.text.sample, visit.text.returns];
      part("paste-dropped")?.remove();
    };
    if (text !== null && !visit.text.packed) show(text);
    else if (text !== null && !(posted && log.value)) later(async () => show(await (await tabStorage.unpack(text)).text()));
    else if (visit.text && !log.value) say("The text was too large for this browser to keep. Paste it again.");
    for (const entry of visit.files.filter(({ key }) => tabStorage.read(key) !== null)) {
      contents.set(entry, new Blob());
      later(async () => contents.has(entry) && contents.set(entry, await tabStorage.unpack(tabStorage.read(entry.key))));
    }
    later(listInputs);
  }

  function listVisits() {
    const section = document.querySelector("[data-history]");
    if (!section) return;
    const others = tabStorage.visits().filter((other) => other.id !== visit.id);
    // A draft that became a report is listed as that report.
    const became = (draft, report) => !draft.title && report.title && inputsOf(draft) === report.from;
    const isListed = (one) => (one.title || one.text?.start || one.files.length) && !others.some((other) => became(one, other));
    const rows = others.filter(isListed).reverse().map((listed) => {
      const { id, title, text, files } = listed;
      const names = [...(text?.start ? [text.sample || "pasted text"] : []), ...files.map(({ name }) => name)];
      const link = element("a", { href: `?tab=${id}`, textContent: title ?? (text?.start.split("\n")[0] || files[0].name) });
      const detail = names.length > 2 ? count(names.length, "input") : names.join(", ");
      return row(link, title ? detail : "not analyzed", "Forget", () => {
        for (const other of others) if (other === listed || became(other, listed)) tabStorage.forget(other.id);
        listVisits();
      });
    });
    section.hidden = !rows.length;
    section.querySelector("ul").replaceChildren(...rows);
  }

  // Sending

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (textTimer || !visit.text) storeText();
    await pending;
    const problem = refusal();
    Object.assign(part("refusal"), { textContent: problem, hidden: !problem });
    if (problem) return part("refusal").scrollIntoView({ block: "center" });
    // The report is a new visit, so that Back leads to this one.
    const next = { id: tabStorage.newId(), from: inputsOf(visit), text: visit.text, files: visit.files };
    tabStorage.save(next);
    form.action = `?tab=${next.id}`;
    form.submit();
  });

  form.addEventListener("formdata", ({ formData }) => {
    formData.delete("file");
    for (const entry of visit.files) formData.append(entry.name.includes("/") ? "in_folder" : "file", contents.get(entry), entry.name);
  });

  log.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });

  log.addEventListener("paste", (event) => {
    const text = event.clipboardData.getData("text/plain").replace(/\r+(\n|$)/g, "$1");
    const ambiguous = text.includes(RETURN_MARK) || (!returns.value && log.value.includes(RETURN_MARK));
    if (!text.includes("\r") || !text.includes("\n") || ambiguous) return;
    event.preventDefault();
    returns.value = "marked";
    log.setRangeText(text.replaceAll("\r", RETURN_MARK), log.selectionStart, log.selectionEnd, "end");
    log.dispatchEvent(new Event("input"));
  });

  log.addEventListener("input", () => {
    sample.value = "";
    if (!log.value.includes(RETURN_MARK)) returns.value = "";
    listInputs();
    clearTimeout(textTimer);
    if (log.value.length <= LONG_TEXT) storeText();
    else textTimer = setTimeout(storeText, 200);
  });

  // Start

  if (posted && document.querySelector("#edit")) storeReport();
  if (visit.note) say(visit.note);
  delete visit.note;
  if (stored) restoreInputs();
  else if (!posted && address.searchParams.has("tab")) say("That page was kept only in the tab that made it, and is no longer there.");
  if (posted) {
    history.replaceState(null, "", address); // Back and reload now fetch the page, and resend nothing
    if (!visit.text) storeText();
    save();
  } else if (!stored && address.searchParams.has("q")) storeText();

  form.autocomplete = "off"; // or the browser would fill the fields in too
  picker.classList.add("unseen");
  for (const hint of form.querySelectorAll("[data-scripted]")) hint.hidden = false;
  onFilesChosen(picker, addFiles);
  listInputs();
  listVisits();
  addEventListener("pageshow", listVisits);
})();
