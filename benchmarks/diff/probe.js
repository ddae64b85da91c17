// Runs in both products, before their own scripts. Both times are Chromium's own (Element Timing): when
// the frame was presented, from the start of the navigation.
({ changedRow, lastFileId, lastLine, lines, tag }) => {
  const found = { probe: 0 };
  let firstRow;

  new PerformanceObserver((list) => {
    for (const { identifier, renderTime, intersectionRect } of list.getEntries()) {
      if (intersectionRect.height) found[identifier] ??= renderTime;
    }
    if (!found.first || !found.every) return;
    // Both products give a keyword this class, unless they have left the file without syntax colours.
    found.coloured = Boolean(document.getElementById(lastFileId).querySelector("td .k"));
    console.debug(tag + JSON.stringify(found));
  }).observe({ type: "element" });

  function markFirstLine() {
    firstRow = document.querySelector(changedRow);
    const cell = firstRow?.lastElementChild;
    // Text is reported for the block that holds it, which may be the cell or lie within it.
    for (const part of cell ? [cell, ...cell.children] : []) part.setAttribute("elementtiming", "first");
    if (!firstRow?.nextElementSibling) firstRow = null; // The parser may be partway through it.
  }

  // Counting at every frame would cost more on the larger page, so this walks back a few nodes instead.
  function lastLineIsThere() {
    const file = document.getElementById(lastFileId);
    if (!file) return false;
    const walker = document.createTreeWalker(file, NodeFilter.SHOW_ELEMENT);
    while (walker.lastChild());
    while (!walker.currentNode.matches(changedRow)) if (!walker.previousNode()) return false;
    return walker.currentNode.textContent.includes(lastLine);
  }

  // The last lines are off screen, so a dot drawn in the same frame stands for them.
  function markFrame() {
    const dot = Object.assign(document.createElement("div"), { textContent: "." });
    dot.setAttribute("elementtiming", "every");
    Object.assign(dot.style, { position: "fixed", top: 0, left: 0, zIndex: 9999, contain: "content" });
    document.documentElement.append(dot);
  }

  requestAnimationFrame(function beforeFrame() {
    const start = performance.now();
    if (!firstRow) markFirstLine();
    if (lastLineIsThere() && document.querySelectorAll(changedRow).length === lines) markFrame();
    else requestAnimationFrame(beforeFrame);
    found.probe += performance.now() - start;
  });
}
