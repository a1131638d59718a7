// What one tab remembers, in its sessionStorage: for each visit to the form, the text, the files and the report.
// A visit's id is in the address, as ?tab=ID. A visit names its large values by key, so that visits can share them.
const tabStorage = (() => {
  const VISITS = "tracesift:visits";
  const VALUE = "tracesift:value:";
  const newId = () => crypto.getRandomValues(new Uint32Array(2)).reduce((id, part) => id + part.toString(36), "");

  // A browser may refuse storage altogether, and the form must still work.
  function read(key) {
    try {
      return key ? sessionStorage.getItem(key) : null;
    } catch {
      return null;
    }
  }

  const visits = () => JSON.parse(read(VISITS)) ?? []; // the oldest first
  const keysOf = (visit) => [visit.text?.key, visit.report, ...visit.files.map((file) => file.key)];

  function setVisits(kept) {
    const before = visits().flatMap(keysOf);
    const used = new Set(kept.flatMap(keysOf));
    for (const key of before) if (key && !used.has(key)) sessionStorage.removeItem(key);
    sessionStorage.setItem(VISITS, JSON.stringify(kept));
  }

  // When storage is full, the oldest visits make room, though not for a value that could never fit.
  function withRoom(visit, size, write) {
    for (;;) {
      try {
        write();
        return true;
      } catch {
        const oldest = visits().find((other) => other.id !== visit.id);
        const own = keysOf(visit).reduce((sum, key) => sum + (read(key)?.length ?? 0), 0);
        if (!oldest || own + size > 5_000_000) return false;
        setVisits(visits().filter((other) => other.id !== oldest.id));
      }
    }
  }

  const save = (visit) => withRoom(visit, 0, () => setVisits([...visits().filter(({ id }) => id !== visit.id), visit]));

  // Returns the value's key, or null if there is no room.
  function keep(visit, value) {
    const key = VALUE + newId();
    return withRoom(visit, value.length, () => sessionStorage.setItem(key, value)) ? key : null;
  }

  async function pack(blob) {
    const zipped = await new Response(blob.stream().pipeThrough(new CompressionStream("gzip"))).blob();
    const reader = new FileReader();
    await new Promise((done) => {
      reader.onload = done;
      reader.readAsDataURL(zipped);
    });
    return reader.result.slice(reader.result.indexOf(",") + 1);
  }

  function unpack(packed) {
    const zipped = new Blob([Uint8Array.from(atob(packed), (character) => character.charCodeAt(0))]);
    return new Response(zipped.stream().pipeThrough(new DecompressionStream("gzip"))).blob();
  }

  return {
    visits,
    read,
    save,
    keep,
    pack,
    unpack,
    newId,
    find: (id) => visits().find((visit) => visit.id === id),
    forget: (id) => setVisits(visits().filter((visit) => visit.id !== id)),
  };
})();
