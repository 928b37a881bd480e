// Line icons on a grid of 24.

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const PAGE = "M6 3h8l5 5v13H6zM14 3v5h5";
const PATHS = {
  work: "M4 8h16v11H4zM9 8V5h6v3M4 13h16",
  overview: "M3 12h4l3-8 4 16 3-8h4",
  sessions: `${ring(12, 12, 9)}M12 7v5l3 2`,
  search: `${ring(11, 11, 7)}M16 16l5 5`,
  notes: "M6 3h12v18l-6-4-6 4z",
  tasks: "M4 4h16v16H4zM8 12l3 3 5-6",
  graph: `${ring(6, 7, 2.5)}${ring(18, 6, 2.5)}${ring(13, 18, 2.5)}M8.5 6.8l7-.6M7.4 9.2l4.2 6.6M17 8.4l-3 7.2`,
  briefing: `${PAGE}M9.5 13h6M9.5 17h4`,
  wiki: "M12 6C10 4 6 4 3 5v14c3-1 7-1 9 1 2-2 6-2 9-1V5c-3-1-7-1-9 1v14",
  request: `${ring(12, 8, 4)}M4 21c1-8 15-8 16 0`,
  explanation: "M4 5h16v11H10l-6 4z",
  code_edit: "M4 20l1-5L16 4l4 4L9 19zM14 6l4 4",
  file_read: PAGE,
  bash_cmd: "M5 7l5 5-5 5M12 18h7",
  error: "M12 4l9 16H3zM12 10v4M12 17v.1",
  plan: "M9 6h11M9 12h11M9 18h11M4 6h1M4 12h1M4 18h1",
  checkpoint: "M4 12h16M9 4l3 4 3-4M9 20l3-4 3 4",
  title: "M5 7V5h14v2M12 5v14M9 19h6",
  pin: "M9 4h6v6l3 5H6l3-5zM12 15v6M7 4h10",
  check: "M5 13l5 5 9-11",
  share: "M12 15V4M8 8l4-4 4 4M5 13v7h14v-7",
  forget: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  back: "M15 5l-7 7 7 7",
  close: "M6 6l12 12M18 6L6 18",
  lock: "M5 11h14v10H5zM8 11V7a4 4 0 0 1 8 0v4",
  light: `${ring(12, 12, 4)}M12 2v2M12 20v2M2 12h2M20 12h2M5 5l1.5 1.5M19 19l-1.5-1.5M5 19l1.5-1.5M19 5l-1.5 1.5`,
  dark: "M20 14A8.5 8.5 0 1 1 10 4a7 7 0 0 0 10 10z",
  system: "M3 5h18v11H3zM8 20h8M12 16v4",
};

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.setAttribute("class", "icon");
  path.setAttribute("d", PATHS[name]);
  svg.append(path);
  return svg;
}
