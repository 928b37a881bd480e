// Ask at once for the files of the view in the address. Otherwise each would wait for its importer.
{
  const NEEDS = {
    overview: [],
    sessions: ["views/timeline"],
    search: [],
    notes: ["views/note-actions", "views/note-detail", "views/note-inbox", "views/note-review"],
    tasks: ["views/note-actions"],
    graph: ["views/graph-drawing", "views/graph-layout", "vendor/cytoscape"],
    briefing: [],
  };
  const view = location.hash.match(/^#?\/?([^?]*)/)[1] || "overview";
  for (const name of Object.hasOwn(NEEDS, view) ? [`views/${view}`, ...NEEDS[view]] : []) {
    document.head.append(Object.assign(document.createElement("link"), { rel: "modulepreload", href: `/static/${name}.js` }));
  }
}
