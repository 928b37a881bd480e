// Ask at once for the files of the view in the address. Otherwise each would wait for its importer.
{
  const NEEDS = {
    work: ["views/work-page", "views/forgetting"],
    overview: [],
    sessions: ["views/timeline", "views/forgetting"],
    search: [],
    wiki: [],
    notes: ["views/forgetting", "views/note-actions", "views/note-detail", "views/note-inbox", "views/note-review"],
    tasks: ["views/forgetting", "views/note-actions"],
    graph: ["views/graph-drawing", "views/graph-layout", "vendor/cytoscape"],
    briefing: ["views/briefing-actions", "views/forgetting", "views/note-actions"],
  };
  const view = location.hash.match(/^#?\/?([^?]*)/)[1] || "work";
  for (const name of Object.hasOwn(NEEDS, view) ? [`views/${view}`, ...NEEDS[view]] : []) {
    document.head.append(Object.assign(document.createElement("link"), { rel: "modulepreload", href: `/static/${name}.js` }));
  }
}
