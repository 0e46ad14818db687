/** The clocks only listen for a change of visibility, so these tests need no more of a document. */
Object.assign(globalThis, { document: Object.assign(new EventTarget(), { hidden: false }) });
