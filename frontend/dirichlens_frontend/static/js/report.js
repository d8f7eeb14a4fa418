// The whole script of a downloaded report. It draws each figure when it first has room, as in an opened section.
for (const graph of document.querySelectorAll(".graph")) {
  const observer = new ResizeObserver(() => {
    if (!graph.clientWidth || !graph.checkVisibility()) return;
    observer.disconnect();
    const { data, layout } = JSON.parse(graph.nextElementSibling?.textContent ?? "");
    Plotly.newPlot(graph, data, layout, { responsive: true, displaylogo: false, showSendToCloud: false });
  });
  observer.observe(graph);
}
