// The two views, and files that are dropped on either.

function isOnSymbols() {
  return location.hash === "#symbols";
}

function showView() {
  for (const name of ["decode", "symbols"]) {
    const isCurrent = (name === "symbols") === isOnSymbols();
    byId(`${name}-view`, HTMLElement).hidden = !isCurrent;
    byId(`to-${name}`, HTMLElement).ariaCurrent = isCurrent ? "page" : null;
  }
}

/** @param {File} file */
async function holdsSymbols(file) {
  const head = await file.slice(0, 64).text().catch(() => "");
  return /^(PK\x03\x04|\x7fELF|dex\n|# compiler: )/.test(head) || /(^mapping.*\.txt|\.map|^nameCache\.json)$/i.test(file.name);
}

/** Symbols go first, so that a log which is dropped with them is decoded with them. @param {File[]} files */
async function takeFiles(files) {
  clearNotices();
  if (isOnSymbols()) return uploadFiles(files);
  const areSymbols = await Promise.all(files.map(holdsSymbols));
  const logs = files.filter((_, i) => !areSymbols[i]);
  await uploadFiles(files.filter((_, i) => areSymbols[i]));
  if (logs.length > 1) notify("doubt", `Logs are decoded one at a time. This is ${logs[0].name}.`);
  if (logs.length) await decodeFile(logs[0]);
}

function setUpDropping() {
  const cover = byId("drop-cover", HTMLElement);
  /** @param {DragEvent} event */
  const hasFiles = (event) => event.dataTransfer?.types.includes("Files");
  document.addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    cover.textContent = isOnSymbols() ? "Drop symbols to add them" : "Drop a log to decode it, or symbols to add them";
    cover.hidden = false;
  });
  document.addEventListener("dragleave", (event) => (cover.hidden ||= !event.relatedTarget));
  document.addEventListener("drop", (event) => {
    cover.hidden = true;
    if (!hasFiles(event)) return;
    event.preventDefault();
    takeFiles([...(event.dataTransfer?.files ?? [])]);
  });
}

setUpTokenDialog();
setUpDecoding();
setUpSymbols();
setUpDropping();
window.addEventListener("hashchange", () => {
  clearNotices();
  showView();
  if (isOnSymbols()) loadReleases();
});
showView();
loadReleases();
